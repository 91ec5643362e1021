//! Jobs and their states.

use std::fs::File;
use std::time::Duration;

use tercet_proto::{Dossier, JobId, JobSpec, JobState, Progress};

use crate::{Store, StoreError};

#[derive(Debug, Clone)]
pub struct JobRecord {
    pub spec: JobSpec,
    pub created_at: String,
    pub state: JobState,
    pub progress: Progress,
    /// Why it paused or failed.
    pub message: Option<String>,
}

/// One generation of a job: the right to write to its journal until it is cancelled or resumed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub job: JobId,
    pub(crate) generation: i64,
}

/// Held by the process that runs a job. The system lets go of it when that process dies.
#[derive(Debug)]
pub struct JobLock(#[expect(dead_code, reason = "held until dropped")] File);

type JobRow = (String, String, String, String, Option<String>);

impl Store {
    pub async fn create_job(&self, spec: &JobSpec, created_at: &str) -> Result<(), StoreError> {
        sqlx::query("INSERT INTO jobs (id, created_at, state, generation, spec, progress) VALUES ($1, $2, 'queued', 0, $3, $4)")
            .bind(spec.id.as_str())
            .bind(created_at)
            .bind(serde_json::to_string(spec)?)
            .bind(serde_json::to_string(&Progress::default())?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The jobs whose id begins with `prefix`, the newest first.
    pub async fn jobs(&self, prefix: &str) -> Result<Vec<JobRecord>, StoreError> {
        let rows: Vec<JobRow> = sqlx::query_as(
            "SELECT spec, created_at, state, progress, message FROM jobs
             WHERE substr(id, 1, length($1)) = $1 ORDER BY created_at DESC, id",
        )
        .bind(prefix)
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
        (spec, created_at, state, progress, message): JobRow,
    ) -> Result<JobRecord, StoreError> {
        let mut record = JobRecord {
            spec: serde_json::from_str(&spec)?,
            created_at,
            state: serde_json::from_value(state.into())?,
            progress: serde_json::from_str(&progress)?,
            message,
        };
        let abandoned =
            || self.lock_file(&record.spec.id).is_ok_and(|file| file.try_lock_shared().is_ok());
        if matches!(record.state, JobState::Queued | JobState::Running) && abandoned() {
            record.state = JobState::Paused;
            record.message = Some("its process ended before it finished".to_owned());
        }
        Ok(record)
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

    /// Opens a new generation, in which tasks that failed for good are tried again.
    pub async fn begin_run(&self, job: &JobId) -> Result<Run, StoreError> {
        let generation: Option<i64> = sqlx::query_scalar(
            "UPDATE jobs SET generation = generation + 1, state = 'running', message = NULL WHERE id = $1 RETURNING generation",
        )
        .bind(job.as_str())
        .fetch_all(&self.pool)
        .await?
        .pop();
        Ok(Run {
            job: job.clone(),
            generation: generation.ok_or_else(|| StoreError::NoJob(job.to_string()))?,
        })
    }

    /// Fails with [`StoreError::Fenced`] once the run has been cancelled or superseded.
    pub async fn report_progress(&self, run: &Run, progress: &Progress) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET progress = $3 WHERE id = $1 AND generation = $2 AND state = 'running'",
        )
        .bind(run.job.as_str())
        .bind(run.generation)
        .bind(serde_json::to_string(progress)?);
        fenced(run, update.execute(&self.pool).await?.rows_affected())
    }

    /// Ends a run without a result.
    pub async fn halt_run(
        &self,
        run: &Run,
        state: JobState,
        message: &str,
    ) -> Result<(), StoreError> {
        self.end_run(run, state, Some(message), None).await
    }

    pub async fn finish_run(&self, run: &Run, dossier: &Dossier) -> Result<(), StoreError> {
        self.end_run(run, dossier.state(), None, Some(serde_json::to_string(dossier)?)).await
    }

    async fn end_run(
        &self,
        run: &Run,
        state: JobState,
        message: Option<&str>,
        result: Option<String>,
    ) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET state = $3, message = $4, result = coalesce($5, result)
             WHERE id = $1 AND generation = $2 AND state = 'running'",
        )
        .bind(run.job.as_str())
        .bind(run.generation)
        .bind(state.name())
        .bind(message)
        .bind(result);
        fenced(run, update.execute(&self.pool).await?.rows_affected())
    }

    /// False if the job had already ended.
    pub async fn cancel_job(&self, job: &JobId) -> Result<bool, StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET state = 'cancelled', message = NULL
             WHERE id = $1 AND state IN ('queued', 'running', 'waiting', 'paused')",
        );
        Ok(update.bind(job.as_str()).execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn result(&self, job: &JobId) -> Result<Option<Dossier>, StoreError> {
        let query = sqlx::query_scalar("SELECT result FROM jobs WHERE id = $1").bind(job.as_str());
        let json: Option<Option<String>> = query.fetch_optional(&self.pool).await?;
        Ok(json.flatten().as_deref().map(serde_json::from_str).transpose()?)
    }
}

pub(crate) fn fenced(run: &Run, rows_changed: u64) -> Result<(), StoreError> {
    if rows_changed == 0 { Err(StoreError::Fenced(run.job.clone())) } else { Ok(()) }
}
