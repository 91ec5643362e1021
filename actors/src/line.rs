//! One connection between a coordinator and a worker.

use tercet_proto::{ToCoordinator, ToWorker};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// One end of a connection. Messages arrive in order or not at all, and dropping it hangs up.
pub struct Line<In, Out> {
    pub incoming: UnboundedReceiver<In>,
    pub outgoing: UnboundedSender<Out>,
}

/// The end that a coordinator holds.
pub type CoordinatorLine = Line<ToCoordinator, ToWorker>;
/// The end that a worker holds.
pub type WorkerLine = Line<ToWorker, ToCoordinator>;

impl<In, Out> Line<In, Out> {
    pub fn pair() -> (Self, Line<Out, In>) {
        let ((to_here, from_there), (to_there, from_here)) =
            (unbounded_channel(), unbounded_channel());
        (
            Self { incoming: from_there, outgoing: to_there },
            Line { incoming: from_here, outgoing: to_here },
        )
    }
}
