//! The way to reach an actor that its supervisor may replace.

use std::time::Duration;

use ractor::{ActorRef, Message, RpcReplyPort};
use tokio::sync::{oneshot, watch};

/// More than a supervisor's restart limit, so that a call outlasts any run of restarts.
const CALL_ATTEMPTS: usize = 8;
const RESTART_PATIENCE: Duration = Duration::from_secs(10);

pub struct Address<M>(watch::Sender<Option<ActorRef<M>>>);

impl<M> Clone for Address<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Message> Address<M> {
    pub fn new() -> Self {
        Self(watch::Sender::new(None))
    }

    pub fn set(&self, actor: ActorRef<M>) {
        self.0.send_replace(Some(actor));
    }

    /// A message to an actor that is being replaced is lost, with the state that it concerned.
    pub fn cast(&self, message: M) {
        if let Some(actor) = &*self.0.borrow() {
            let _ = actor.cast(message);
        }
    }

    /// Asks the actor, and asks its successor if it dies first. `None` if there is no successor.
    pub async fn call<T: Send + 'static>(
        &self,
        message: impl Fn(RpcReplyPort<T>) -> M,
    ) -> Option<T> {
        let mut changes = self.0.subscribe();
        for _ in 0..CALL_ATTEMPTS {
            changes.mark_unchanged();
            let (port, reply) = oneshot::channel();
            self.cast(message(port.into()));
            if let Ok(value) = reply.await {
                return Some(value);
            }
            tokio::time::timeout(RESTART_PATIENCE, changes.changed()).await.ok()?.ok()?;
        }
        None
    }
}
