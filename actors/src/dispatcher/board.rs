//! Who holds which task, and what happens to it when a worker comes, goes or answers.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use ractor::RpcReplyPort;
use tercet_proto::{ClusterStatus, Completion, Held, Hello, JobId, TaskError, Ticket, ToWorker};
use tokio::sync::mpsc::UnboundedSender;

use super::crew::{Link, Member, SessionId};
use super::pending::{Pending, TaskRequest};
use super::schedule::{Crew, Schedule};
use crate::spending::out_of_time;

/// How long a task from an earlier connection is kept for its job to ask for it again.
const ORPHAN_LIFE: Duration = Duration::from_secs(30);
/// How long a job that was taken over leaves workers to come back with its tasks.
const TAKEOVER_GRACE: Duration = Duration::from_secs(2);
const NO_WORKER: &str = "no worker is connected";

struct Lease {
    task: Box<Pending>,
    session: SessionId,
    /// How long it has been held, less its waits for permits.
    worked: Duration,
}

/// A task that a worker brought along, which no job here has asked for yet.
struct Orphan {
    held: Held,
    session: SessionId,
    since: Instant,
    completion: Option<Completion>,
    /// Its requests for permits, which wait until it is adopted.
    askers: Vec<RpcReplyPort<Option<Arc<TaskRequest>>>>,
}

/// An attempt that is over, and has yet to be committed or tried again.
pub struct Ended {
    pub task: Box<Pending>,
    pub completion: Completion,
    pub worker: String,
    /// The worker that keeps the result until it is released.
    pub holder: Option<UnboundedSender<ToWorker>>,
}

pub struct Board {
    schedule: Schedule,
    crew: Crew,
    leases: BTreeMap<Ticket, Lease>,
    orphans: Vec<Orphan>,
    ended: Vec<Ended>,
    /// Tasks of jobs that were taken over, during the grace.
    #[expect(clippy::vec_box, reason = "tasks are large, and move between here and the queue")]
    awaited: Vec<Box<Pending>>,
    joins: HashMap<String, u64>,
    counts: ClusterStatus,
    task_deadline: Duration,
    opened: Instant,
    last_tick: Instant,
}

impl Board {
    pub fn new(task_deadline: Duration) -> Self {
        Self {
            schedule: Schedule::default(),
            crew: Crew::new(),
            leases: BTreeMap::new(),
            orphans: Vec::new(),
            ended: Vec::new(),
            awaited: Vec::new(),
            joins: HashMap::new(),
            counts: ClusterStatus::default(),
            task_deadline,
            opened: Instant::now(),
            last_tick: Instant::now(),
        }
    }

    pub fn take_ended(&mut self) -> Vec<Ended> {
        std::mem::take(&mut self.ended)
    }

    pub fn status(&self) -> ClusterStatus {
        let mut workers: Vec<_> = self.crew.values().map(|worker| worker.status.clone()).collect();
        workers.sort_by(|a, b| a.name.cmp(&b.name));
        let tasks_queued = self.schedule.queue.len() + self.awaited.len();
        ClusterStatus { workers, tasks_queued, ..self.counts.clone() }
    }

    fn tickets(&self, matches: impl Fn(&Lease) -> bool) -> Vec<Ticket> {
        self.leases.iter().filter(|(_, lease)| matches(lease)).map(|(ticket, _)| *ticket).collect()
    }

    fn send(&self, session: SessionId, message: ToWorker) {
        if let Some(worker) = self.crew.get(&session) {
            worker.link.send(message);
        }
    }

    fn lease(&mut self, ticket: Ticket, session: SessionId, mut task: Box<Pending>) {
        if let Some(worker) = self.crew.get_mut(&session) {
            worker.status.running += 1;
            self.schedule.started(&task, worker);
        }
        task.passed_over = None;
        task.request.job.stop_waiting_for(NO_WORKER);
        self.leases.insert(ticket, Lease { task, session, worked: Duration::ZERO });
    }

    /// Ends a lease, after which no result for its ticket counts.
    fn end_lease(&mut self, ticket: Ticket) -> Option<Lease> {
        let lease = self.leases.remove(&ticket)?;
        self.schedule.stopped(&lease.task);
        if let Some(worker) = self.crew.get_mut(&lease.session) {
            worker.status.running -= 1;
            worker.isolating &= worker.status.running > 0;
        }
        Some(lease)
    }

    /// Ends an attempt that no worker has given an account of.
    fn fail(&mut self, task: Box<Pending>, worker: String, error: TaskError) {
        let completion = Completion::failed(Ticket(0), error);
        self.ended.push(Ended { task, completion, worker, holder: None });
    }

    /// Once every worker has failed at a task, a new round begins.
    fn note_failure(&self, task: &mut Pending, session: SessionId) {
        let Some(instance) = self.crew.get(&session).map(|worker| worker.instance) else { return };
        let mut others = self.crew.values().filter(|other| other.instance != instance);
        if others
            .all(|other| !other.can_serve(task.job()) || task.failed_on.contains(&other.instance))
        {
            task.failed_on.clear();
        }
        task.failed_on.push(instance);
    }

    fn revoke(&mut self, ticket: Ticket, error: TaskError) {
        let Some(Lease { mut task, session, .. }) = self.end_lease(ticket) else { return };
        self.note_failure(&mut task, session);
        self.send(session, ToWorker::Release(ticket));
        let worker = self.crew.get(&session).map(|worker| worker.status.name.clone());
        self.counts.tasks_failed += 1;
        self.fail(task, worker.unwrap_or_default(), error);
    }

    pub fn enqueue(&mut self, task: Box<Pending>) {
        let request = &task.request;
        if let Some(error) = out_of_time(&request.job.run, request.brief.role()) {
            return self.fail(task, String::new(), error);
        }
        match self.orphans.iter().position(|orphan| task.is(&orphan.held)) {
            Some(position) => {
                let orphan = self.orphans.swap_remove(position);
                self.adopt(orphan, task);
            }
            None if request.job.run.is_takeover() && self.opened.elapsed() < TAKEOVER_GRACE => {
                self.awaited.push(task);
            }
            None => self.schedule.queue.push(task),
        }
    }

    fn adopt(&mut self, orphan: Orphan, mut task: Box<Pending>) {
        self.counts.tasks_adopted += 1;
        // Its worker is alive after all.
        task.losses = task.losses.saturating_sub(1);
        for asker in orphan.askers {
            let _ = asker.send(Some(task.request.clone()));
        }
        self.lease(orphan.held.ticket, orphan.session, task);
        if let Some(completion) = orphan.completion {
            self.finish(orphan.session, completion);
        }
    }

    pub fn find_holder(&mut self, ticket: Ticket, reply: RpcReplyPort<Option<Arc<TaskRequest>>>) {
        match self.orphans.iter_mut().find(|orphan| orphan.held.ticket == ticket) {
            Some(orphan) => orphan.askers.push(reply),
            None => {
                let _ = reply.send(self.leases.get(&ticket).map(|held| held.task.request.clone()));
            }
        }
    }

    pub fn join(&mut self, session: SessionId, hello: Hello, link: Link) {
        // The worker may have noticed a broken connection first.
        let earlier = self.crew.iter().find(|(_, worker)| worker.instance == hello.instance);
        if let Some(earlier) = earlier.map(|(session, _)| *session) {
            self.lose(earlier);
        }
        let joins = self.joins.entry(hello.name.clone()).or_default();
        self.crew.insert(session, Member::new(&hello, link, *joins));
        *joins += 1;
        tracing::info!("worker {} joined with {} slots", hello.name, hello.slots);
        for held in hello.held {
            if self.leases.values().any(|lease| lease.task.is(&held)) {
                self.send(session, ToWorker::Release(held.ticket));
                continue;
            }
            let wanted = [&mut self.schedule.queue, &mut self.awaited]
                .into_iter()
                .find_map(|tasks| tasks.extract_if(.., |task| task.is(&held)).next());
            let since = Instant::now();
            let orphan = Orphan { held, session, since, completion: None, askers: Vec::new() };
            match wanted {
                Some(task) => self.adopt(orphan, task),
                None => self.orphans.push(orphan),
            }
        }
    }

    pub fn drain(&mut self, session: SessionId) {
        if let Some(worker) = self.crew.get_mut(&session) {
            tracing::info!("worker {} is draining", worker.status.name);
            worker.status.draining = true;
        }
    }

    pub fn lose(&mut self, session: SessionId) {
        let Some(Member { status, .. }) = self.crew.remove(&session) else { return };
        if status.draining {
            tracing::info!("worker {} left", status.name);
        } else {
            tracing::warn!("lost worker {}, which held {} tasks", status.name, status.running);
            self.counts.workers_lost += 1;
        }
        self.drop_orphans(|orphan| orphan.session == session);
        for ticket in self.tickets(|lease| lease.session == session) {
            let Some(Lease { mut task, .. }) = self.end_lease(ticket) else { continue };
            self.counts.tasks_lost += 1;
            task.losses += u32::from(!status.draining);
            match task.give_up_after_losses() {
                Some(error) => self.fail(task, status.name.clone(), error),
                None => self.enqueue(task),
            }
        }
    }

    fn drop_orphans(&mut self, matches: impl Fn(&Orphan) -> bool) {
        for orphan in self.orphans.extract_if(.., |orphan| matches(orphan)).collect::<Vec<_>>() {
            self.counts.stale_results += u64::from(orphan.completion.is_some());
            self.send(orphan.session, ToWorker::Release(orphan.held.ticket));
            for asker in orphan.askers {
                let _ = asker.send(None);
            }
        }
    }

    pub fn finish(&mut self, session: SessionId, completion: Completion) {
        let ticket = completion.ticket;
        if let Some(orphan) = self.orphans.iter_mut().find(|orphan| orphan.held.ticket == ticket) {
            let failed = completion.result.is_err();
            orphan.completion = Some(completion);
            // What failed under another coordinator or generation may work now.
            return self.drop_orphans(|orphan| failed && orphan.held.ticket == ticket);
        }
        let is_live = self.leases.get(&ticket).is_some_and(|lease| lease.session == session);
        let Some(Lease { mut task, .. }) = is_live.then(|| self.end_lease(ticket)).flatten() else {
            self.counts.stale_results += 1;
            return self.send(session, ToWorker::Release(ticket));
        };
        self.count(&completion);
        if completion.result.is_err() {
            self.note_failure(&mut task, session);
        }
        let Some(worker) = self.crew.get_mut(&session) else { return };
        worker.status.tasks_done += u64::from(completion.result.is_ok());
        let (name, holder) = (worker.status.name.clone(), worker.link.outgoing.clone());
        if let Err(TaskError::Blocked(why)) = &completion.result {
            // Each worker has its own keys and models, so another may do better.
            worker.barred.insert(task.job().clone());
            if self.crew.values().any(|other| other.can_serve(task.job())) {
                tracing::warn!("worker {name} cannot serve job {}: {why}", task.job());
                self.send(session, ToWorker::Release(ticket));
                return self.enqueue(task);
            }
        }
        self.ended.push(Ended { task, completion, worker: name, holder: Some(holder) });
    }

    fn count(&mut self, Completion { result, usage, .. }: &Completion) {
        let counts = &mut self.counts;
        counts.tasks_done += u64::from(result.is_ok());
        counts.tasks_failed += u64::from(result.is_err());
        counts.model_calls += usage.model_calls;
        counts.input_tokens += usage.input_tokens;
        counts.output_tokens += usage.output_tokens;
    }

    pub fn abandon(&mut self, job: &JobId) {
        for ticket in self.tickets(|lease| lease.task.job() == job && lease.task.is_abandoned()) {
            if let Some(lease) = self.end_lease(ticket) {
                self.send(lease.session, ToWorker::Release(ticket));
            }
        }
        self.schedule.forget(job);
        for worker in self.crew.values_mut() {
            worker.barred.remove(job);
        }
    }

    pub fn tick(&mut self) {
        let passed = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed();
        for lease in self.leases.values_mut() {
            if lease.task.request.permits_awaited.load(Ordering::Relaxed) == 0 {
                lease.worked += passed;
            }
        }
        let late = |task: &Pending| out_of_time(&task.request.job.run, task.request.brief.role());
        let deadline = self.task_deadline;
        let overdue = |lease: &Lease| {
            let why = || format!("it did not finish within {} s", deadline.as_secs());
            late(&lease.task)
                .or_else(|| (lease.worked >= deadline).then(|| TaskError::Failed(why())))
        };
        let leases = self.leases.iter();
        let overdue: Vec<_> =
            leases.filter_map(|(ticket, lease)| Some((*ticket, overdue(lease)?))).collect();
        for (ticket, error) in overdue {
            self.revoke(ticket, error);
        }
        self.drop_orphans(|orphan| orphan.since.elapsed() >= ORPHAN_LIFE);

        let mut again: Vec<_> =
            self.schedule.queue.extract_if(.., |task| late(task).is_some()).collect();
        again.append(&mut self.awaited);
        for task in again {
            self.enqueue(task);
        }

        for task in &self.schedule.queue {
            if self.crew.values().all(|worker| worker.status.draining) {
                task.request.job.wait_for(NO_WORKER);
            } else if !self.crew.values().any(|worker| worker.can_serve(task.job())) {
                // The able workers have gone. A second refusal pauses the job, with its reason.
                self.crew.values_mut().for_each(|worker| worker.barred.clear());
            }
        }
        for (session, worker) in &self.crew {
            let is_idle = worker.status.running == 0
                && !self.orphans.iter().any(|orphan| orphan.session == *session);
            if worker.status.draining && is_idle {
                worker.link.send(ToWorker::Dismissed);
            }
        }
    }

    pub fn assign(&mut self) {
        while let Some((session, task)) = self.schedule.next(&self.crew) {
            if task.is_abandoned() {
                continue;
            }
            // Random, so that no coordinator repeats a ticket that a worker holds from another.
            let ticket = Ticket(fastrand::u64(1..));
            if let Some(worker) = self.crew.get_mut(&session) {
                worker.isolating = task.is_suspect();
                worker.link.send(ToWorker::Assign(Box::new(task.assignment(ticket))));
            }
            self.lease(ticket, session, task);
        }
    }
}
