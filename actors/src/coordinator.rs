//! The coordinator's tree, and the handle by which a process runs jobs on it.

use std::sync::Arc;
use std::time::Duration;

use tercet_proto::{ClusterStatus, Dossier, Progress};
use tercet_store::{Run, Store};
use tokio::sync::watch;

use crate::address::Address;
use crate::dispatcher::{Dispatcher, DispatcherMsg};
use crate::job::{Halt, JobContext};
use crate::library::LibraryActor;
use crate::line::{CoordinatorLine, Line};
use crate::orchestrator::{JobSupervisor, JobsMsg};
use crate::session::Desk;
use crate::spending::{Pacers, Rates};
use crate::tree::{Child, Tree};
use crate::worker::Worker;

const REDIAL_PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long one attempt at a task may take.
    pub task_deadline: Duration,
    /// How long a job waits for a provider that is down before it pauses.
    pub outage_patience: Duration,
    pub rates: Rates,
}

/// Runs jobs on whichever workers are connected. Dropping it stops them, and loses no result.
pub struct Coordinator {
    pub(crate) store: Store,
    tree: Tree,
    jobs: Address<JobsMsg>,
    desk: Desk,
}

impl Coordinator {
    pub async fn start(store: Store, limits: Limits) -> Result<Self, Halt> {
        let (dispatcher, library, jobs) = (Address::new(), Address::new(), Address::new());
        let supervisor = JobSupervisor { store: store.clone(), dispatcher: dispatcher.clone() };
        let children = vec![
            Child::new("Library", LibraryActor::new(store.clone()), &library),
            Child::new("Dispatcher", Dispatcher { store: store.clone(), limits }, &dispatcher),
            Child::new("Jobs", supervisor, &jobs),
        ];
        let tree = Tree::start(children).await.map_err(|error| Halt::Failed(error.to_string()))?;
        let pacers = Arc::new(Pacers::new(limits.rates));
        let desk = Desk { store: store.clone(), dispatcher, library, pacers };
        Ok(Self { store, tree, jobs, desk })
    }

    /// Runs a job to its end, which is recorded in the store.
    pub async fn run(&self, run: Run, progress: watch::Sender<Progress>) -> Result<Dossier, Halt> {
        let context = Arc::new(JobContext::new(run, progress, &self.store).await?);
        let outcome = self.jobs.call(|reply| JobsMsg::Start(context.clone(), reply));
        tokio::select! {
            outcome = outcome => outcome.unwrap_or(Err(Halt::TreeStopped)),
            () = self.stopped() => Err(Halt::TreeStopped),
        }
    }

    /// Gives tasks to the worker at the other end of `line`, until either side hangs up.
    pub fn serve(&self, line: CoordinatorLine) -> impl Future<Output = ()> + Send + use<> {
        self.desk.clone().serve(line)
    }

    /// Gives tasks to a worker of this process, until its actors give up.
    pub async fn employ(&self, worker: &Worker) {
        let reconnecting = async {
            loop {
                let (near, far) = Line::pair();
                tokio::join!(self.serve(near), worker.serve(far));
                tokio::time::sleep(REDIAL_PAUSE).await;
            }
        };
        tokio::select! {
            () = reconnecting => {}
            () = worker.stopped() => {}
        }
    }

    pub async fn status(&self) -> ClusterStatus {
        let status = self.desk.dispatcher.call(DispatcherMsg::Status).await;
        ClusterStatus { actor_restarts: self.tree.restarts(), ..status.unwrap_or_default() }
    }

    /// Ends if its actors have failed so often that the tree gave up.
    pub async fn stopped(&self) {
        self.tree.stopped().await;
    }
}
