//! What a coordinator and a worker say to each other, within one process or between two.

use serde::{Deserialize, Serialize};

use crate::{
    Assignment, Call, Completion, JobId, LibraryReply, LibraryRequest, Receipt, TaskError, Ticket,
    Tokens,
};

/// Raise this with any change to a type that these messages hold: the encoding is positional.
pub const WIRE_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToCoordinator {
    /// The first message on every connection.
    Hello(Hello),
    Finished(Box<Completion>),
    /// The worker wants no more tasks.
    Draining,
    Ask(u64, Box<Request>),
    /// Ends the permit that was asked for under this number.
    Receipt(u64, Receipt, Option<Deposit>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToWorker {
    Assign(Box<Assignment>),
    /// Stop the task if it runs, and forget its result.
    Release(Ticket),
    Answer(u64, Box<Result<Reply, TaskError>>),
    /// A draining worker holds nothing more that is wanted.
    Dismissed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub name: String,
    /// Tells a worker that has redialled from another of the same name.
    pub instance: u64,
    pub slots: usize,
    pub draining: bool,
    /// Tasks from earlier connections, running or finished, that nobody has released.
    pub held: Vec<Held>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub ticket: Ticket,
    pub job: JobId,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Library(Box<LibraryRequest>),
    Permit(Ticket, Call),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Library(Box<LibraryReply>),
    /// The call may go ahead, with a reply of at most this many tokens.
    Permit(u64, Option<Deposit>),
}

/// What a permit was charged. It comes back with the receipt, so that whichever coordinator then
/// leads can give back the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deposit {
    pub ticket: Ticket,
    pub tokens: Tokens,
}

#[cfg(test)]
mod tests {
    use super::WIRE_VERSION;
    use crate::Digest;

    /// The declarations in the files that hold wire types, without comments or white space.
    fn declarations() -> String {
        let files = [
            include_str!("claim.rs"),
            include_str!("contract.rs"),
            include_str!("job.rs"),
            include_str!("library.rs"),
            include_str!("permit.rs"),
            include_str!("report.rs"),
            include_str!("review.rs"),
            include_str!("source.rs"),
            include_str!("task.rs"),
            include_str!("wire.rs"),
        ];
        let mut is_inside = false;
        let lines = files.iter().flat_map(|file| file.lines()).filter(|line| {
            let openings = ["pub struct ", "pub enum ", "named_enum!", "tasks!"];
            let is_kept = is_inside || openings.iter().any(|opening| line.starts_with(opening));
            is_inside =
                is_kept && (line.ends_with('{') || line.starts_with(' ') || line.is_empty());
            is_kept && !line.trim_start().starts_with("//")
        });
        lines.flat_map(str::split_whitespace).collect()
    }

    #[test]
    fn a_change_of_shape_raises_the_wire_version() {
        assert_eq!(
            (WIRE_VERSION, Digest::of(declarations()).short()),
            (1, "210a01fc965b"),
            "If the type that changed crosses the wire, raise WIRE_VERSION. Then record the new pair."
        );
    }
}
