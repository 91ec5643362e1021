//! The dispatcher: runs each task that the journal lacks, on a fresh actor for each attempt.

mod board;
mod crew;
mod pending;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tercet_proto::{ClusterStatus, Completion, Hello, JobId, JournalEntry, Ticket, ToWorker};
use tercet_store::Store;

use crate::coordinator::Limits;
use crate::failpoint;
use crate::job::Halt;
use board::{Board, Ended};
pub use crew::{Link, SessionId};
use pending::Pending;
pub use pending::TaskRequest;

/// How often deadlines are looked at.
const TICK: Duration = Duration::from_millis(200);

pub enum DispatcherMsg {
    Run(Arc<TaskRequest>, RpcReplyPort<Result<JournalEntry, Halt>>),
    /// A task that is not in the journal is ready for its next attempt.
    Ready(Box<Pending>),
    /// Nobody is waiting for this job's tasks any more.
    Abandon(JobId),
    Joined(SessionId, Hello, Link),
    Finished(SessionId, Box<Completion>),
    Draining(SessionId),
    Left(SessionId),
    /// Which task a ticket stands for, if it is live.
    Holder(Ticket, RpcReplyPort<Option<Arc<TaskRequest>>>),
    Status(RpcReplyPort<ClusterStatus>),
    Tick,
}

impl ractor::Message for DispatcherMsg {}

#[derive(Clone)]
pub struct Dispatcher {
    pub store: Store,
    pub limits: Limits,
}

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

impl Dispatcher {
    fn settle(&self, myself: &ActorRef<DispatcherMsg>, ended: Ended) {
        let Ended { task, completion, worker, holder } = ended;
        let (store, patience) = (self.store.clone(), self.limits.outage_patience);
        in_background(myself, async move {
            let ticket = completion.ticket;
            let again = task.settle(completion, worker, store, patience).await;
            // Until now the worker has kept the result, for a successor of this coordinator.
            let _ = holder.map(|holder| holder.send(ToWorker::Release(ticket)));
            again
        });
    }
}

impl Actor for Dispatcher {
    type Msg = DispatcherMsg;
    type State = Board;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<DispatcherMsg>,
        (): (),
    ) -> Result<Board, ActorProcessingErr> {
        myself.send_after(TICK, || DispatcherMsg::Tick);
        Ok(Board::new(self.limits.task_deadline))
    }

    async fn handle(
        &self,
        myself: ActorRef<DispatcherMsg>,
        message: DispatcherMsg,
        board: &mut Board,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            DispatcherMsg::Run(request, reply) => {
                failpoint::reach(&format!("dispatcher/{}", request.step)).await;
                let store = self.store.clone();
                in_background(&myself, Pending::unless_journaled(request, reply, store));
                return Ok(());
            }
            DispatcherMsg::Holder(ticket, reply) => {
                board.find_holder(ticket, reply);
                return Ok(());
            }
            DispatcherMsg::Status(reply) => {
                let _ = reply.send(board.status());
                return Ok(());
            }
            DispatcherMsg::Ready(task) => board.enqueue(task),
            DispatcherMsg::Abandon(job) => board.abandon(&job),
            DispatcherMsg::Joined(session, hello, link) => board.join(session, hello, link),
            DispatcherMsg::Finished(session, completion) => board.finish(session, *completion),
            DispatcherMsg::Draining(session) => board.drain(session),
            DispatcherMsg::Left(session) => board.lose(session),
            DispatcherMsg::Tick => {
                myself.send_after(TICK, || DispatcherMsg::Tick);
                board.tick();
            }
        }
        board.assign();
        for ended in board.take_ended() {
            self.settle(&myself, ended);
        }
        Ok(())
    }
}
