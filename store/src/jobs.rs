//! Jobs and their states.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use tercet_proto::{Dossier, JobId, JobSpec, JobState, Progress};

use crate::{Charge, Store, StoreError};

#[derive(Debug, Clone)]
pub struct JobRecord {
    pub spec: JobSpec,
    pub created_at: String,
    pub state: JobState,
    pub progress: Progress,
    pub charged: Charge,
    /// Why it paused or failed.
    pub message: Option<String>,
}

/// A cluster's job that is queued or running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenJob {
    pub id: JobId,
    pub batch: Option<String>,
    /// Higher is more urgent.
    pub priority: i64,
}

/// Held by the process that runs a job. The system lets go of it when that process dies.
#[derive(Debug)]
pub struct JobLock(#[expect(dead_code, reason = "held until dropped")] File);

type JobRow = (String, String, String, String, Option<String>, i64, f64);

impl Store {
    /// False if a job with this id is already there.
    pub async fn create_job(&self, spec: &JobSpec, created_at: &str) -> Result<bool, StoreError> {
        let insert = sqlx::query(self.timed(
            "INSERT INTO jobs (id, created_at, state, served, priority, batch, generation, turn,
                               changed_at, charged_tokens, charged_usd, spec, progress)
             VALUES ($1, $2, 'queued', $3, $4, $5, 0, 0, {now}, 0, 0, $6, $7) ON CONFLICT DO NOTHING",
        ))
        .bind(spec.id.as_str())
        .bind(created_at)
        .bind(i64::from(spec.is_served()))
        .bind(spec.priority as i64)
        .bind(spec.batch.as_deref())
        .bind(serde_json::to_string(spec)?)
        .bind(serde_json::to_string(&Progress::default())?);
        Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The jobs whose id begins with `prefix`, the newest first.
    pub async fn jobs(&self, prefix: &str) -> Result<Vec<JobRecord>, StoreError> {
        if !prefix.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(Vec::new());
        }
        // Ids are hexadecimal, so this range holds just those with the prefix, and uses the index.
        let rows: Vec<JobRow> = sqlx::query_as(
            "SELECT spec, created_at, state, progress, message, charged_tokens, charged_usd FROM jobs
             WHERE id >= $1 AND id < $2 ORDER BY created_at DESC, id",
        )
        .bind(prefix)
        .bind(format!("{prefix}g"))
        .fetch_all(&self.pool)
        .await?;
        rows.into_iter().map(|row| self.record(row)).collect()
    }

    pub async fn job(&self, prefix: &str) -> Result<JobRecord, StoreError> {
        let mut matches = self.jobs(prefix).await?;
        match matches.pop() {
            Some(_) if !matches.is_empty() => Err(StoreError::AmbiguousJob(prefix.to_owned())),
            Some(job) if !prefix.is_empty() => Ok(job),
            _ => Err(StoreError::NoJob(prefix.to_owned())),
        }
    }

    fn record(
        &self,
        (spec, created_at, state, progress, message, tokens, cost_usd): JobRow,
    ) -> Result<JobRecord, StoreError> {
        let mut record = JobRecord {
            spec: serde_json::from_str(&spec)?,
            created_at,
            state: serde_json::from_value(state.into())?,
            progress: serde_json::from_str(&progress)?,
            charged: Charge { tokens: tokens as u64, cost_usd },
            message,
        };
        let abandoned =
            || self.lock_file(&record.spec.id).is_ok_and(|file| file.try_lock_shared().is_ok());
        if record.state.is_open() && !record.spec.is_served() && abandoned() {
            record.state = JobState::Paused;
            record.message = Some("its process ended before it finished".to_owned());
        }
        Ok(record)
    }

    /// The cluster's unfinished jobs: the most urgent first, and then the oldest.
    pub async fn open_jobs(&self) -> Result<Vec<OpenJob>, StoreError> {
        let rows: Vec<(String, Option<String>, i64)> = sqlx::query_as(
            "SELECT id, batch, priority FROM jobs WHERE state IN ('queued', 'running') AND served = 1
             ORDER BY priority DESC, state DESC, created_at, id",
        )
        .fetch_all(&self.pool)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(id, batch, priority)| OpenJob { id: JobId(id), batch, priority })
            .collect())
    }

    /// How many of the cluster's jobs are in each state.
    pub async fn job_counts(&self) -> Result<BTreeMap<JobState, u64>, StoreError> {
        let rows: Vec<(String, i64)> =
            sqlx::query_as("SELECT state, count(*) FROM jobs WHERE served = 1 GROUP BY state")
                .fetch_all(&self.pool)
                .await?;
        let count = |state: JobState| {
            rows.iter().find(|(name, _)| name == state.name()).map_or(0, |row| row.1 as u64)
        };
        Ok(JobState::ALL.iter().map(|state| (*state, count(*state))).collect())
    }

    fn lock_file(&self, job: &JobId) -> Result<File, StoreError> {
        File::create(self.home.join("locks").join(job.as_str()))
            .map_err(|error| StoreError::Open { home: self.home.clone(), cause: error.to_string() })
    }

    pub async fn lock_job(&self, job: &JobId) -> Result<JobLock, StoreError> {
        let file = self.lock_file(job)?;
        // A listing holds the lock for an instant, and a cancelled run for a moment more.
        for _ in 0..40 {
            if file.try_lock().is_ok() {
                return Ok(JobLock(file));
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Err(StoreError::Busy(job.clone()))
    }

    /// Queues a job in a new generation, with these caps and services. False for a cluster's job
    /// that has not ended.
    pub async fn requeue_job(&self, spec: &JobSpec) -> Result<bool, StoreError> {
        let update = sqlx::query(self.timed(
            "UPDATE jobs SET state = 'queued', message = NULL, spec = $2, generation = generation + 1,
                             started_at = NULL, changed_at = {now}
             WHERE id = $1 AND (served = 0 OR state NOT IN ('queued', 'running'))",
        ))
        .bind(spec.id.as_str())
        .bind(serde_json::to_string(spec)?);
        Ok(update.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// False if the job had already ended.
    pub async fn cancel_job(&self, job: &JobId) -> Result<bool, StoreError> {
        let update = sqlx::query(self.timed(
            "UPDATE jobs SET state = 'cancelled', message = NULL, changed_at = {now}
             WHERE id = $1 AND state IN ('queued', 'running', 'waiting', 'paused')",
        ));
        Ok(update.bind(job.as_str()).execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn result(&self, job: &JobId) -> Result<Option<Dossier>, StoreError> {
        let query = sqlx::query_scalar("SELECT result FROM jobs WHERE id = $1").bind(job.as_str());
        let json: Option<Option<String>> = query.fetch_optional(&self.pool).await?;
        Ok(json.flatten().as_deref().map(serde_json::from_str).transpose()?)
    }
}
