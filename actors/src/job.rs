//! What the phases can do: run a task, and say how far they have come.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tercet_proto::{Brief, Digest, JobSpec, Phase, Progress, Task, TaskRecord, Trail};
use tercet_store::{Run, Store, StoreError};
use tokio::sync::watch;
use tracing::Span;

use crate::address::Address;
use crate::dispatcher::{DispatcherMsg, TaskRequest};
use crate::spending::Purse;
use crate::{failpoint, locked, trace};

static ARRIVALS: AtomicU64 = AtomicU64::new(0);

/// Why a job stopped without a result. Every finished task stays in its journal.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Halt {
    #[error("{0}")]
    Paused(String),
    #[error("the job was cancelled")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
    /// The store is out of reach. A cluster takes the job up again when it is back.
    #[error("{0}")]
    StoreDown(String),
    #[error("Tercet's own actors kept failing. This is a bug; run with -v to see where.")]
    TreeStopped,
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Fenced(_) => Self::Cancelled,
            other if other.is_outage() => Self::StoreDown(other.to_string()),
            other => Self::Failed(other.to_string()),
        }
    }
}

pub struct JobContext {
    pub run: Run,
    pub progress: watch::Sender<Progress>,
    pub purse: Purse,
    /// Lower for the jobs that this process took up earlier.
    pub arrival: u64,
}

impl JobContext {
    pub async fn new(
        run: Run,
        progress: watch::Sender<Progress>,
        store: &Store,
    ) -> Result<Self, StoreError> {
        let arrival = ARRIVALS.fetch_add(1, Ordering::Relaxed);
        Ok(Self { purse: Purse::open(&run, store).await?, run, progress, arrival })
    }

    /// Those who get one fair share between them: a batch, or else the job alone.
    pub fn group(&self) -> &str {
        self.run.spec.batch.as_deref().unwrap_or(self.run.spec.id.as_str())
    }

    pub fn wait_for(&self, why: &str) {
        self.progress.send_if_modified(|progress| {
            progress.waiting.replace(why.to_owned()).is_none_or(|before| before != why)
        });
    }

    pub fn stop_waiting_for(&self, why: &str) {
        self.progress
            .send_if_modified(|progress| progress.waiting.take_if(|now| now == why).is_some());
    }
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
    /// Open for as long as this orchestrator runs.
    _span: Span,
    log: Mutex<Vec<(Option<Phase>, TaskRecord, Trail)>>,
}

impl Job {
    pub fn new(context: Arc<JobContext>, dispatcher: Address<DispatcherMsg>) -> Self {
        context.progress.send_replace(Progress::default());
        let model = tercet_models::fingerprint(&context.run.spec.setup.model);
        let spec = &context.run.spec;
        let span = tracing::info_span!(parent: None, "run", tercet.job = spec.id.as_str());
        let span = trace::under(spec.trace.as_deref(), span);
        Self { context, dispatcher, model, _span: span, log: Mutex::default() }
    }

    pub fn spec(&self) -> &JobSpec {
        &self.context.run.spec
    }

    /// Whether the model can only choose the sources' own sentences, not write new ones.
    pub fn is_extractive(&self) -> bool {
        self.spec().setup.model.is_local()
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
        let request = Arc::new(TaskRequest {
            job: self.context.clone(),
            step,
            brief,
            brief_hash,
            key,
            permits_awaited: 0.into(),
        });
        self.update(|progress| progress.tasks_started += 1);
        let reply = self.dispatcher.call(|reply| DispatcherMsg::Run(request.clone(), reply)).await;
        let entry = reply.ok_or(Halt::TreeStopped)??;

        let mut log = locked(&self.log);
        log.push((self.context.progress.borrow().phase, entry.record.clone(), entry.trail));
        let sources: BTreeSet<_> = log
            .iter()
            .flat_map(|(.., trail)| &trail.sources)
            .map(|source| &source.document.locator)
            .collect();
        self.update(|progress| {
            progress.tasks_done += 1;
            progress.tasks_failed += usize::from(entry.output.is_none());
            progress.sources = sources.len();
            progress.usage += entry.record.usage;
        });
        Ok(Ran { output: entry.output.and_then(T::extract), record: entry.record })
    }

    /// Every task so far, in an order that does not depend on which finished first.
    pub fn log(&self) -> Vec<(TaskRecord, Trail)> {
        let mut log = locked(&self.log).clone();
        log.sort_by(|a, b| (a.0, &a.1.step).cmp(&(b.0, &b.1.step)));
        log.into_iter().map(|(_, record, trail)| (record, trail)).collect()
    }
}
