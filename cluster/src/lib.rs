//! Lines between processes, over `ractor_cluster`, and the contest for the lead.
//!
//! This crate knows nothing of research. It owns the sockets, because `ractor_cluster` alone never
//! notices a frozen peer, never redials, and lets a stranger hold a connection for ever.

mod dial;
mod handshake;
mod lead;
mod listen;
mod node;
mod relay;
mod tls;

use std::path::PathBuf;
use std::time::Duration;

pub use dial::work_for;
pub use lead::Candidate;
pub use listen::Listener;
pub use node::Node;
pub use tls::{Side, Tls, make_certificates};

/// What a process needs in order to trust its peers, and to be trusted.
#[derive(Clone)]
pub struct Trust {
    pub secret: String,
    pub tls: Option<Tls>,
    /// A peer that is silent for this long counts as dead.
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(
        "cannot listen for workers on {address}: {cause}. Choose another with --cluster-listen."
    )]
    Listen { address: String, cause: std::io::Error },
    #[error("cannot use {}: {cause}. `tercet cluster certs DIR` makes a set of certificates.", path.display())]
    Certificate { path: PathBuf, cause: String },
    #[error("cannot write {}: {cause}. Name a new or empty folder.", path.display())]
    Unwritable { path: PathBuf, cause: String },
    #[error("cannot start this process's cluster node: {0}")]
    Node(String),
}

/// 128 random bits, in hexadecimal.
pub fn random_secret() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    tercet_proto::Digest::from_bytes(&bytes).0
}
