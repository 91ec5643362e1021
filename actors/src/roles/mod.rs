//! The roles. Each is a struct that holds only the tools that it may use, and becomes an actor for
//! the length of one brief.

mod citation;
mod critic;
mod editor;
mod evaluator;
mod planner;
mod researcher;
mod verifier;

use std::marker::PhantomData;
use std::sync::Arc;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tercet_proto::{Assignment, Brief, Completion, Task, TaskError, Ticket};
use tracing::{Instrument, Span};

use crate::tools::{Record, Workshop};
use crate::worker::{TaskGate, WorkerMsg};
use crate::{failpoint, trace};

/// A role that can carry out briefs of type `B`.
trait Performs<B: Task>: Send + Sync + 'static {
    fn perform(&self, brief: B) -> impl Future<Output = Result<B::Output, TaskError>> + Send;
}

/// What ties a role actor to its task. It holds no way to reach a sibling or the store.
struct Errand {
    ticket: Ticket,
    step: String,
    record: Record,
    span: Span,
    supervisor: ActorRef<WorkerMsg>,
}

struct Briefing<B>(B);

impl<B: Task> ractor::Message for Briefing<B> {}

/// Its only message is its brief, and it stops after replying.
struct RoleActor<R, B> {
    role: R,
    errand: Errand,
    brief: PhantomData<fn(B)>,
}

impl<B: Task, R: Performs<B>> Actor for RoleActor<R, B> {
    type Msg = Briefing<B>;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        Briefing(brief): Briefing<B>,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        let Errand { ticket, step, record, span, supervisor } = &self.errand;
        failpoint::reach(step).await;
        let result = Box::pin(self.role.perform(brief)).instrument(span.clone()).await.map(B::wrap);
        if result.is_err() {
            span.record("otel.status_code", "ERROR");
        }
        failpoint::reach(&format!("done/{step}")).await;
        let completion = Completion {
            ticket: *ticket,
            result,
            trail: record.trail(),
            usage: record.meter.total(),
        };
        let _ = supervisor.cast(WorkerMsg::Done(Box::new(completion)));
        myself.stop(None);
        Ok(())
    }
}

impl Errand {
    async fn give<B: Task, R: Performs<B>>(
        self,
        role: R,
        brief: B,
    ) -> Result<ActorCell, TaskError> {
        let supervisor = self.supervisor.get_cell();
        let actor = RoleActor { role, errand: self, brief: PhantomData };
        let spawned = Actor::spawn_linked(None, actor, (), supervisor).await;
        let (actor, _) = spawned.map_err(|error| TaskError::Failed(error.to_string()))?;
        actor.cast(Briefing(brief)).map_err(|error| TaskError::Failed(error.to_string()))?;
        Ok(actor.get_cell())
    }
}

/// Starts the actor for an assignment. This is the one place where roles get their tools.
pub async fn spawn(
    assignment: Assignment,
    worker: &str,
    gate: TaskGate,
    workshop: &Workshop,
    supervisor: ActorRef<WorkerMsg>,
) -> Result<ActorCell, TaskError> {
    let Assignment { ticket, job, step, setup, brief, trace, .. } = assignment;
    let span = tracing::info_span!(
        parent: None,
        "task",
        otel.name = brief.role().name(),
        otel.status_code = tracing::field::Empty,
        tercet.job = job.as_str(),
        tercet.step = step,
        tercet.worker = worker,
    );
    let span = trace::under(trace.as_deref(), span);
    let record = Record::behind(Arc::new(gate));
    let model = workshop.model(&setup, &record)?;
    let (search, fetch) = (workshop.search(&setup, &record)?, workshop.fetch(&setup, &record)?);
    let errand = Errand { ticket, step, record, span, supervisor };
    match brief {
        Brief::Frame(brief) => errand.give(planner::Planner { model, search }, brief).await,
        Brief::Plan(brief) => errand.give(planner::Planner { model, search }, brief).await,
        Brief::Research(brief) => {
            errand.give(researcher::Researcher { model, search, fetch }, brief).await
        }
        Brief::Direct(brief) => {
            errand.give(verifier::SearchingVerifier { model, search, fetch }, brief).await
        }
        Brief::Inverse(brief) => {
            errand.give(verifier::SearchingVerifier { model, search, fetch }, brief).await
        }
        Brief::CrossReference(brief) => {
            errand.give(verifier::CrossReferencer { model }, brief).await
        }
        Brief::Cite(brief) => errand.give(citation::Citation { model, fetch }, brief).await,
        Brief::Write(brief) => errand.give(editor::Editor { model }, brief).await,
        Brief::Criticise(brief) => {
            errand.give(critic::Critic { model, search, fetch }, brief).await
        }
        Brief::Evaluate(brief) => {
            errand.give(evaluator::Evaluator { model, search, fetch }, brief).await
        }
    }
}
