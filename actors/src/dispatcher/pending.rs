//! One task between its attempts: what becomes of each outcome.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use ractor::RpcReplyPort;
use tercet_proto::{
    Assignment, Brief, Completion, Digest, Held, JobId, JournalEntry, Output, Role, RowContext,
    TaskError, TaskRecord, Ticket, Trail, Usage,
};
use tercet_store::{Store, StoreError};

use crate::job::{Halt, JobContext};

const MAX_ATTEMPTS: u32 = 3;
/// A task that has seen this many workers die runs alone, so that its neighbours are cleared.
const LOSSES_TO_ISOLATE: u32 = 2;
const MAX_LOSSES: u32 = 4;
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(15);

pub struct TaskRequest {
    pub job: Arc<JobContext>,
    pub step: String,
    pub brief: Brief,
    pub brief_hash: Digest,
    /// The task's name in the journal.
    pub key: String,
    /// While it waits for a permit, its deadline does not draw nearer.
    pub permits_awaited: AtomicUsize,
}

pub struct Pending {
    pub request: Arc<TaskRequest>,
    /// How many workers were lost while they held it. A loss uses no attempt.
    pub losses: u32,
    /// The workers on which it has gone wrong. The fault may be theirs, so others go first.
    pub failed_on: Vec<u64>,
    /// Since when a free slot has gone without it.
    pub passed_over: Option<Instant>,
    reply: RpcReplyPort<Result<JournalEntry, Halt>>,
    attempt: u32,
    /// Spent by every attempt so far.
    usage: Usage,
    outage_began: Option<Instant>,
}

impl Pending {
    /// Answers from the journal where it can; otherwise the task needs an attempt.
    pub async fn unless_journaled(
        request: Arc<TaskRequest>,
        reply: RpcReplyPort<Result<JournalEntry, Halt>>,
        store: Store,
    ) -> Option<Box<Self>> {
        let journaled = store.journal_entry(&request.job.run, &request.key).await.transpose();
        let task = Box::new(Self {
            request,
            reply,
            losses: 0,
            failed_on: Vec::new(),
            passed_over: None,
            attempt: 1,
            usage: Usage::default(),
            outage_began: None,
        });
        match journaled {
            Some(entry) => task.answer(entry.map_err(Halt::from)),
            None => Some(task),
        }
    }

    pub fn job(&self) -> &JobId {
        &self.request.job.run.spec.id
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    pub fn is(&self, held: &Held) -> bool {
        self.request.key == held.key && *self.job() == held.job
    }

    pub fn is_suspect(&self) -> bool {
        self.losses >= LOSSES_TO_ISOLATE
    }

    pub fn give_up_after_losses(&mut self) -> Option<TaskError> {
        (self.losses >= MAX_LOSSES).then(|| {
            self.attempt = MAX_ATTEMPTS;
            TaskError::Failed(format!("{MAX_LOSSES} workers in turn died while they ran it"))
        })
    }

    /// For one of a claim's three paths, the part of its step that the three share.
    pub fn claim(&self) -> Option<&str> {
        let (claim, _path) = self.request.step.rsplit_once('/')?;
        (self.request.brief.role() == Role::Verifier).then_some(claim)
    }

    pub fn assignment(&self, ticket: Ticket) -> Assignment {
        let TaskRequest { job, step, brief, key, .. } = &*self.request;
        let spec = &job.run.spec;
        Assignment {
            ticket,
            job: spec.id.clone(),
            step: step.clone(),
            key: key.clone(),
            setup: spec.setup.clone(),
            brief: brief.clone(),
            capped: spec.caps.tokens.is_some(),
            trace: spec.trace.clone(),
        }
    }

    fn answer(self, outcome: Result<JournalEntry, Halt>) -> Option<Box<Self>> {
        let _ = self.reply.send(outcome);
        None
    }

    /// Commits the outcome of an attempt, or returns the task for another.
    pub async fn settle(
        mut self: Box<Self>,
        completion: Completion,
        worker: String,
        store: Store,
        patience: Duration,
    ) -> Option<Box<Self>> {
        self.usage += completion.usage;
        let capped = matches!(completion.result, Err(TaskError::Capped(_)));
        let result = match completion.result {
            Ok(output) => match self.persist(|| quotes_stand(&output, &store)).await {
                Ok(true) => Ok(output),
                Ok(false) | Err(StoreError::NoSnapshot(_)) => {
                    Err("it returned a quote that is not in its source".to_owned())
                }
                Err(error) => return self.answer(Err(error.into())),
            },
            Err(TaskError::Failed(why) | TaskError::Capped(why)) => Err(why),
            Err(TaskError::Blocked(why)) => return self.answer(Err(Halt::Paused(why))),
            Err(TaskError::Outage(why)) if self.request.job.run.spec.is_served() => {
                return self.wait_out(format!("{why} (seen by worker {worker})"), patience).await;
            }
            Err(TaskError::Outage(why)) => return self.wait_out(why, patience).await,
        };
        self.outage_began = None;
        self.request.job.progress.send_if_modified(|progress| progress.waiting.take().is_some());
        if let (Err(why), false) = (&result, capped) {
            tracing::warn!("attempt {} at {} failed: {why}", self.attempt, self.request.step);
            if self.attempt < MAX_ATTEMPTS {
                self.attempt += 1;
                return Some(self);
            }
        }
        let entry = self.entry(result, completion.trail, worker, capped);
        let TaskRequest { job, key, .. } = &*self.request;
        let committed = self.persist(|| store.commit(&job.run, key, entry.clone())).await;
        self.answer(committed.map_err(Halt::from))
    }

    /// A cluster waits for its store, rather than lose a result that has been paid for.
    async fn persist<T, F>(&self, request: impl Fn() -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let job = &self.request.job;
        loop {
            match request().await {
                Err(error)
                    if error.is_outage() && job.run.spec.is_served() && !self.is_abandoned() =>
                {
                    job.wait_for(&error.to_string());
                }
                outcome => return outcome,
            }
            tokio::time::sleep(SHORTEST_WAIT).await;
        }
    }

    async fn wait_out(mut self: Box<Self>, why: String, patience: Duration) -> Option<Box<Self>> {
        let waited = self.outage_began.get_or_insert_with(Instant::now).elapsed();
        if waited >= patience {
            return self.answer(Err(Halt::Paused(why)));
        }
        self.request.job.wait_for(&why);
        tokio::time::sleep(waited.clamp(SHORTEST_WAIT, LONGEST_WAIT)).await;
        Some(self)
    }

    fn entry(
        &self,
        result: Result<Output, String>,
        trail: Trail,
        worker: String,
        capped: bool,
    ) -> JournalEntry {
        let record = TaskRecord {
            step: self.request.step.clone(),
            role: self.request.brief.role(),
            brief: self.request.brief_hash.clone(),
            worker,
            attempts: self.attempt,
            usage: self.usage,
            failure: result.as_ref().err().cloned(),
            capped,
        };
        JournalEntry { record, trail, output: result.ok() }
    }
}

/// The last check before a result is believed: a worker's word is not enough.
async fn quotes_stand(output: &Output, store: &Store) -> Result<bool, StoreError> {
    let mut snapshots: BTreeMap<&Digest, String> = BTreeMap::new();
    for quote in output.quotes() {
        let digest = &quote.source.document.snapshot;
        if !snapshots.contains_key(digest) {
            snapshots.insert(digest, store.snapshot(digest).await?);
        }
        let mut spans =
            quote.excerpt.row.iter().flat_map(RowContext::spans).chain([&quote.excerpt.span]);
        if !spans.all(|span| span.stands_in(&snapshots[digest])) {
            return Ok(false);
        }
    }
    Ok(true)
}
