//! The worker's tree, and the handle by which a process lends it to a coordinator.

mod supervisor;
mod uplink;

use std::sync::Arc;

use tercet_models::Models;
use tercet_proto::ToWorker;
use tokio::sync::{oneshot, watch};

use crate::address::Address;
use crate::job::Halt;
use crate::line::{Line, WorkerLine};
use crate::tools::Workshop;
use crate::tree::{Child, Tree};
pub use supervisor::WorkerMsg;
use supervisor::WorkerSupervisor;
pub use uplink::{TaskGate, Uplink};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shift {
    Working,
    Draining,
    Over,
}

/// Runs tasks for one coordinator at a time. It needs no store and no disk, and its tasks outlive
/// a connection.
pub struct Worker {
    tree: Tree,
    supervisor: Address<WorkerMsg>,
    uplink: Arc<Uplink>,
    shift: watch::Sender<Shift>,
}

/// Tells the supervisor that the line has gone, however the session ends.
struct Connection<'a>(&'a Worker);

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.0.supervisor.cast(WorkerMsg::Disconnected);
    }
}

impl Worker {
    pub async fn start(name: String, slots: usize, models: Arc<Models>) -> Result<Self, Halt> {
        let (uplink, shift) = (Arc::<Uplink>::default(), watch::Sender::new(Shift::Working));
        let actor = WorkerSupervisor {
            name,
            instance: fastrand::u64(..),
            slots,
            workshop: Arc::new(Workshop::new(models, uplink.clone())),
            uplink: uplink.clone(),
            shift: shift.clone(),
        };
        let supervisor = Address::new();
        let tree = Tree::start(vec![Child::new("Worker", actor, &supervisor)]).await;
        let tree = tree.map_err(|error| Halt::Failed(error.to_string()))?;
        Ok(Self { tree, supervisor, uplink, shift })
    }

    /// Works for the coordinator at the other end of `line`, until either side hangs up.
    pub async fn serve(&self, Line { mut incoming, outgoing }: WorkerLine) {
        // The supervisor hangs up by dropping `open`, which it does when it dies.
        let (open, mut hung_up) = oneshot::channel();
        self.supervisor.cast(WorkerMsg::Connected(outgoing, open));
        let _connection = Connection(self);
        loop {
            let message = tokio::select! {
                message = incoming.recv() => message,
                _ = &mut hung_up => None,
            };
            match message {
                None => return,
                Some(ToWorker::Assign(task)) => self.supervisor.cast(WorkerMsg::Assign(task)),
                Some(ToWorker::Release(ticket)) => self.supervisor.cast(WorkerMsg::Release(ticket)),
                Some(ToWorker::Answer(number, reply)) => self.uplink.answer(number, *reply),
                Some(ToWorker::Dismissed) => drop(self.shift.send_replace(Shift::Over)),
            }
        }
    }

    /// Takes no more tasks, and ends when those in hand are delivered.
    pub async fn drain(&self) {
        self.shift.send_replace(Shift::Draining);
        self.supervisor.cast(WorkerMsg::Drain);
        let _ = self.shift.subscribe().wait_for(|shift| *shift == Shift::Over).await;
    }

    /// Ends if its actors have failed so often that the tree gave up.
    pub async fn stopped(&self) {
        self.tree.stopped().await;
    }
}
