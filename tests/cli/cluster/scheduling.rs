//! Who goes first, and the limits that hold for all workers together.

use std::time::{Duration, Instant};

use super::*;
use crate::support::cluster::{detach, tasks};
use crate::support::process::eventually;
use crate::support::{EXAMPLES, QUESTION, Run, assert_has, items, text};

fn one_slot(sandbox: &Sandbox, coordinator: &Coordinator) -> Process {
    joined(sandbox.worker("narrow", &[&coordinator.door]).args(["--slots", "1"]))
}

/// The position of each request that evaluates a report on `words`, among all such requests.
fn finishing_places(model: &Provider, words: &str) -> Vec<usize> {
    let last_steps = model.requests().into_iter().filter(|request| request.step() == "evaluate");
    let places = last_steps.enumerate().filter(|(_, request)| request.prompt().contains(words));
    places.map(|(place, _)| place).collect()
}

#[test]
fn a_quick_job_does_not_wait_behind_a_batch() {
    let model = Provider::honest();
    let (sandbox, coordinator) = cluster(&model);
    let rows: Vec<_> = (1..=8).map(|id| format!("{id},\"{QUESTION}\"")).collect();
    sandbox.write("night.csv", format!("id,question\n{}", rows.join("\n")));
    let batch = ["research", "--questions", "night.csv", "--docs", EXAMPLES];
    coordinator.client(&sandbox, &batch).arg("--detach").exits(0);
    let quick = detach(&mut coordinator.research(&sandbox, QUICK, "out"));
    coordinator
        .shows(&sandbox, |status| status["tasks_queued"] == 5 && status["jobs"]["queued"] == 4);

    let _worker = one_slot(&sandbox, &coordinator);
    coordinator.client(&sandbox, &["resume", &quick]).exits(0);
    assert_eq!(finishing_places(&model, QUICK), [0]);

    assert_has(&coordinator.client(&sandbox, &batch).exits(0).stdout, "8 of 8 questions answered");
    sandbox.tercet(&["audit", "RESEARCH/night/8"]).exits(0);
}

#[test]
fn a_batch_is_cancelled_by_its_folder_and_resumed_by_running_it_again() {
    let model = Provider::honest();
    let (sandbox, coordinator) = cluster(&model);
    sandbox.write("night.txt", format!("{QUICK}\n{QUESTION}"));
    let batch = ["research", "--questions", "night.txt", "--docs", EXAMPLES];
    let mut client = Process::start(&mut coordinator.client(&sandbox, &batch));
    client.says("no worker is connected");
    client.signal("INT");
    assert_has(&client.exits(130), "tercet cancel RESEARCH/night --server");
    let cancelled = coordinator.client(&sandbox, &["cancel", "RESEARCH/night"]).exits(0);
    assert_has(&cancelled.stdout, "Cancelled 2 jobs");

    let _worker = coordinator.hire(&sandbox, "a");
    assert_has(&coordinator.client(&sandbox, &batch).exits(0).stdout, "2 of 2 questions answered");
}

#[test]
fn a_higher_priority_goes_first() {
    let model = Provider::honest();
    let (sandbox, coordinator) = cluster(&model);
    for (question, priority) in [("Low?", "low"), ("Normal?", "normal"), ("High?", "high")] {
        detach(coordinator.research(&sandbox, question, priority).args(["--priority", priority]));
    }
    coordinator.shows(&sandbox, |status| status["tasks_queued"] == 3);
    let _worker = one_slot(&sandbox, &coordinator);
    let framed = eventually("three frames", || {
        let frames = model.requests().into_iter().filter(|request| request.step() == "frame");
        Some(frames.collect::<Vec<_>>()).filter(|frames| frames.len() == 3)
    });
    for (request, question) in framed.iter().zip(["High?", "Normal?", "Low?"]) {
        assert_has(request.prompt(), question);
    }
}

#[test]
fn a_full_queue_refuses_new_work_until_there_is_room() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let mut serve = sandbox.serve(&new_store(&sandbox), &model);
    let coordinator = Coordinator::start(serve.env("TERCET_SERVER__MAX_QUEUED", "1"));
    let first = detach(&mut coordinator.research(&sandbox, QUICK, "first"));
    let refused = coordinator.research(&sandbox, QUICK, "second").exits(1);
    assert_has(&refused.stderr, "the queue is full");
    coordinator.client(&sandbox, &["cancel", &first]).exits(0);
    detach(&mut coordinator.research(&sandbox, QUICK, "second"));
    assert_eq!(items(&coordinator.json(&sandbox, &["jobs"])).len(), 2);
}

#[test]
fn a_rate_limit_holds_for_all_workers_together() {
    let (sandbox, model, began) = (Sandbox::new(), Provider::honest(), Instant::now());
    let mut research = sandbox.research_examples(&model);
    research.args(["--workers", "3"]).env("TERCET_MODEL__REQUESTS_PER_MINUTE", "400").exits(0);
    // A floor, which no slow machine can break.
    let gaps = model.requests().len() as u32 - 1;
    assert!(began.elapsed() >= Duration::from_millis(150) * gaps);
}

#[test]
fn a_cap_holds_across_workers_and_a_higher_one_completes_the_job() {
    for (flag, low, high) in [("--max-tokens", "20000", "900000"), ("--max-cost", "0.02", "0.9")] {
        let (sandbox, model) = (Sandbox::new(), Provider::honest());
        let mut research = sandbox.research_examples(&model);
        // A dollar a million, so the two caps are the same.
        research.env("TERCET_MODEL__INPUT_PRICE", "1").env("TERCET_MODEL__OUTPUT_PRICE", "1");
        research.args(["--workers", "3", flag, low]).exits(3);

        assert!((5000..=20_000).contains(&model.tokens()), "{}", model.tokens());
        assert_eq!(sandbox.report()["state"], "partial");
        assert_has(&sandbox.read("out/report.md"), "This report is partial: the job's cap of");
        sandbox.tercet(&["resume", text(&sandbox.job()["id"]), flag, high]).exits(0);
        assert_whole(&sandbox);
    }
}

#[test]
fn a_cap_on_time_ends_a_job_whose_model_never_answers() {
    let (model, _hold) = Provider::holding("frame");
    let sandbox = Sandbox::new();
    let outcome = sandbox.research_examples(&model).args(["--max-time", "2s"]).exits(3);
    assert_has(&outcome.stdout, "the job's cap of 2 s");
    assert!(tasks(&sandbox, "out").iter().all(|task| task["capped"] == true));
}

#[test]
fn a_cap_on_money_needs_prices() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let outcome = sandbox.research_examples(&model).args(["--max-cost", "$2"]).exits(2);
    assert_has(&outcome.stderr, "model.input_price");
    assert!(model.requests().is_empty());
}
