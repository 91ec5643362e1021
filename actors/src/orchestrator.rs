//! One Orchestrator for each job, under a supervisor that restarts it from the journal.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};
use tercet_proto::{Dossier, JobState};
use tercet_store::Store;

use crate::address::Address;
use crate::dispatcher::DispatcherMsg;
use crate::job::{Halt, Job, JobContext};
use crate::phases;

const MAX_RESTARTS: usize = 2;
/// How often progress is stored, which is also how soon a cancellation is noticed.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(400);
/// A cluster runs many jobs, so it stores progress that has not changed less often.
const SERVED_IDLE_INTERVAL: Duration = Duration::from_secs(2);

type Outcome = Result<Dossier, Halt>;

pub enum JobsMsg {
    Start(Arc<JobContext>, RpcReplyPort<Outcome>),
    Ended(ActorId, Box<Outcome>),
}

impl ractor::Message for JobsMsg {}

#[derive(Clone)]
pub struct JobSupervisor {
    pub store: Store,
    pub dispatcher: Address<DispatcherMsg>,
}

pub struct Supervised {
    orchestrator: ActorId,
    context: Arc<JobContext>,
    reply: RpcReplyPort<Outcome>,
    restarts: usize,
}

impl JobSupervisor {
    async fn orchestrate(
        &self,
        context: &Arc<JobContext>,
        myself: &ActorRef<JobsMsg>,
    ) -> Result<ActorId, ActorProcessingErr> {
        let orchestrator = Orchestrator {
            job: Job::new(context.clone(), self.dispatcher.clone()),
            context: context.clone(),
            store: self.store.clone(),
            supervisor: myself.clone(),
        };
        let (orchestrator, _) =
            Actor::spawn_linked(None, orchestrator, (), myself.get_cell()).await?;
        orchestrator.cast(Begin)?;
        Ok(orchestrator.get_id())
    }

    /// Records how a job ended, then tells whoever is waiting.
    fn conclude(&self, Supervised { context, reply, .. }: Supervised, outcome: Outcome) {
        self.dispatcher.cast(DispatcherMsg::Abandon(context.run.spec.id.clone()));
        let store = self.store.clone();
        tokio::spawn(async move {
            let (run, progress) = (&context.run, context.progress.borrow().clone());
            let recorded = async {
                store.report_progress(run, &progress).await?;
                match &outcome {
                    Ok(dossier) => store.finish_run(run, dossier).await,
                    Err(Halt::Paused(why)) => store.halt_run(run, JobState::Paused, why).await,
                    Err(Halt::Cancelled) => Ok(()),
                    Err(Halt::StoreDown(_) | Halt::TreeStopped) if run.spec.is_served() => Ok(()),
                    Err(halt) => store.halt_run(run, JobState::Failed, &halt.to_string()).await,
                }
            };
            let _ = reply.send(recorded.await.map_err(Halt::from).and(outcome));
        });
    }
}

impl Actor for JobSupervisor {
    type Msg = JobsMsg;
    type State = Vec<Supervised>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<JobsMsg>,
        (): (),
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(Vec::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<JobsMsg>,
        message: JobsMsg,
        jobs: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            JobsMsg::Start(context, reply) => {
                let orchestrator = self.orchestrate(&context, &myself).await?;
                jobs.push(Supervised { orchestrator, context, reply, restarts: 0 });
            }
            JobsMsg::Ended(id, outcome) => {
                if let Some(job) = jobs.extract_if(.., |job| job.orchestrator == id).next() {
                    self.conclude(job, *outcome);
                }
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<JobsMsg>,
        event: SupervisionEvent,
        jobs: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(dead, error) = event else { return Ok(()) };
        let Some(job) = jobs.extract_if(.., |job| job.orchestrator == dead.get_id()).next() else {
            return Ok(());
        };
        if job.restarts == MAX_RESTARTS {
            self.conclude(
                job,
                Err(Halt::Failed(format!(
                    "its orchestrator keeps crashing: {error}. This is a bug in Tercet."
                ))),
            );
        } else {
            tracing::warn!(
                "restarting the orchestrator of job {}: {error}",
                job.context.run.spec.id
            );
            let orchestrator = self.orchestrate(&job.context, &myself).await?;
            jobs.push(Supervised { orchestrator, restarts: job.restarts + 1, ..job });
        }
        Ok(())
    }
}

struct Begin;

impl ractor::Message for Begin {}

/// Runs the phases. They get only `job`, whose one tool is the dispatcher.
struct Orchestrator {
    job: Job,
    context: Arc<JobContext>,
    store: Store,
    supervisor: ActorRef<JobsMsg>,
}

impl Orchestrator {
    /// Returns only when the job may no longer run.
    async fn keep_progress(&self) -> Halt {
        let (run, mut changes) = (&self.context.run, self.context.progress.subscribe());
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            if run.spec.is_served() {
                let _ = tokio::time::timeout(SERVED_IDLE_INTERVAL, changes.changed()).await;
            }
            let progress = changes.borrow_and_update().clone();
            match self.store.report_progress(run, &progress).await {
                Err(error) if !error.is_outage() => return error.into(),
                _ => {}
            }
        }
    }
}

impl Actor for Orchestrator {
    type Msg = Begin;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Begin>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Begin>,
        Begin: Begin,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        let outcome = tokio::select! {
            outcome = Box::pin(phases::research(&self.job)) => outcome,
            halt = self.keep_progress() => Err(halt),
        };
        let _ = self.supervisor.cast(JobsMsg::Ended(myself.get_id(), Box::new(outcome)));
        myself.stop(None);
        Ok(())
    }
}
