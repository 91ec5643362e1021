//! The roles, the phases that direct them, and the tree of actors that supervises both.
//!
//! This crate opens no socket and writes no SQL: it reaches the world through `tercet-sources`,
//! `tercet-models` and `tercet-store`.

mod address;
mod dispatcher;
pub mod failpoint;
mod job;
mod library;
mod orchestrator;
mod phases;
mod roles;
mod root;
mod tools;
mod worker;

pub use dispatcher::WorkerLink;
pub use job::Halt;
pub use library::{Ingested, Library, LibraryError, ingest};
pub use root::{Limits, Node};
