//! The dossier: writing it in each format, and auditing it.
//!
//! This crate uses no network and no model. Every citation and link that a reader sees is rendered
//! here, from the ledger.

mod audit;
mod html;
mod json;
mod markdown;
mod outline;
mod papers;
mod publish;
mod sheets;
mod terminal;

pub use audit::{Audit, AuditError, Finding, audit};
pub use json::Report;
pub use outline::{BatchRow, Outline, batch_sheet};
pub use publish::{Bundle, Draft, PublishError, Snapshots, check_destination, published_report};
pub use terminal::answer_text;
