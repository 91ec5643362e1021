//! The dossier: writing it in each format, and auditing it.
//!
//! This crate uses no network and no model. Every citation and link that a reader sees is rendered
//! here, from the ledger.

mod audit;
mod html;
mod json;
mod markdown;
mod papers;
mod publish;
mod sheets;
mod terminal;

pub use audit::{Audit, AuditError, Finding, audit};
pub use json::Report;
pub use publish::{Draft, PublishError, Snapshots, check_destination, is_published};
pub use terminal::answer_text;
