//! The roles, the phases that direct them, and the two trees of actors that supervise both: a
//! [`Coordinator`]'s and a [`Worker`]'s. They speak over a [`Line`], in one process or between two.
//!
//! This crate opens no socket and writes no SQL: it reaches the world through `tercet-sources`,
//! `tercet-models` and `tercet-store`.

mod address;
mod admission;
mod coordinator;
mod dispatcher;
pub mod failpoint;
mod job;
mod library;
mod line;
mod orchestrator;
mod phases;
mod roles;
mod session;
mod spending;
mod tools;
pub mod trace;
mod tree;
mod worker;

pub use admission::jobs_at_once;
pub use coordinator::{Coordinator, Limits};
pub use job::Halt;
pub use library::{Ingested, LibraryError, index, ingest};
pub use line::{CoordinatorLine, Line, WorkerLine};
pub use spending::Rates;
pub use worker::Worker;

/// A lock's data stays usable after a panic, which supervisors deal with.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
