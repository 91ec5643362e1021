//! One process's turn at a job. Every write here is refused once that turn is over.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tercet_proto::{Dossier, JobId, JobSpec, JobState, Progress};

use crate::{Lease, Store, StoreError};

/// The right to write to a job, until it is cancelled, resumed or taken over.
#[derive(Debug, Clone)]
pub struct Run {
    pub spec: JobSpec,
    /// What earlier turns charged.
    pub charged: Charge,
    pub(crate) generation: i64,
    pub(crate) turn: i64,
    earlier_turns: Duration,
    began: Instant,
}

/// What counts against a job's caps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub tokens: u64,
    pub cost_usd: f64,
}

impl Run {
    /// How long ago this generation first ran, in any process.
    pub fn elapsed(&self) -> Duration {
        self.earlier_turns + self.began.elapsed()
    }

    /// Whether another coordinator ran this job, so that workers may still hold its tasks.
    pub fn is_takeover(&self) -> bool {
        self.spec.is_served() && !self.earlier_turns.is_zero()
    }

    pub(crate) fn fenced(&self, rows_changed: u64) -> Result<(), StoreError> {
        if rows_changed == 0 { Err(StoreError::Fenced(self.spec.id.clone())) } else { Ok(()) }
    }
}

impl Store {
    /// Takes a queued or running job. A cluster's job needs the current `lease`.
    pub async fn begin_run(&self, job: &JobId, lease: Option<&Lease>) -> Result<Run, StoreError> {
        let update = sqlx::query_as(self.timed(
            "UPDATE jobs SET turn = turn + 1, state = 'running', message = NULL,
                             started_at = coalesce(started_at, {now}), changed_at = {now}
             WHERE id = $1 AND state IN ('queued', 'running')
               AND (served = 0 OR $2 = (SELECT epoch FROM lease))
             RETURNING spec, generation, turn, changed_at - started_at, charged_tokens, charged_usd",
        ));
        let epoch = lease.map_or(-1, |lease| lease.epoch);
        let row: Option<(String, i64, i64, i64, i64, f64)> =
            update.bind(job.as_str()).bind(epoch).fetch_all(&self.pool).await?.pop();
        let (spec, generation, turn, elapsed, tokens, cost_usd) =
            row.ok_or_else(|| StoreError::Fenced(job.clone()))?;
        Ok(Run {
            spec: serde_json::from_str(&spec)?,
            charged: Charge { tokens: tokens as u64, cost_usd },
            generation,
            turn,
            earlier_turns: Duration::from_millis(elapsed.max(0) as u64),
            began: Instant::now(),
        })
    }

    pub async fn report_progress(&self, run: &Run, progress: &Progress) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET progress = $3 WHERE id = $1 AND turn = $2 AND state = 'running'",
        )
        .bind(run.spec.id.as_str())
        .bind(run.turn)
        .bind(serde_json::to_string(progress)?);
        run.fenced(update.execute(&self.pool).await?.rows_affected())
    }

    /// Records the job's whole charge. A refund may come just after the job has ended.
    pub async fn charge(&self, run: &Run, charge: Charge) -> Result<(), StoreError> {
        let update = sqlx::query(
            "UPDATE jobs SET charged_tokens = $3, charged_usd = $4 WHERE id = $1 AND turn = $2",
        )
        .bind(run.spec.id.as_str())
        .bind(run.turn)
        .bind(i64::try_from(charge.tokens).unwrap_or(i64::MAX))
        .bind(charge.cost_usd);
        run.fenced(update.execute(&self.pool).await?.rows_affected())
    }

    /// Ends a run without a result.
    pub async fn halt_run(
        &self,
        run: &Run,
        state: JobState,
        message: &str,
    ) -> Result<(), StoreError> {
        self.end_run(run, state, Some(message.replace('\0', "")), None).await
    }

    pub async fn finish_run(&self, run: &Run, dossier: &Dossier) -> Result<(), StoreError> {
        self.end_run(run, dossier.state(), None, Some(serde_json::to_string(dossier)?)).await
    }

    async fn end_run(
        &self,
        run: &Run,
        state: JobState,
        message: Option<String>,
        result: Option<String>,
    ) -> Result<(), StoreError> {
        let update = sqlx::query(self.timed(
            "UPDATE jobs SET state = $3, message = $4, result = coalesce($5, result), changed_at = {now}
             WHERE id = $1 AND turn = $2 AND state = 'running'",
        ))
        .bind(run.spec.id.as_str())
        .bind(run.turn)
        .bind(state.name())
        .bind(message)
        .bind(result);
        run.fenced(update.execute(&self.pool).await?.rows_affected())
    }
}
