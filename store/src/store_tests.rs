//! These run on SQLite, or on the PostgreSQL server that `TERCET_TEST_POSTGRES` names.

use std::time::Duration;

use sqlx::Connection;
use tercet_proto::*;

use super::*;

const LONG: Duration = Duration::from_hours(1);
const CREATED: &str = "2031-01-01T00:00:00Z";

struct Fixture {
    home: tempfile::TempDir,
    url: Option<String>,
}

impl Fixture {
    async fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut url = std::env::var("TERCET_TEST_POSTGRES").ok();
        if let Some(url) = &mut url {
            let name = format!("test_{}", Digest::of(home.path().to_str().unwrap()).short());
            sqlx::any::install_default_drivers();
            let mut server = sqlx::AnyConnection::connect(url).await.unwrap();
            let create = AssertSqlSafe(format!("CREATE DATABASE {name}"));
            sqlx::raw_sql(create).execute(&mut server).await.unwrap();
            *url = format!("{}/{name}", url.rsplit_once('/').unwrap().0);
        }
        Self { home, url }
    }

    async fn open(&self) -> Result<Store, StoreError> {
        Store::open(self.home.path(), self.url.as_deref()).await
    }
}

fn spec(id: &str, out: Option<&str>) -> JobSpec {
    let names = LocalModels { ranker: "r".into(), judge: "j".into(), reader: "q".into() };
    let fetch =
        FetchPolicy { allow_private_hosts: false, timeout_secs: 1, max_bytes: 1, cache_hours: 1 };
    let (date, model) = ("2031-01-01".into(), ModelChoice::Local(names));
    JobSpec {
        id: JobId(id.into()),
        kind: JobKind::Research,
        question: "Why?".into(),
        depth: None,
        unread: Vec::new(),
        out: out.map(str::to_owned),
        setup: Setup { date, model, corpus: None, search: Vec::new(), fetch },
        priority: Priority::Normal,
        batch: None,
        caps: Caps::default(),
        trace: None,
    }
}

async fn store_with(job: &JobSpec) -> (Fixture, Store) {
    let fixture = Fixture::new().await;
    let store = fixture.open().await.unwrap();
    assert!(store.create_job(job, CREATED).await.unwrap());
    (fixture, store)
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
        capped: false,
    };
    let output = succeeded.then(|| Output::Write(Vec::new()));
    JournalEntry { record, trail: Trail::default(), output }
}

fn is_fenced<T>(outcome: &Result<T, StoreError>) -> bool {
    matches!(outcome, Err(StoreError::Fenced(_)))
}

#[tokio::test]
async fn a_result_commits_once_even_in_a_race() {
    let job = spec("abc123", Some("out"));
    let (_fixture, store) = store_with(&job).await;
    let run = store.begin_run(&job.id, None).await.unwrap();
    let commit = |worker, succeeded| store.commit(&run, "task", entry(worker, succeeded));
    let (first, second) = tokio::try_join!(commit("a", true), commit("b", true)).unwrap();
    assert_eq!(first, second);
    assert_eq!(commit("c", false).await.unwrap(), first);
    assert_eq!(store.journal(&job.id).await.unwrap(), [first.record]);
}

#[tokio::test]
async fn a_new_generation_keeps_successes_retries_failures_and_fences_the_old() {
    let job = spec("abc123", Some("out"));
    let (_fixture, store) = store_with(&job).await;
    let old = store.begin_run(&job.id, None).await.unwrap();
    store.commit(&old, "good", entry("w", true)).await.unwrap();
    store.commit(&old, "bad", entry("w", false)).await.unwrap();
    assert!(store.requeue_job(&job).await.unwrap());
    let new = store.begin_run(&job.id, None).await.unwrap();
    assert!(store.journal_entry(&new, "good").await.unwrap().is_some());
    assert!(store.journal_entry(&new, "bad").await.unwrap().is_none());
    assert!(is_fenced(&store.commit(&old, "late", entry("w", true)).await));
    assert_eq!(store.commit(&new, "bad", entry("w", true)).await.unwrap(), entry("w", true));

    assert!(store.cancel_job(&job.id).await.unwrap());
    assert!(is_fenced(&store.commit(&new, "late", entry("w", true)).await));
}

#[tokio::test]
async fn a_job_of_one_process_runs_only_while_its_lock_is_held() {
    let job = spec("abc123", Some("out"));
    let (_fixture, store) = store_with(&job).await;
    let lock = store.lock_job(&job.id).await.unwrap();
    store.begin_run(&job.id, None).await.unwrap();
    assert_eq!(store.job("abc").await.unwrap().state, JobState::Running);
    drop(lock);
    assert_eq!(store.job("abc").await.unwrap().state, JobState::Paused);
    assert!(matches!(store.job("ab\0").await, Err(StoreError::NoJob(_))));
}

#[tokio::test]
async fn one_coordinator_holds_the_lease_until_it_runs_out_or_resigns() {
    let (_fixture, store) = store_with(&spec("abc123", None)).await;
    let (a, b) =
        tokio::try_join!(store.take_lease("a", LONG), store.take_lease("b", LONG)).unwrap();
    let lease = a.xor(b).unwrap();
    let status = ClusterStatus { tasks_queued: 7, ..ClusterStatus::default() };
    assert!(store.renew_lease(&lease, &status).await.unwrap());
    assert_eq!(store.leader().await.unwrap().unwrap().status, status);
    store.resign(&lease).await.unwrap();
    assert_eq!(store.leader().await.unwrap(), None);
    assert!(store.take_lease("c", LONG).await.unwrap().is_some());
    assert!(!store.renew_lease(&lease, &status).await.unwrap());
    store.resign(&lease).await.unwrap();
    assert_eq!(store.leader().await.unwrap().unwrap().name, "c");
}

#[tokio::test]
async fn a_deposed_leader_can_write_nothing_and_its_charges_and_failures_stand() {
    let job = spec("abc123", None);
    let (_fixture, store) = store_with(&job).await;
    let deposed = store.take_lease("a", Duration::ZERO).await.unwrap().unwrap();
    let old = store.begin_run(&job.id, Some(&deposed)).await.unwrap();
    let charge = Charge { tokens: 900, cost_usd: 0.25 };
    store.charge(&old, charge).await.unwrap();
    store.commit(&old, "poison", entry("w", false)).await.unwrap();

    let lease = store.take_lease("b", LONG).await.unwrap().unwrap();
    assert!(is_fenced(&store.commit(&old, "late", entry("w", true)).await));
    assert!(is_fenced(&store.charge(&old, Charge::default()).await));
    assert!(is_fenced(&store.report_progress(&old, &Progress::default()).await));
    assert!(is_fenced(&store.halt_run(&old, JobState::Failed, "late").await));
    assert!(is_fenced(&store.begin_run(&job.id, Some(&deposed)).await));
    assert!(is_fenced(&store.begin_run(&job.id, None).await));
    assert!(!store.requeue_job(&job).await.unwrap());

    let new = store.begin_run(&job.id, Some(&lease)).await.unwrap();
    assert_eq!(new.charged, charge);
    assert_eq!(store.journal_entry(&new, "poison").await.unwrap(), Some(entry("w", false)));
}

#[tokio::test]
async fn open_jobs_come_by_priority_and_then_by_age() {
    let (_fixture, store) = store_with(&spec("b1", None)).await;
    let later = "2031-01-02T00:00:00Z";
    for (id, priority) in [("a1", Priority::Normal), ("c1", Priority::High), ("d1", Priority::High)]
    {
        store.create_job(&JobSpec { priority, ..spec(id, None) }, later).await.unwrap();
    }
    store.create_job(&spec("e1", Some("out")), later).await.unwrap();
    assert!(!store.create_job(&spec("a1", None), later).await.unwrap());
    store.cancel_job(&JobId("d1".into())).await.unwrap();
    let open: Vec<_> = store.open_jobs().await.unwrap().into_iter().map(|job| job.id.0).collect();
    assert_eq!(open, ["c1", "b1", "a1"]);
    assert_eq!(store.job_counts().await.unwrap()[&JobState::Queued], 3);
}

#[tokio::test]
async fn any_text_and_any_key_come_back_whole() {
    let (_fixture, store) = store_with(&spec("abc123", None)).await;
    let mut texts: Vec<String> = (0..450).map(|number| number.to_string()).collect();
    texts.extend(["", "7", "a\0b '; DROP TABLE jobs; -- 🌊"].map(String::from));
    store.put_snapshots(&texts.iter().map(String::as_str).collect::<Vec<_>>()).await.unwrap();
    for text in &texts {
        assert_eq!(store.snapshot(&Digest::of(text)).await.unwrap(), *text);
    }
    let asked: Vec<_> = texts.iter().map(Digest::of).chain([Digest::of("absent")]).collect();
    assert_eq!(store.missing_snapshots(&asked).await.unwrap(), [Digest::of("absent")]);

    let key = texts.concat().repeat(20);
    store.cache(&key, &texts).await.unwrap();
    assert_eq!(store.cached(&key, Duration::MAX).await.unwrap(), Some(texts));
    assert_eq!(store.cached::<Vec<String>>(&key, Duration::ZERO).await.unwrap(), None);
}

#[tokio::test]
async fn pruning_deletes_ended_jobs_and_keeps_what_the_others_need() {
    let listing = format!("[{{\"snapshot\":\"{}\"}}]", Digest::of("listed"));
    let mut kept = spec("aaa", None);
    kept.setup.corpus = Some(Corpus { listing: Digest::of(&listing), documents: 1 });
    let (_fixture, store) = store_with(&kept).await;
    let ended = spec("bbb", None);
    store.create_job(&ended, CREATED).await.unwrap();
    store.put_snapshots(&[&listing, "listed", "cited", "unused"]).await.unwrap();
    let lease = store.take_lease("a", LONG).await.unwrap();
    for (job, text) in [(&kept, "cited"), (&ended, "unused")] {
        let run = store.begin_run(&job.id, lease.as_ref()).await.unwrap();
        store.commit(&run, "task", entry(Digest::of(text).as_str(), true)).await.unwrap();
    }
    store.cancel_job(&ended.id).await.unwrap();

    assert_eq!(store.prune(LONG).await.unwrap(), Pruned::default());
    assert_eq!(store.prune(Duration::ZERO).await.unwrap(), Pruned { jobs: 1, snapshots: 0 });
    assert_eq!(store.journal(&ended.id).await.unwrap(), []);
    store.prune_sparing(Duration::ZERO, Duration::ZERO).await.unwrap();
    let all = [listing.as_str(), "listed", "cited", "unused"].map(Digest::of);
    assert_eq!(store.missing_snapshots(&all).await.unwrap(), [Digest::of("unused")]);
}

#[tokio::test]
async fn processes_that_start_together_make_the_schema_once() {
    let fixture = Fixture::new().await;
    let (store, ..) = tokio::try_join!(fixture.open(), fixture.open(), fixture.open()).unwrap();
    assert!(store.take_lease("a", LONG).await.unwrap().is_some());
}

#[tokio::test]
async fn a_store_from_a_later_version_is_refused() {
    let (fixture, store) = store_with(&spec("abc123", None)).await;
    sqlx::query("INSERT INTO migrations VALUES (99)").execute(&store.pool).await.unwrap();
    assert!(matches!(fixture.open().await, Err(StoreError::TooNew(_))));
}
