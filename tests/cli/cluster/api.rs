//! The HTTP API, as a program sees it, and the commands that use it.

use serde_json::{Value, json};

use super::*;
use crate::support::cluster::detach;
use crate::support::process::eventually;
use crate::support::server::{closed_port, http};
use crate::support::{QUESTION, Run, assert_has, items, text};

#[test]
fn a_detached_job_can_be_watched_cancelled_resumed_exported_and_pruned() {
    let (model, hold) = Provider::holding("direct");
    let sandbox = Sandbox::new();
    let store = new_store(&sandbox);
    let coordinator = Coordinator::start(&mut sandbox.serve(&store, &model));
    let _worker = coordinator.hire(&sandbox, "a");
    let job = detach(&mut coordinator.research(&sandbox, QUESTION, "out"));
    let run = |arguments: &[&str], code| coordinator.client(&sandbox, arguments).exits(code);
    hold.reached();
    assert_eq!(coordinator.json(&sandbox, &["status", &job[..5]])["state"], "running");
    assert_has(&run(&["export", &job, "--out", "copy"], 2).stderr, "no dossier yet");
    assert_has(&run(&["cancel", &job], 0).stdout, "Cancelled");
    coordinator.shows(&sandbox, |status| status["workers"][0]["running"] == 0);
    assert_has(&sandbox.tercet(&["resume", &job, "--store", &store]).exits(2).stderr, "--server");

    hold.release();
    run(&["resume", &job], 0);
    assert_whole(&sandbox);
    run(&["export", &job, "--out", "copy"], 0);
    assert_eq!(sandbox.read("copy/manifest.json"), sandbox.read("out/manifest.json"));
    assert_eq!(sandbox.json(&["prune", "--older-than", "1d", "--store", &store])["jobs"], 0);
    assert_eq!(sandbox.json(&["prune", "--older-than", "0s", "--store", &store])["jobs"], 1);
    assert_has(&run(&["status", &job], 2).stderr, "there is no job");
}

#[test]
fn a_request_is_checked_and_can_be_repeated_safely() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let (search, _held) = closed_port();
    let mut serve = sandbox.serve(&new_store(&sandbox), &model);
    let coordinator = Coordinator::start(serve.args(["--search", &format!("searxng={search}")]));
    let submit = |key: &str, body: Value| {
        let (status, reply) = http(|client| {
            let request = client.post(format!("{}/v1/jobs", coordinator.api));
            request.header("idempotency-key", key).json(&body)
        });
        (status, serde_json::from_str::<Value>(&reply).unwrap())
    };
    let (created, job) = submit("one", json!({ "question": QUICK }));
    let (repeated, same) = submit("one", json!({ "question": QUICK }));
    assert_eq!((created, repeated, &job["id"]), (201, 200, &same["id"]));
    assert_eq!(submit("one", json!({ "question": "Another?" })).0, 409);
    for (body, cause) in [
        (json!({ "question": " " }), "empty"),
        (json!({ "question": QUICK, "model_url": search }), "unknown field"),
        (json!({ "question": QUICK, "documents": "../notes" }), "Upload it"),
        (json!({ "question": QUICK, "caps": { "tokens": 0 } }), "more than zero"),
        (json!({ "question": QUICK, "web": false }), "nothing to research in"),
    ] {
        let (status, reply) = submit("two", body);
        assert_eq!(status, 422);
        assert_has(text(&reply["error"]["message"]), cause);
    }
    assert_eq!(items(&coordinator.json(&sandbox, &["jobs"])).len(), 1);

    let mut other_model = coordinator.research(&sandbox, QUICK, "out");
    assert_has(&other_model.args(["--model", "local"]).exits(2).stderr, "openai:scripted");
    assert_has(&sandbox.tercet(&["jobs", "--server", &search]).exits(1).stderr, "cannot reach");
}

#[test]
fn without_a_token_a_web_page_cannot_call() {
    let (_sandbox, coordinator) = cluster(&Provider::honest());
    let jobs = format!("{}/v1/jobs", coordinator.api);
    assert_eq!(http(|client| client.get(&jobs)).0, 200);
    for (name, value) in [("origin", "https://pages.example"), ("host", "rebound.example")] {
        assert_eq!(http(|client| client.get(&jobs).header(name, value)).0, 403);
    }
}

#[test]
fn with_a_token_only_the_probes_are_open() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let token = [("TERCET_SERVER__TOKEN", "007")];
    let coordinator = Coordinator::start(sandbox.serve(&new_store(&sandbox), &model).envs(token));
    for (route, status) in [("healthz", 200), ("readyz", 200), ("metrics", 401), ("v1/jobs", 401)] {
        let url = format!("{}/{route}", coordinator.api);
        assert_eq!(http(|client| client.get(&url).bearer_auth("7")).0, status, "{route}");
        assert_eq!(http(|client| client.get(&url).bearer_auth("007")).0, 200, "{route}");
    }
    assert_has(&coordinator.client(&sandbox, &["jobs"]).exits(2).stderr, "TERCET_SERVER__TOKEN");
    coordinator.client(&sandbox, &["jobs"]).envs(token).exits(0);
}

#[test]
fn status_metrics_and_probes_show_the_load() {
    let (model, hold) = Provider::holding("frame");
    let (sandbox, coordinator) = cluster(&model);
    let mut worker = sandbox.worker("busy", &[&coordinator.door]);
    let worker = joined(worker.args(["--slots", "1", "--listen", "127.0.0.1:0"]));
    for out in ["first", "second"] {
        detach(&mut coordinator.research(&sandbox, QUICK, out));
    }
    hold.reached();
    coordinator
        .shows(&sandbox, |status| status["tasks_queued"] == 1 && status["jobs"]["running"] == 2);

    let status = coordinator.client(&sandbox, &["cluster", "status"]).exits(0).stdout;
    assert_has(&status, "1 running in 1 slot, 1 queued");
    let metrics = http(|client| client.get(format!("{}/metrics", coordinator.api))).1;
    for line in ["tercet_workers 1", "tercet_tasks_queued 1", "tercet_jobs{state=\"running\"} 2"] {
        assert_has(&metrics, line);
    }
    let ready = || http(|client| client.get(worker.says("probes are at ") + "/readyz")).0;
    assert_eq!(ready(), 200);
    drop(coordinator);
    eventually("the worker to be unready", || (ready() == 503).then_some(()));
}
