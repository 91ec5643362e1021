//! The root supervisor, and the handle by which a process runs jobs on its tree.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tercet_models::Models;
use tercet_proto::{Dossier, JobSpec, Progress};
use tercet_store::{Run, Store};
use tokio::sync::watch;

use crate::address::Address;
use crate::dispatcher::{Dispatcher, DispatcherMsg};
use crate::job::{Halt, JobContext};
use crate::library::{LibraryActor, LibraryMsg};
use crate::orchestrator::{JobSupervisor, JobsMsg};
use crate::tools::Workshop;
use crate::worker::{WorkerMsg, WorkerSupervisor};

/// More restarts than this within the window stop the whole tree.
const MAX_RESTARTS: usize = 5;
const RESTART_WINDOW: Duration = Duration::from_mins(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How many tasks this process runs at once.
    pub slots: usize,
    /// How long one attempt at a task may take.
    pub task_deadline: Duration,
    /// How long a job waits for a provider that is down before it pauses.
    pub outage_patience: Duration,
}

/// A running tree of actors.
pub struct Node {
    root: ActorRef<RootMsg>,
    jobs: Address<JobsMsg>,
}

impl Node {
    pub async fn start(store: Store, models: Arc<Models>, limits: Limits) -> Result<Self, Halt> {
        let (dispatcher, library, jobs, worker) =
            (Address::new(), Address::new(), Address::new(), Address::new());
        let root = Root { store, models, limits, dispatcher, library, jobs: jobs.clone(), worker };
        let (root, _) =
            Actor::spawn(None, root, ()).await.map_err(|error| Halt::Failed(error.to_string()))?;
        Ok(Self { root, jobs })
    }

    /// Runs one generation of a job to its end, which is recorded in the store.
    pub async fn run(
        &self,
        spec: JobSpec,
        run: Run,
        progress: watch::Sender<Progress>,
    ) -> Result<Dossier, Halt> {
        let context = Arc::new(JobContext { spec, run, progress });
        self.jobs
            .call(|reply| JobsMsg::Start(context.clone(), reply))
            .await
            .unwrap_or_else(|| Err(Halt::tree_stopped()))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.root.stop(None);
    }
}

#[derive(Debug, Clone, Copy)]
enum Child {
    Library,
    Dispatcher,
    Worker,
    Jobs,
}

enum RootMsg {
    Restart(Child),
}

struct Root {
    store: Store,
    models: Arc<Models>,
    limits: Limits,
    dispatcher: Address<DispatcherMsg>,
    library: Address<LibraryMsg>,
    jobs: Address<JobsMsg>,
    worker: Address<WorkerMsg>,
}

#[derive(Default)]
struct Children {
    running: Vec<(ActorId, Child)>,
    restarts: Vec<Instant>,
}

async fn link<A: Actor<Arguments = ()>>(
    actor: A,
    address: &Address<A::Msg>,
    root: &ActorRef<RootMsg>,
) -> Result<ActorId, SpawnErr> {
    let (actor, _) = Actor::spawn_linked(None, actor, (), root.get_cell()).await?;
    address.set(actor.clone());
    Ok(actor.get_id())
}

impl Root {
    async fn start(
        &self,
        child: Child,
        myself: &ActorRef<RootMsg>,
        children: &mut Children,
    ) -> Result<(), SpawnErr> {
        let (store, dispatcher) = (self.store.clone(), self.dispatcher.clone());
        let id = match child {
            Child::Library => link(LibraryActor::new(store), &self.library, myself).await?,
            Child::Dispatcher => {
                link(Dispatcher { store, limits: self.limits }, &self.dispatcher, myself).await?
            }
            Child::Jobs => link(JobSupervisor { store, dispatcher }, &self.jobs, myself).await?,
            Child::Worker => {
                let workshop = Workshop::new(self.models.clone(), Arc::new(self.library.clone()));
                link(
                    WorkerSupervisor { workshop, dispatcher, slots: self.limits.slots },
                    &self.worker,
                    myself,
                )
                .await?
            }
        };
        children.running.push((id, child));
        if matches!(child, Child::Dispatcher | Child::Worker) {
            self.worker.cast(WorkerMsg::Join);
        }
        Ok(())
    }
}

impl Actor for Root {
    type Msg = RootMsg;
    type State = Children;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<RootMsg>,
        (): (),
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children::default();
        for child in [Child::Library, Child::Dispatcher, Child::Worker, Child::Jobs] {
            self.start(child, &myself, &mut children).await?;
        }
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<RootMsg>,
        RootMsg::Restart(child): RootMsg,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        Ok(self.start(child, &myself, children).await?)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<RootMsg>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let (SupervisionEvent::ActorFailed(ended, _)
        | SupervisionEvent::ActorTerminated(ended, ..)) = &event
        else {
            return Ok(());
        };
        let Some((_, child)) =
            children.running.extract_if(.., |(id, _)| *id == ended.get_id()).next()
        else {
            return Ok(());
        };
        children.restarts.retain(|at| at.elapsed() < RESTART_WINDOW);
        if children.restarts.len() == MAX_RESTARTS {
            return Err(format!("the {child:?} actor keeps failing").into());
        }
        tracing::warn!("restarting the {child:?} actor: {event}");
        myself.send_after(FIRST_BACKOFF * 2_u32.pow(children.restarts.len() as u32), move || {
            RootMsg::Restart(child)
        });
        children.restarts.push(Instant::now());
        Ok(())
    }
}
