//! Snapshots, held once by hash, and the cache of what files and pages gave.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tercet_proto::Digest;

use crate::{Store, StoreError};

impl Store {
    pub async fn put_snapshots(&self, texts: &[&str]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for text in texts {
            let insert = sqlx::query(
                "INSERT INTO snapshots (digest, text) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            );
            insert.bind(Digest::of(text).0).bind(*text).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn snapshot(&self, digest: &Digest) -> Result<String, StoreError> {
        let query = sqlx::query_scalar("SELECT text FROM snapshots WHERE digest = $1")
            .bind(digest.as_str());
        query
            .fetch_optional(&self.pool)
            .await?
            .ok_or_else(|| StoreError::NoSnapshot(digest.clone()))
    }

    /// Times are seconds since 1970. A value in a shape that is no longer ours is a miss.
    pub async fn cached<T: DeserializeOwned>(
        &self,
        key: &str,
        not_before: i64,
    ) -> Result<Option<T>, StoreError> {
        let query =
            sqlx::query_scalar("SELECT value FROM cache WHERE key = $1 AND stored_at >= $2");
        let json: Option<String> =
            query.bind(key).bind(not_before).fetch_optional(&self.pool).await?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub async fn cache(
        &self,
        key: &str,
        value: &impl Serialize,
        now: i64,
    ) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO cache (key, stored_at, value) VALUES ($1, $2, $3)
             ON CONFLICT (key) DO UPDATE SET stored_at = excluded.stored_at, value = excluded.value",
        );
        upsert.bind(key).bind(now).bind(serde_json::to_string(value)?).execute(&self.pool).await?;
        Ok(())
    }
}
