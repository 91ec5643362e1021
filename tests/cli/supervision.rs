//! Actors that panic or hang are replaced, and the job finishes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::Value;

use crate::support::provider::{Provider, Reply};
use crate::support::{Run, Sandbox, assert_has, claim, items, text};

fn unbroken_report() -> String {
    let sandbox = Sandbox::new();
    sandbox.research_examples(&Provider::honest()).exits(0);
    sandbox.read("out/report.md")
}

fn attempts(sandbox: &Sandbox, role: &str, step: &str) -> u64 {
    let tasks: Value = serde_json::from_str(
        &sandbox.read(&format!("out/07_working_notes/agent_outputs/{role}.json")),
    )
    .unwrap();
    items(&tasks).iter().find(|task| task["step"] == step).unwrap()["attempts"].as_u64().unwrap()
}

#[test]
fn every_role_actor_panics_once_and_the_report_is_the_same() {
    let sandbox = Sandbox::new();
    let failpoints =
        "frame=panic,plan=panic,retrieve=panic,triangulate=panic,synthesise=panic,evaluate=panic";
    sandbox.research_examples(&Provider::honest()).env("TERCET_FAILPOINTS", failpoints).exits(0);
    assert_eq!(sandbox.read("out/report.md"), unbroken_report());
    for (role, step) in [
        ("planner", "plan"),
        ("researcher", "retrieve/1"),
        ("verifier", "triangulate/K1/inverse"),
        ("citation", "triangulate/citations/1"),
        ("editor", "synthesise/answer/draft"),
        ("critic", "synthesise/critic"),
        ("evaluator", "evaluate"),
    ] {
        assert_eq!(attempts(&sandbox, role, step), 2, "{step}");
    }
}

#[test]
fn an_actor_that_hangs_by_itself_or_on_its_model_is_replaced() {
    let has_stalled = AtomicBool::new(false);
    let model = Provider::with(move |request, honest| {
        let stalls = request.prompt().contains("subquestion: When")
            && !has_stalled.swap(true, Ordering::Relaxed);
        if stalls { Reply::Silence } else { Reply::Json(honest) }
    });
    let sandbox = Sandbox::new();
    sandbox
        .research_examples(&model)
        .env("TERCET_FAILPOINTS", "retrieve/2=hang")
        .env("TERCET_RUN__TASK_DEADLINE_SECS", "6")
        .exits(0);
    assert_eq!(sandbox.read("out/report.md"), unbroken_report());
    assert!(
        ["retrieve/1", "retrieve/2"].iter().all(|step| attempts(&sandbox, "researcher", step) > 1)
    );
}

#[test]
fn the_dispatcher_and_the_orchestrator_are_restarted() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let failpoints = "dispatcher/triangulate/K2/inverse=panic,phase/evaluate=panic";
    let outcome =
        sandbox.research_examples(&model).arg("-v").env("TERCET_FAILPOINTS", failpoints).exits(0);
    assert_has(&outcome.stderr, "restarting the Dispatcher");
    assert_has(&outcome.stderr, "restarting the orchestrator");
    assert_eq!(sandbox.read("out/report.md"), unbroken_report());
    assert_eq!(model.requests().iter().filter(|request| request.step() == "plan").count(), 1);
}

#[test]
fn endless_crashes_end_the_job_and_lose_nothing() {
    for failpoint in ["dispatcher/evaluate=panic-always", "phase/evaluate=panic-always"] {
        let (sandbox, model) = (Sandbox::new(), Provider::honest());
        assert_has(
            &sandbox.research_examples(&model).env("TERCET_FAILPOINTS", failpoint).exits(1).stderr,
            "tercet resume",
        );
        let before = model.requests().len();
        sandbox.tercet(&["resume", text(&sandbox.job()["id"])]).exits(0);
        assert_eq!(model.requests().len(), before + 1, "only the evaluation was left");
    }
}

#[test]
fn a_task_that_keeps_failing_becomes_a_limitation_that_resume_retries() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let failpoints = "retrieve/2=panic-always,triangulate/K1/inverse=panic-always";
    let outcome = sandbox.research_examples(&model).env("TERCET_FAILPOINTS", failpoints).exits(3);
    assert_has(&outcome.stdout, "“What did it cost?” could not be researched");
    let report = sandbox.report();
    assert_eq!(
        [&report["state"], &claim(&report, "opened on")["paths"][1]["vote"]],
        ["partial", "neutral"]
    );

    // Killed with the better result stored, but the partial dossier still in its place.
    drop(sandbox.tercet(&["resume", text(&sandbox.job()["id"])]).hangs_at("publish"));
    sandbox.tercet(&["resume", text(&sandbox.job()["id"])]).exits(0);
    assert_eq!(sandbox.read("out/report.md"), unbroken_report());
    assert_has(&sandbox.read("out.old-1/report.md"), "partial");
}

#[test]
fn researchers_run_side_by_side() {
    // Each first attempt is held for ever, so the third can be asked only while two are waiting.
    let asked = AtomicUsize::new(0);
    let model = Provider::with(move |request, honest| match request.step() {
        "extract" if asked.fetch_add(1, Ordering::Relaxed) < 2 => Reply::Silence,
        "extract" => Reply::Error(401, "enough".into()),
        _ => Reply::Json(honest),
    });
    Sandbox::new().research_examples(&model).env("TERCET_RUN__TASK_DEADLINE_SECS", "60").exits(1);
    let prompts: std::collections::BTreeSet<String> = model
        .requests()
        .iter()
        .filter(|request| request.step() == "extract")
        .map(|request| request.prompt().to_owned())
        .collect();
    assert_eq!(prompts.len(), 3);
}
