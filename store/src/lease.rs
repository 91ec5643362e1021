//! The lease that makes one coordinator the leader.

use std::time::Duration;

use tercet_proto::ClusterStatus;

use crate::{Store, StoreError, millis};

/// The right to run a cluster's jobs, until another coordinator takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub(crate) epoch: i64,
    term: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Leader {
    pub name: String,
    /// How many times the lead has been taken.
    pub epoch: u64,
    pub status: ClusterStatus,
}

impl Store {
    /// Takes the lease if it has run out, and ends the last leader's turn at every job.
    pub async fn take_lease(
        &self,
        holder: &str,
        term: Duration,
    ) -> Result<Option<Lease>, StoreError> {
        let update = sqlx::query_scalar(self.timed(
            "UPDATE lease SET epoch = epoch + 1, holder = $1, expires_at = {now} + $2, status = '{}'
             WHERE expires_at <= {now} RETURNING epoch",
        ));
        let taken: Option<i64> =
            update.bind(holder).bind(millis(term)).fetch_all(&self.pool).await?.pop();
        let Some(epoch) = taken else { return Ok(None) };
        sqlx::query(
            "UPDATE jobs SET turn = turn + 1
             WHERE state = 'running' AND served = 1 AND $1 = (SELECT epoch FROM lease)",
        )
        .bind(epoch)
        .execute(&self.pool)
        .await?;
        Ok(Some(Lease { epoch, term }))
    }

    /// False once another coordinator has taken it.
    pub async fn renew_lease(
        &self,
        lease: &Lease,
        status: &ClusterStatus,
    ) -> Result<bool, StoreError> {
        let update = sqlx::query(
            self.timed("UPDATE lease SET expires_at = {now} + $2, status = $3 WHERE epoch = $1"),
        )
        .bind(lease.epoch)
        .bind(millis(lease.term))
        .bind(serde_json::to_string(status)?);
        Ok(update.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Lets a standby take over at once.
    pub async fn resign(&self, lease: &Lease) -> Result<(), StoreError> {
        let update = sqlx::query("UPDATE lease SET expires_at = 0 WHERE epoch = $1");
        update.bind(lease.epoch).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn leader(&self) -> Result<Option<Leader>, StoreError> {
        let query = self.timed("SELECT holder, epoch, status FROM lease WHERE expires_at > {now}");
        let row: Option<(String, i64, String)> =
            sqlx::query_as(query).fetch_optional(&self.pool).await?;
        let Some((name, epoch, status)) = row else { return Ok(None) };
        Ok(Some(Leader { name, epoch: epoch as u64, status: serde_json::from_str(&status)? }))
    }
}
