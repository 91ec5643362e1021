//! Snapshots, held once by hash, and the cache of what files and pages gave.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AssertSqlSafe;
use tercet_proto::Digest;

use crate::{Store, StoreError, millis};

/// Far below either database's limit on the parameters of one statement.
const ROWS_A_STATEMENT: usize = 200;

fn listed(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

impl Store {
    async fn now(&self) -> Result<i64, StoreError> {
        Ok(sqlx::query_scalar(self.timed("SELECT {now}")).fetch_one(&self.pool).await?)
    }

    pub async fn put_snapshots(&self, texts: &[&str]) -> Result<(), StoreError> {
        // A statement may not touch a row twice, and one order keeps two writers from deadlock.
        let mut rows: Vec<_> = texts.iter().map(|text| (Digest::of(text), *text)).collect();
        rows.sort_unstable();
        rows.dedup();
        let now = self.now().await?;
        for rows in rows.chunks(ROWS_A_STATEMENT) {
            let values =
                listed(rows.len(), |row| format!("(${}, $1, ${})", 2 * row + 2, 2 * row + 3));
            let mut insert = sqlx::query(AssertSqlSafe(format!(
                "INSERT INTO snapshots (digest, stored_at, text) VALUES {values}
                 ON CONFLICT (digest) DO UPDATE SET stored_at = excluded.stored_at"
            )))
            .bind(now);
            for (digest, text) in rows {
                insert = insert.bind(digest.as_str()).bind(text.as_bytes());
            }
            insert.execute(&self.pool).await?;
        }
        Ok(())
    }

    /// Which of these snapshots the store lacks. The rest count as just stored, so that pruning
    /// spares them for the job that is about to use them.
    pub async fn missing_snapshots(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        let mut wanted: Vec<&Digest> = digests.iter().collect();
        wanted.sort_unstable();
        wanted.dedup();
        let now = self.now().await?;
        let mut missing = Vec::new();
        for digests in wanted.chunks(ROWS_A_STATEMENT) {
            let list = listed(digests.len(), |row| format!("${}", row + 2));
            let mut update = sqlx::query_scalar(AssertSqlSafe(format!(
                "UPDATE snapshots SET stored_at = $1 WHERE digest IN ({list}) RETURNING digest"
            )))
            .bind(now);
            for digest in digests {
                update = update.bind(digest.as_str().replace('\0', ""));
            }
            let held: Vec<String> = update.fetch_all(&self.pool).await?;
            missing.extend(digests.iter().filter(|one| !held.contains(&one.0)).copied().cloned());
        }
        Ok(missing)
    }

    pub async fn snapshot(&self, digest: &Digest) -> Result<String, StoreError> {
        let query = sqlx::query_scalar("SELECT text FROM snapshots WHERE digest = $1")
            .bind(digest.as_str().replace('\0', ""));
        let bytes: Option<Vec<u8>> = query.fetch_optional(&self.pool).await?;
        bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(|| StoreError::NoSnapshot(digest.clone()))
    }

    /// A value that is younger than `max_age`. One in a shape that is no longer ours is a miss.
    pub async fn cached<T: DeserializeOwned>(
        &self,
        key: &str,
        max_age: Duration,
    ) -> Result<Option<T>, StoreError> {
        let query = sqlx::query_scalar(
            self.timed("SELECT value FROM cache WHERE key = $1 AND stored_at > {now} - $2"),
        );
        let json: Option<String> =
            query.bind(Digest::of(key).0).bind(millis(max_age)).fetch_optional(&self.pool).await?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Keys are hashed, because an address can be longer than an index allows.
    pub async fn cache(&self, key: &str, value: &impl Serialize) -> Result<(), StoreError> {
        let upsert = sqlx::query(self.timed(
            "INSERT INTO cache (key, stored_at, value) VALUES ($1, {now}, $2)
             ON CONFLICT (key) DO UPDATE SET stored_at = excluded.stored_at, value = excluded.value",
        ));
        upsert
            .bind(Digest::of(key).0)
            .bind(serde_json::to_string(value)?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
