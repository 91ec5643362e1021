//! Jobs, their journals, the snapshots of their sources and the coordinators' lease, on SQLite or
//! PostgreSQL.
//!
//! This crate holds no rules. What it stores is JSON, versioned with the schema. Each write is one
//! statement, so a process that freezes holds no lock that its successor needs.

mod jobs;
mod journal;
mod lease;
mod open;
mod prune;
mod runs;
mod texts;

use std::path::{Path, PathBuf};

use sqlx::{AnyPool, AssertSqlSafe};
use tercet_proto::{Digest, JobId};

pub use jobs::{JobLock, JobRecord, OpenJob};
pub use lease::{Leader, Lease};
pub use prune::Pruned;
pub use runs::{Charge, Run};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open the job store in {}: {cause}. Set TERCET_HOME to a folder that you can write to.", home.display())]
    Open { home: PathBuf, cause: String },
    #[error(
        "cannot open the job store at {place}: {cause}. Check the address in --store, and that the database is running, is in UTF8 and belongs to that user."
    )]
    Connect { place: String, cause: String },
    #[error(
        "--store needs an address such as postgres://USER:PASSWORD@HOST/DATABASE, or sqlite:PATH. In a password, write / as %2F, # as %23 and ? as %3F."
    )]
    BadAddress,
    #[error(
        "the job store in {0} was written by a later version of Tercet. Upgrade, or use another store."
    )]
    TooNew(String),
    #[error("the job store failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the job store holds a damaged record: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("the job store has no snapshot {0}")]
    NoSnapshot(Digest),
    #[error("there is no job {0}. `tercet jobs` lists them.")]
    NoJob(String),
    #[error("more than one job begins with {0}. Give more of its id.")]
    AmbiguousJob(String),
    #[error(
        "job {0} is running in another process. Wait for it, or stop it with `tercet cancel {0}`."
    )]
    Busy(JobId),
    #[error("job {0} was cancelled or taken over")]
    Fenced(JobId),
}

impl StoreError {
    /// Whether the database is out of reach, so that the same request may work later.
    pub fn is_outage(&self) -> bool {
        // Lost connections, refused logins, deadlocks, a full disk, a shutdown, a read-only replica.
        const POSTGRES_CLASSES: [&str; 8] = ["08", "25", "28", "3D", "40", "53", "55", "57"];
        // Busy, locked, an I/O error, a full disk.
        const SQLITE_CODES: [u32; 4] = [5, 6, 10, 13];
        let Self::Database(error) = self else { return matches!(self, Self::Connect { .. }) };
        match error {
            sqlx::Error::Database(error) => error.code().is_some_and(|code| match code.len() {
                5 => POSTGRES_CLASSES.iter().any(|class| code.starts_with(class)),
                _ => code.parse().is_ok_and(|code: u32| SQLITE_CODES.contains(&(code & 0xff))),
            }),
            sqlx::Error::Io(_)
            | sqlx::Error::Tls(_)
            | sqlx::Error::Protocol(_)
            | sqlx::Error::PoolTimedOut => true,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Backend {
    Sqlite,
    Postgres,
}

#[derive(Debug, Clone)]
pub struct Store {
    pool: AnyPool,
    backend: Backend,
    home: PathBuf,
}

impl Store {
    /// This machine's folder for indexes and locks.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Fills in `{now}`: milliseconds since 1970 by the database's clock, the only one that all
    /// coordinators share.
    fn timed(&self, statement: &'static str) -> AssertSqlSafe<String> {
        let now = match self.backend {
            Backend::Sqlite => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Backend::Postgres => "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
        };
        AssertSqlSafe(statement.replace("{now}", now))
    }
}

fn millis(duration: std::time::Duration) -> i64 {
    // Half the range leaves room to add a time to it.
    duration.as_millis().min(i64::MAX as u128 / 2) as i64
}

#[cfg(test)]
mod store_tests;
