//! The dispatcher: runs each task that the journal lacks, on a fresh actor for each attempt.

mod pending;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tercet_proto::{Assignment, Completion, JobId, JournalEntry, TaskError, Ticket};
use tercet_store::Store;
use tokio::task::AbortHandle;

use crate::failpoint;
use crate::job::Halt;
use crate::root::Limits;
use pending::Pending;
pub use pending::TaskRequest;

/// Shared by every dispatcher of a process, so that a successor never takes an old result.
static NEXT_TICKET: AtomicU64 = AtomicU64::new(1);

/// The way to one worker. Results come back to the dispatcher as messages.
pub trait WorkerLink: Send + Sync {
    fn assign(&self, assignment: Assignment);
    fn cancel(&self, ticket: Ticket);
}

pub enum DispatcherMsg {
    Run(Arc<TaskRequest>, RpcReplyPort<Result<JournalEntry, Halt>>),
    /// A task that is not in the journal is ready for its next attempt.
    Ready(Box<Pending>),
    Finished(Box<Completion>),
    Overdue(Ticket),
    /// A worker offers its slots. Whatever it held before is lost.
    Joined {
        name: String,
        slots: usize,
        link: Arc<dyn WorkerLink>,
    },
    /// Nobody is waiting for this job's tasks any more.
    Abandon(JobId),
}

pub struct Dispatcher {
    pub store: Store,
    pub limits: Limits,
}

struct Worker {
    slots: usize,
    link: Arc<dyn WorkerLink>,
}

struct Lease {
    task: Box<Pending>,
    worker: String,
    deadline: AbortHandle,
}

#[derive(Default)]
pub struct Board {
    queue: VecDeque<Box<Pending>>,
    leases: BTreeMap<Ticket, Lease>,
    workers: BTreeMap<String, Worker>,
}

impl Board {
    fn tickets(&self, matches: impl Fn(&Lease) -> bool) -> Vec<Ticket> {
        self.leases.iter().filter(|(_, lease)| matches(lease)).map(|(ticket, _)| *ticket).collect()
    }

    /// Ends a lease, after which no result for its ticket counts.
    fn release(&mut self, ticket: Ticket) -> Option<Lease> {
        let lease = self.leases.remove(&ticket)?;
        lease.deadline.abort();
        if let Some(worker) = self.workers.get(&lease.worker) {
            worker.link.cancel(ticket);
        }
        Some(lease)
    }

    fn least_busy(&self) -> Option<(&String, &Worker)> {
        let held =
            |name: &String| self.leases.values().filter(|lease| lease.worker == *name).count();
        self.workers
            .iter()
            .filter(|(name, worker)| held(name) < worker.slots)
            .min_by_key(|(name, _)| held(name))
    }

    fn assign(&mut self, myself: &ActorRef<DispatcherMsg>, deadline: Duration) {
        while let Some((name, link)) =
            self.least_busy().map(|(name, worker)| (name.clone(), worker.link.clone()))
        {
            let Some(task) = self.queue.pop_front() else { return };
            if task.is_abandoned() {
                continue;
            }
            let ticket = Ticket(NEXT_TICKET.fetch_add(1, Ordering::Relaxed));
            link.assign(task.assignment(ticket));
            let deadline =
                myself.send_after(deadline, move || DispatcherMsg::Overdue(ticket)).abort_handle();
            self.leases.insert(ticket, Lease { task, worker: name, deadline });
        }
    }
}

impl Dispatcher {
    /// Runs slow work off the handler, and queues the task if it needs an attempt.
    fn in_background(
        myself: &ActorRef<DispatcherMsg>,
        work: impl Future<Output = Option<Box<Pending>>> + Send + 'static,
    ) {
        let myself = myself.clone();
        tokio::spawn(async move {
            if let Some(task) = work.await {
                let _ = myself.cast(DispatcherMsg::Ready(task));
            }
        });
    }

    fn settle(&self, myself: &ActorRef<DispatcherMsg>, board: &mut Board, completion: Completion) {
        if let Some(Lease { task, worker, .. }) = board.release(completion.ticket) {
            Self::in_background(
                myself,
                task.settle(completion, worker, self.store.clone(), self.limits.outage_patience),
            );
        }
    }
}

impl Actor for Dispatcher {
    type Msg = DispatcherMsg;
    type State = Board;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<DispatcherMsg>,
        (): (),
    ) -> Result<Board, ActorProcessingErr> {
        Ok(Board::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<DispatcherMsg>,
        message: DispatcherMsg,
        board: &mut Board,
    ) -> Result<(), ActorProcessingErr> {
        let lost = |ticket, why: String| Completion::failed(ticket, TaskError::Failed(why));
        match message {
            DispatcherMsg::Run(request, reply) => {
                failpoint::reach(&format!("dispatcher/{}", request.step)).await;
                Self::in_background(
                    &myself,
                    Pending::unless_journaled(request, reply, self.store.clone()),
                );
            }
            DispatcherMsg::Ready(task) => board.queue.push_back(task),
            DispatcherMsg::Finished(completion) => self.settle(&myself, board, *completion),
            DispatcherMsg::Overdue(ticket) => {
                let why =
                    format!("it did not finish within {} s", self.limits.task_deadline.as_secs());
                self.settle(&myself, board, lost(ticket, why));
            }
            DispatcherMsg::Joined { name, slots, link } => {
                for ticket in board.tickets(|lease| lease.worker == name) {
                    self.settle(&myself, board, lost(ticket, "its worker restarted".to_owned()));
                }
                board.workers.insert(name, Worker { slots, link });
            }
            DispatcherMsg::Abandon(job) => {
                for ticket in
                    board.tickets(|lease| *lease.task.job() == job && lease.task.is_abandoned())
                {
                    board.release(ticket);
                }
            }
        }
        board.assign(&myself, self.limits.task_deadline);
        Ok(())
    }
}
