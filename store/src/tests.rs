use tercet_proto::*;

use super::*;

async fn store_with_job() -> (tempfile::TempDir, Store, JobId) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::open(home.path()).await.unwrap();
    let setup = Setup {
        date: "2031-01-01".into(),
        model: ModelChoice::Local(LocalModels {
            ranker: "r".into(),
            judge: "j".into(),
            reader: "q".into(),
        }),
        corpus: None,
        search: Vec::new(),
        fetch: FetchPolicy {
            allow_private_hosts: false,
            timeout_secs: 1,
            max_bytes: 1,
            cache_hours: 1,
        },
    };
    let id = JobId("abc123".into());
    let (kind, question, out) = (JobKind::Research, "Why?".into(), "out".into());
    let spec =
        JobSpec { id: id.clone(), kind, question, depth: None, unread: Vec::new(), out, setup };
    store.create_job(&spec, "2031-01-01T00:00:00Z").await.unwrap();
    (home, store, id)
}

fn entry(worker: &str, succeeded: bool) -> JournalEntry {
    let record = TaskRecord {
        step: "s".into(),
        role: Role::Editor,
        brief: Digest::of(""),
        worker: worker.into(),
        attempts: 1,
        usage: Usage::default(),
        failure: None,
    };
    JournalEntry {
        record,
        trail: Trail::default(),
        output: succeeded.then(|| Output::Write(Vec::new())),
    }
}

#[tokio::test]
async fn a_result_commits_once() {
    let (_home, store, job) = store_with_job().await;
    let run = store.begin_run(&job).await.unwrap();
    store.commit(&run, "task", &entry("first", true)).await.unwrap();
    for succeeded in [true, false] {
        assert_eq!(
            store.commit(&run, "task", &entry("second", succeeded)).await.unwrap(),
            entry("first", true)
        );
    }
}

#[tokio::test]
async fn a_new_generation_keeps_successes_retries_failures_and_fences_the_old() {
    let (_home, store, job) = store_with_job().await;
    let old = store.begin_run(&job).await.unwrap();
    store.commit(&old, "good", &entry("w", true)).await.unwrap();
    store.commit(&old, "bad", &entry("w", false)).await.unwrap();
    let new = store.begin_run(&job).await.unwrap();
    assert!(store.journal_entry(&new, "good").await.unwrap().is_some());
    assert!(store.journal_entry(&new, "bad").await.unwrap().is_none());
    assert!(matches!(
        store.commit(&old, "late", &entry("w", true)).await,
        Err(StoreError::Fenced(_))
    ));
    assert_eq!(store.commit(&new, "bad", &entry("w", true)).await.unwrap(), entry("w", true));

    assert!(store.cancel_job(&job).await.unwrap());
    assert!(matches!(
        store.commit(&new, "late", &entry("w", true)).await,
        Err(StoreError::Fenced(_))
    ));
}

#[tokio::test]
async fn a_job_runs_only_while_its_lock_is_held() {
    let (_home, store, job) = store_with_job().await;
    let lock = store.lock_job(&job).await.unwrap();
    store.begin_run(&job).await.unwrap();
    assert_eq!(store.job("abc").await.unwrap().state, JobState::Running);
    drop(lock);
    assert_eq!(store.job("abc").await.unwrap().state, JobState::Paused);
}

#[tokio::test]
async fn a_store_from_a_later_version_is_refused() {
    let (home, store, _) = store_with_job().await;
    sqlx::query("PRAGMA user_version = 99").execute(&store.pool).await.unwrap();
    assert!(matches!(Store::open(home.path()).await, Err(StoreError::TooNew(_))));
}
