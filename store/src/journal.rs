//! The journal of finished tasks.

use tercet_proto::{JobId, JournalEntry, TaskRecord};

use crate::{Run, Store, StoreError};

impl Store {
    /// A task's committed result. A failure counts only in the generation that met it.
    pub async fn journal_entry(
        &self,
        run: &Run,
        task: &str,
    ) -> Result<Option<JournalEntry>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT entry FROM journal WHERE job = $1 AND task = $2 AND (failed = 0 OR generation = $3)",
        );
        let json: Option<String> = query
            .bind(run.spec.id.as_str())
            .bind(task)
            .bind(run.generation)
            .fetch_optional(&self.pool)
            .await?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Every task that a job has committed, in any generation.
    pub async fn journal(&self, job: &JobId) -> Result<Vec<TaskRecord>, StoreError> {
        let query = sqlx::query_scalar("SELECT record FROM journal WHERE job = $1 ORDER BY task");
        let records: Vec<String> = query.bind(job.as_str()).fetch_all(&self.pool).await?;
        Ok(records.iter().map(|json| serde_json::from_str(json)).collect::<Result<_, _>>()?)
    }

    /// Commits a result once, and returns the one that the journal then holds.
    pub async fn commit(
        &self,
        run: &Run,
        task: &str,
        entry: JournalEntry,
    ) -> Result<JournalEntry, StoreError> {
        let insert = sqlx::query(
            "INSERT INTO journal (job, task, generation, failed, record, entry)
             SELECT id, $2, generation, $4, $5, $6 FROM jobs WHERE id = $1 AND turn = $3 AND state = 'running'
             ON CONFLICT (job, task) DO UPDATE SET
                 record = excluded.record, entry = excluded.entry,
                 failed = excluded.failed, generation = excluded.generation
             WHERE journal.failed = 1 AND journal.generation < excluded.generation",
        )
        .bind(run.spec.id.as_str())
        .bind(task)
        .bind(run.turn)
        .bind(i64::from(entry.output.is_none()))
        .bind(serde_json::to_string(&entry.record)?)
        .bind(serde_json::to_string(&entry)?);
        if insert.execute(&self.pool).await?.rows_affected() > 0 {
            return Ok(entry);
        }
        self.journal_entry(run, task).await?.ok_or_else(|| StoreError::Fenced(run.spec.id.clone()))
    }
}
