//! The workers that are connected.

use std::collections::BTreeSet;

use tercet_proto::{Hello, JobId, ToWorker, WorkerStatus};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

/// Names one connection of one worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SessionId(pub u64);

/// The way to one worker. Dropping it ends the session.
pub struct Link {
    pub(super) outgoing: UnboundedSender<ToWorker>,
    _open: oneshot::Sender<()>,
}

impl Link {
    pub fn new(outgoing: UnboundedSender<ToWorker>) -> (Self, oneshot::Receiver<()>) {
        let (open, hung_up) = oneshot::channel();
        (Self { outgoing, _open: open }, hung_up)
    }

    pub(super) fn send(&self, message: ToWorker) {
        let _ = self.outgoing.send(message);
    }
}

pub struct Member {
    pub link: Link,
    pub instance: u64,
    pub status: WorkerStatus,
    /// Whether its one task has seen other workers die, and so runs alone.
    pub isolating: bool,
    /// Jobs that it cannot serve, for want of a key or a model.
    pub barred: BTreeSet<JobId>,
}

impl Member {
    pub fn new(hello: &Hello, link: Link, restarts: u64) -> Self {
        let status = WorkerStatus {
            name: hello.name.clone(),
            slots: hello.slots,
            draining: hello.draining,
            restarts,
            ..WorkerStatus::default()
        };
        Self { link, instance: hello.instance, status, isolating: false, barred: BTreeSet::new() }
    }

    pub fn can_serve(&self, job: &JobId) -> bool {
        !self.status.draining && !self.barred.contains(job)
    }

    pub fn has_free_slot(&self) -> bool {
        !self.status.draining && !self.isolating && self.status.running < self.status.slots
    }
}
