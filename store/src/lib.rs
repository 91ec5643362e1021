//! Jobs, their journals, and the snapshots of their sources, on SQLite.
//!
//! This crate holds no rules. What it stores is JSON, versioned with the schema.

mod jobs;
mod journal;
mod texts;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use tercet_proto::{Digest, JobId};

pub use jobs::{JobLock, JobRecord, Run};

/// Applied in order. `user_version` counts how many a store has had.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001_initial.sql")];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open the job store in {}: {cause}. Set TERCET_HOME to a folder that you can write to.", home.display())]
    Open { home: PathBuf, cause: String },
    #[error("the job store in {} was written by a later version of Tercet. Upgrade, or set TERCET_HOME to another folder.", .0.display())]
    TooNew(PathBuf),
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

#[derive(Debug, Clone)]
pub struct Store {
    pool: SqlitePool,
    home: PathBuf,
}

impl Store {
    pub async fn open(home: &Path) -> Result<Self, StoreError> {
        let failed = |cause: String| StoreError::Open { home: home.to_owned(), cause };
        fs::create_dir_all(home.join("locks")).map_err(|error| failed(error.to_string()))?;
        // Switching a new file to WAL does not wait for other processes, so take turns.
        let turn =
            fs::File::create(home.join("locks/open")).map_err(|error| failed(error.to_string()))?;
        let turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await;

        let options = SqliteConnectOptions::new()
            .filename(home.join("tercet.db"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .busy_timeout(Duration::from_mins(1));
        let pool = SqlitePoolOptions::new().max_connections(4).connect_with(options).await;
        let store =
            Self { pool: pool.map_err(|error| failed(error.to_string()))?, home: home.to_owned() };
        store.migrate().await?;
        drop(turn);
        Ok(store)
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let applied: i64 = sqlx::query_scalar("PRAGMA user_version").fetch_one(&self.pool).await?;
        let pending = MIGRATIONS
            .get(applied as usize..)
            .ok_or_else(|| StoreError::TooNew(self.home.clone()))?;
        for (version, migration) in (applied + 1..).zip(pending) {
            let mut transaction = self.pool.begin().await?;
            let script = format!("{migration}; PRAGMA user_version = {version}");
            sqlx::raw_sql(sqlx::AssertSqlSafe(script)).execute(&mut *transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
