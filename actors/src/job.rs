//! What the phases can do: run a task, and say how far they have come.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use tercet_proto::{Brief, Digest, JobSpec, ModelChoice, Phase, Progress, Task, TaskRecord, Trail};
use tercet_store::{Run, StoreError};
use tokio::sync::watch;

use crate::address::Address;
use crate::dispatcher::{DispatcherMsg, TaskRequest};
use crate::failpoint;

/// Why a job stopped without a result. Every finished task stays in its journal.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Halt {
    #[error("{0}")]
    Paused(String),
    #[error("the job was cancelled")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
}

impl Halt {
    pub(crate) fn tree_stopped() -> Self {
        Self::Failed(
            "Tercet's own actors kept failing. This is a bug; run with -v to see where.".to_owned(),
        )
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Fenced(_) => Self::Cancelled,
            other => Self::Failed(other.to_string()),
        }
    }
}

pub struct JobContext {
    pub spec: JobSpec,
    pub run: Run,
    pub progress: watch::Sender<Progress>,
}

/// A finished task. Its output is `None` when it failed for good.
pub struct Ran<T> {
    pub output: Option<T>,
    pub record: TaskRecord,
}

pub struct Job {
    context: Arc<JobContext>,
    dispatcher: Address<DispatcherMsg>,
    model: Digest,
    log: Mutex<Vec<(Option<Phase>, TaskRecord, Trail)>>,
}

impl Job {
    pub fn new(context: Arc<JobContext>, dispatcher: Address<DispatcherMsg>) -> Self {
        context.progress.send_replace(Progress::default());
        let model = tercet_models::fingerprint(&context.spec.setup.model);
        Self { context, dispatcher, model, log: Mutex::default() }
    }

    pub fn spec(&self) -> &JobSpec {
        &self.context.spec
    }

    /// Whether the model can only choose the sources' own sentences, not write new ones.
    pub fn is_extractive(&self) -> bool {
        matches!(self.spec().setup.model, ModelChoice::Local(_))
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        self.context.progress.send_modify(change);
    }

    pub async fn enter(&self, phase: Phase) {
        self.update(|progress| progress.phase = Some(phase));
        failpoint::reach(&format!("phase/{phase}")).await;
    }

    /// The result of a task: from the journal if it is there, and otherwise from a role actor.
    pub async fn run<T: Task>(
        &self,
        step: impl Into<String>,
        brief: T,
    ) -> Result<Ran<T::Output>, Halt> {
        let (step, brief): (String, Brief) = (step.into(), brief.into());
        let brief_hash = Digest::of_json(&brief);
        let key = format!("{step}@{}", Digest::of_json(&(&brief_hash, &self.model)));
        let request =
            Arc::new(TaskRequest { job: self.context.clone(), step, brief, brief_hash, key });
        self.update(|progress| progress.tasks_started += 1);
        let reply = self.dispatcher.call(|reply| DispatcherMsg::Run(request.clone(), reply)).await;
        let entry = reply.ok_or_else(Halt::tree_stopped)??;

        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.push((self.context.progress.borrow().phase, entry.record.clone(), entry.trail));
        let sources: BTreeSet<_> = log
            .iter()
            .flat_map(|(.., trail)| &trail.sources)
            .map(|source| &source.document.locator)
            .collect();
        self.update(|progress| {
            progress.tasks_done += 1;
            progress.sources = sources.len();
            progress.usage += entry.record.usage;
        });
        Ok(Ran { output: entry.output.and_then(T::extract), record: entry.record })
    }

    /// Every task so far, in an order that does not depend on which finished first.
    pub fn log(&self) -> Vec<(TaskRecord, Trail)> {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner).clone();
        log.sort_by(|a, b| (a.0, &a.1.step).cmp(&(b.0, &b.1.step)));
        log.into_iter().map(|(_, record, trail)| (record, trail)).collect()
    }
}
