//! Deleting old jobs, and the snapshots that only they needed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use crate::{Store, StoreError, millis};

/// A job that is being accepted or is running may rely on a young snapshot that nothing names yet.
const SNAPSHOT_GRACE: Duration = Duration::from_hours(1);
const DIGEST_CHARS: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub jobs: u64,
    pub snapshots: u64,
}

/// Every hash in a JSON text. Taking too many only keeps a snapshot longer.
fn digests(json: &str) -> impl Iterator<Item = String> {
    json.split('"')
        .filter(|part| part.len() == DIGEST_CHARS && part.bytes().all(|b| b.is_ascii_hexdigit()))
        .map(str::to_owned)
}

impl Store {
    /// Deletes what ended more than `age` ago. Jobs that are queued, running or paused stay.
    pub async fn prune(&self, age: Duration) -> Result<Pruned, StoreError> {
        self.prune_sparing(age, SNAPSHOT_GRACE).await
    }

    pub(crate) async fn prune_sparing(
        &self,
        age: Duration,
        grace: Duration,
    ) -> Result<Pruned, StoreError> {
        let delete = sqlx::query_scalar(self.timed(
            "DELETE FROM jobs WHERE state IN ('done', 'partial', 'failed', 'cancelled')
             AND changed_at <= {now} - $1 RETURNING id",
        ));
        let jobs: Vec<String> = delete.bind(millis(age)).fetch_all(&self.pool).await?;
        for job in &jobs {
            let _ = std::fs::remove_file(self.home.join("locks").join(job));
        }

        let spared = millis(age.max(grace));
        let stale = self.timed("DELETE FROM cache WHERE stored_at <= {now} - $1");
        sqlx::query(stale).bind(spared).execute(&self.pool).await?;
        let old = self.timed("SELECT digest FROM snapshots WHERE stored_at <= {now} - $1");
        let old: Vec<String> = sqlx::query_scalar(old).bind(spared).fetch_all(&self.pool).await?;
        let needed = self.snapshots_in_use().await?;
        let mut snapshots = 0;
        for digest in old.iter().filter(|digest| !needed.contains(*digest)) {
            let delete =
                self.timed("DELETE FROM snapshots WHERE digest = $1 AND stored_at <= {now} - $2");
            let delete = sqlx::query(delete).bind(digest).bind(spared);
            snapshots += delete.execute(&self.pool).await?.rows_affected();
        }
        Ok(Pruned { jobs: jobs.len() as u64, snapshots })
    }

    async fn snapshots_in_use(&self) -> Result<BTreeSet<String>, StoreError> {
        let cached: Vec<String> =
            sqlx::query_scalar("SELECT value FROM cache").fetch_all(&self.pool).await?;
        let mut needed: BTreeSet<String> = cached.iter().flat_map(|json| digests(json)).collect();
        for job in self.jobs("").await? {
            let texts: Vec<String> = sqlx::query_scalar(
                "SELECT entry FROM journal WHERE job = $1
                 UNION ALL SELECT coalesce(result, '') FROM jobs WHERE id = $1",
            )
            .bind(job.spec.id.as_str())
            .fetch_all(&self.pool)
            .await?;
            needed.extend(texts.iter().flat_map(|json| digests(json)));
            if let Some(corpus) = job.spec.setup.corpus
                && needed.insert(corpus.listing.0.clone())
            {
                needed.extend(digests(&self.snapshot(&corpus.listing).await?));
            }
        }
        Ok(needed)
    }
}
