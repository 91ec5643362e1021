//! Running jobs with this process as their coordinator.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tercet_actors::{Coordinator, Halt, Worker};
use tercet_cluster::{Listener, Node};
use tercet_models::Models;
use tercet_proto::{
    Caps, ChatModel, Dossier, JobId, JobSpec, JobState, ModelChoice, Progress, SearchService, Setup,
};
use tercet_sources::Searxng;
use tercet_store::{JobLock, Store};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::App;
use super::deliver::Finished;
use crate::children::{Children, Parent};
use crate::cli::Access;
use crate::exit::{Exit, Failure};
use crate::progress::Display;
use crate::signals;

/// The name of the worker within a coordinator's own process.
const OWN_WORKER: &str = "local";
/// Enough for a child to send its last spans.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
enum Stop {
    Interrupted,
    WorkerGaveUp,
}

pub struct Here {
    pub store: Store,
    pub slots: usize,
    coordinator: Arc<Coordinator>,
    stop: watch::Sender<Option<Stop>>,
    children: Option<Children>,
    _background: JoinSet<()>,
}

/// Tries each service, and downloads what the local models need.
pub async fn prepare(setup: &Setup, models: &Models, display: &Display) -> Result<(), Failure> {
    for SearchService::Searxng { url } in &setup.search {
        Searxng::new(url, Duration::from_secs(setup.fetch.timeout_secs))?.probe().await?;
    }
    Ok(models.prepare(&setup.model, &|download| display.download(download)).await?)
}

pub async fn finished(store: &Store, dossier: &Dossier) -> Result<Finished, Failure> {
    Ok(Finished { id: dossier.job.clone(), bundle: tercet_server::bundle(store, dossier).await? })
}

/// A job's result, if running it again would add nothing.
pub async fn whole_result(store: &Store, job: &JobId) -> Result<Option<Finished>, Failure> {
    match store.result(job).await? {
        Some(dossier) if dossier.tasks.iter().all(|task| task.failure.is_none()) => {
            finished(store, &dossier).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// A stored job with today's settings, and any new caps.
pub fn renewed(
    mut spec: JobSpec,
    app: &App,
    access: &Access,
    caps: Caps,
) -> Result<JobSpec, Failure> {
    let allowed = spec.setup.fetch.allow_private_hosts;
    spec.setup.fetch = app.settings.fetch_policy(access);
    spec.setup.fetch.allow_private_hosts |= allowed;
    if let ModelChoice::Chat(chat) = &mut spec.setup.model {
        let today = app.settings.chat_model(&chat.name, &chat.url, access)?;
        *chat = ChatModel { prices: chat.prices.or(today.prices), ..today };
    }
    spec.caps = caps.or(spec.caps);
    tercet_server::check_caps(spec.caps, &spec.setup.model).map_err(Failure::usage)?;
    Ok(spec)
}

impl Here {
    /// With no `workers`, tasks run in this process too.
    pub async fn start(
        app: &App,
        store: Store,
        setup: &Setup,
        workers: usize,
        display: &Display,
    ) -> Result<Self, Failure> {
        let (settings, models) = (&app.settings, Arc::<Models>::default());
        prepare(setup, &models, display).await?;
        let coordinator = Arc::new(Coordinator::start(store.clone(), settings.limits()).await?);
        let (stop, mut background) = (watch::Sender::new(None), JoinSet::new());
        let (interruption, stopper) = (signals::interruption()?, stop.clone());
        background.spawn(async move {
            interruption.await;
            stopper.send_replace(Some(Stop::Interrupted));
        });

        let employer = coordinator.clone();
        let children = if workers == 0 {
            let worker = Worker::start(OWN_WORKER.to_owned(), settings.slots(), models).await?;
            let stopper = stop.clone();
            background.spawn(async move {
                employer.employ(&worker).await;
                stopper.send_replace(Some(Stop::WorkerGaveUp));
            });
            None
        } else {
            let trust = settings.cluster.private_trust();
            let node = Node::start(trust.clone()).await?;
            let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), node).await?;
            let parent = Parent {
                address: listener.address(),
                trust: &trust,
                certificates: None,
                name: "worker",
            };
            background.spawn(async move { listener.feed(&employer).await });
            let children = Children::start(workers, &parent, &app.options)?;
            await_workers(&coordinator, workers, trust.timeout).await;
            Some(children)
        };
        let slots = settings.slots() * workers.max(1);
        Ok(Self { store, slots, coordinator, stop, children, _background: background })
    }

    /// Runs a job that is in the store, in a new generation.
    pub async fn run(
        &self,
        spec: &JobSpec,
        _lock: JobLock,
        progress: watch::Sender<Progress>,
    ) -> Result<Finished, Failure> {
        let id = &spec.id;
        self.store.requeue_job(spec).await?;
        let run = self.store.begin_run(id, None).await?;
        let mut stop = self.stop.subscribe();
        let stopped = async { stop.wait_for(Option::is_some).await.ok().and_then(|stop| *stop) };
        let outcome = tokio::select! {
            biased;
            stop = stopped => Err(stop),
            outcome = self.coordinator.run(run.clone(), progress) => Ok(outcome),
        };
        let failure = match outcome {
            Ok(Ok(dossier)) => return finished(&self.store, &dossier).await,
            Ok(Err(Halt::Cancelled)) => {
                Failure::new(Exit::Incomplete, format!("Job {id} was cancelled."))
            }
            Ok(Err(halt)) => halt.into(),
            Err(Some(Stop::WorkerGaveUp)) => Halt::TreeStopped.into(),
            Err(_) => {
                // It may have ended in the same instant, and then that ending stands.
                let _ = self.store.halt_run(&run, JobState::Paused, "it was interrupted").await;
                Failure::new(Exit::Interrupted, "Stopped.")
            }
        };
        Err(failure.with_hint(format!("Finished work is kept. To carry on: tercet resume {id}")))
    }

    pub async fn close(self) {
        if let Some(children) = self.children {
            children.dismiss(EXIT_PATIENCE).await;
        }
    }
}

/// So that the first to join does not get all of the work.
async fn await_workers(coordinator: &Coordinator, count: usize, patience: Duration) {
    let all_joined = async {
        while coordinator.status().await.workers.len() < count {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let _ = tokio::time::timeout(patience, all_joined).await;
}
