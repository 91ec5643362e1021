//! A job finishes whatever happens to the processes that run it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::*;
use crate::support::cluster::{detach, tasks};
use crate::support::link::Link;
use crate::support::process::eventually;
use crate::support::provider::Reply;
use crate::support::{QUESTION, Run, assert_has, items, text};

fn untroubled_calls() -> usize {
    let model = Provider::honest();
    Sandbox::new().research_examples(&model).exits(0);
    model.requests().len()
}

fn worker_of(sandbox: &Sandbox, step: &str) -> String {
    let tasks = tasks(sandbox, "out");
    text(&tasks.iter().find(|task| task["step"] == step).unwrap()["worker"]).to_owned()
}

#[test]
fn a_worker_is_killed() {
    let (model, hold) = Provider::holding("extract");
    let (sandbox, coordinator) = cluster(&model);
    let doomed = coordinator.hire(&sandbox, "doomed");
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    hold.reached();
    let _heir = coordinator.hire(&sandbox, "heir");
    drop(doomed);
    hold.release();

    client.exits(0);
    assert_whole(&sandbox);
    assert_eq!(["plan", "retrieve/1"].map(|step| worker_of(&sandbox, step)), ["doomed", "heir"]);
    coordinator.shows(&sandbox, |status| status["workers_lost"] == 1);
}

#[test]
fn a_frozen_worker_wakes_with_a_stale_result() {
    let (model, hold) = Provider::holding("extract");
    let (sandbox, coordinator) = cluster(&model);
    let mut sleeper = sandbox.worker("sleeper", &[&coordinator.door]);
    let sleeper = joined(sleeper.env("TERCET_FAILPOINTS", "done/frame=freeze"));
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    sleeper.says("failpoint done/frame");
    let _other = coordinator.hire(&sandbox, "other");
    hold.reached();
    coordinator.process.says("it was silent");

    sleeper.signal("CONT");
    coordinator.shows(&sandbox, |status| status["stale_results"] == 1);
    hold.release();
    client.exits(0);
    assert_whole(&sandbox);
    assert_eq!(worker_of(&sandbox, "frame"), "other");
}

#[test]
fn the_coordinator_is_killed_and_started_again() {
    let (model, hold) = Provider::holding("extract");
    let sandbox = Sandbox::new();
    let mut serve = sandbox.serve(&new_store(&sandbox), &model);
    let first = Coordinator::start(&mut serve);
    let _worker = first.hire(&sandbox, "steady");
    let mut client = Process::start(&mut first.research(&sandbox, QUESTION, "out"));
    hold.reached();
    let Coordinator { process, api, door } = first;
    drop(process);
    client.says("no coordinator answers");
    hold.release();

    serve.args(["--listen", api.trim_start_matches("http://"), "--cluster-listen", &door]);
    let _second = Coordinator::start(&mut serve);
    client.exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_standby_takes_over_from_a_frozen_leader_with_the_tasks_in_hand() {
    let (model, hold) = Provider::holding("frame");
    let sandbox = Sandbox::new();
    let store = new_store(&sandbox);
    let leader = Coordinator::start(&mut sandbox.serve(&store, &model));
    leader.process.says("leading");
    let standby = Coordinator::start(&mut sandbox.serve(&store, &model));
    standby.process.says("standing by");
    let _worker = joined(&mut sandbox.worker("steady", &[&leader.door, &standby.door]));
    let job = detach(&mut standby.research(&sandbox, QUESTION, "out"));
    hold.reached();
    leader.process.signal("STOP");
    // A frozen process can hold SQLite's lock, which PostgreSQL would not let it do.
    if store.starts_with("sqlite") {
        leader.process.signal("KILL");
    }
    hold.release();

    leader.client(&sandbox, &["resume", &job, "--server", &standby.api]).exits(0);
    assert_whole(&sandbox);
    standby.shows(&sandbox, |status| status["epoch"] == 2);
    assert!(model.requests().len() <= untroubled_calls() + 1);
    if !store.starts_with("sqlite") {
        leader.process.signal("CONT");
        leader.process.says("lost the lead");
    }
}

#[test]
fn the_link_is_cut_and_heals_and_no_call_is_repeated() {
    let (model, hold) = Provider::holding("extract");
    let (sandbox, coordinator) = cluster(&model);
    let link = Link::to(&coordinator.door);
    let worker = joined(&mut sandbox.worker("remote", &[&link.address]));
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    hold.reached();
    link.set_cut(true);
    hold.release();
    coordinator.process.says("lost worker remote");
    worker.says("it was silent");
    link.set_cut(false);

    client.exits(0);
    assert_whole(&sandbox);
    assert_eq!(model.requests().len(), untroubled_calls());
    let status = coordinator.shows(&sandbox, |status| status["tasks_adopted"] != 0);
    assert!(status["workers"][0]["restarts"].as_u64().unwrap() > 0);
}

#[test]
fn every_worker_is_gone_for_a_while() {
    let (model, hold) = Provider::holding("direct");
    let (sandbox, coordinator) = cluster(&model);
    let workers = ["a", "b"].map(|name| coordinator.hire(&sandbox, name));
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    hold.reached();
    drop(workers);
    hold.release();
    client.says("Waiting: no worker is connected");

    let _late = coordinator.hire(&sandbox, "late");
    client.exits(0);
    assert_whole(&sandbox);
}

#[test]
fn the_provider_is_down_for_a_while() {
    let is_down = Arc::new(AtomicBool::new(true));
    let outage = is_down.clone();
    let model = Provider::with(move |request, honest| {
        if request.step() == "direct" && outage.load(Ordering::Relaxed) {
            return Reply::Error(503, json!({ "message": "overloaded" }));
        }
        Reply::Json(honest)
    });
    let (sandbox, coordinator) = cluster(&model);
    let _worker = coordinator.hire(&sandbox, "a");
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    client.says("Waiting: the model's provider is busy or down");
    is_down.store(false, Ordering::Relaxed);

    client.exits(0);
    assert_whole(&sandbox);
    assert!(tasks(&sandbox, "out").iter().all(|task| task["attempts"] == 1));
}

#[test]
fn a_task_that_kills_every_worker_fails_alone() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let poison = "triangulate/K1/inverse";
    let mut research = sandbox.research_examples(&model);
    research.args(["--workers", "2"]).env("TERCET_FAILPOINTS", format!("{poison}=abort"));
    let outcome = research.exits(0);

    assert_eq!(outcome.stderr.matches("failpoint").count(), 4, "{}", outcome.stderr);
    let mut failed = tasks(&sandbox, "out");
    failed.retain(|task| !task["failure"].is_null());
    assert_eq!(failed.iter().map(|task| text(&task["step"])).collect::<Vec<_>>(), [poison]);
    assert_eq!(claim(&sandbox.report(), "£48 million")["verdict"], "disputed");
    assert_has(&sandbox.read("out/report.md"), "4 workers in turn died while they ran it");
}

#[test]
fn a_draining_worker_finishes_what_it_holds_and_takes_no_more() {
    let (model, hold) = Provider::holding("frame");
    let (sandbox, coordinator) = cluster(&model);
    let mut leaving = coordinator.hire(&sandbox, "leaving");
    let mut client = Process::start(&mut coordinator.research(&sandbox, QUESTION, "out"));
    hold.reached();
    leaving.signal("TERM");
    coordinator.process.says("worker leaving is draining");
    hold.release();
    leaving.exits(0);

    let _staying = coordinator.hire(&sandbox, "staying");
    client.exits(0);
    assert_eq!(["frame", "plan"].map(|step| worker_of(&sandbox, step)), ["leaving", "staying"]);
    assert_eq!(model.requests().len(), untroubled_calls());
}

#[test]
fn a_worker_with_a_bad_key_is_passed_over_and_with_no_other_the_job_pauses() {
    let model = Provider::with(|request, honest| match request.key.as_deref() {
        Some("Bearer good") => Reply::Json(honest),
        _ => Reply::Error(401, json!({ "message": "bad key" })),
    });
    let (sandbox, coordinator) = cluster(&model);
    let _keyless = coordinator.hire(&sandbox, "keyless");
    let paused = coordinator.research(&sandbox, QUESTION, "out").exits(1);
    assert_has(&paused.stderr, "refused the key");

    let _keyed =
        joined(sandbox.worker("keyed", &[&coordinator.door]).env("OPENAI_API_KEY", "good"));
    coordinator.shows(&sandbox, |status| items(&status["workers"]).len() == 2);
    let job = eventually("the job", || coordinator.json(&sandbox, &["jobs"]).get(0).cloned());
    coordinator.client(&sandbox, &["resume", text(&job["id"])]).exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_worker_that_cannot_reach_the_model_does_not_hold_the_job_up() {
    let model = Provider::with(|request, honest| match request.key {
        Some(_) => Reply::Error(503, json!({ "message": "no route" })),
        None => Reply::Json(honest),
    });
    let (sandbox, coordinator) = cluster(&model);
    let _walled = joined(sandbox.worker("walled", &[&coordinator.door]).env("OPENAI_API_KEY", "x"));
    let _free = coordinator.hire(&sandbox, "free");
    coordinator.research(&sandbox, QUESTION, "out").exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_restart_mends_the_models_address_and_settles_calls_in_flight() {
    let ((first_model, hold), second_model) = (Provider::holding("extract"), Provider::honest());
    let sandbox = Sandbox::new();
    let store = new_store(&sandbox);
    let mut first = Coordinator::start(&mut sandbox.serve(&store, &first_model));
    let worker = first.hire(&sandbox, "steady");
    let job = detach(first.research(&sandbox, QUESTION, "out").args(["--max-tokens", "900000"]));
    let extractions =
        || first_model.requests().iter().filter(|call| call.step() == "extract").count();
    eventually("every researcher's call", || (extractions() == 3).then_some(()));
    first.process.signal("TERM");
    first.process.exits(0);
    worker.says("lost ");
    hold.release();

    let mut serve = sandbox.serve(&store, &second_model);
    let second = Coordinator::start(serve.args(["--cluster-listen", &first.door]));
    second.client(&sandbox, &["resume", &job]).exits(0);
    assert_whole(&sandbox);
    assert!(second_model.requests().iter().any(|request| request.step() == "evaluate"));
    let billed = first_model.tokens() + second_model.tokens();
    let is_settled = || second.json(&sandbox, &["status", &job])["charged"]["tokens"] == billed;
    eventually("the charge to equal the bill", || is_settled().then_some(()));
}
