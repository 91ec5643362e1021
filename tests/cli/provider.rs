//! Providers that are untidy, picky, down or unpaid.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::provider::{Provider, Reply};
use crate::support::{Run, Sandbox, assert_has, claim, files, text};

#[test]
fn untidy_replies_are_recovered_or_asked_for_once_more() {
    let model = Provider::with(|request, honest| match request.step() {
        "plan" if !request.is_repair() => {
            Reply::Json(json!({ "perspectives": [], "subquestions": [] }))
        }
        "extract" if !request.is_repair() => Reply::Text("Certainly! Here are my thoughts.".into()),
        _ => Reply::Text(format!("<think>Hmm {{}}</think>\n```json\n{honest:#}\n```")),
    });
    let sandbox = Sandbox::new();
    sandbox.research_examples(&model).exits(0);
    assert_eq!(claim(&sandbox.report(), "£48")["verdict"], "disputed");
    assert_has(&sandbox.read("out/09_qa/reflection_log.md"), "Nothing.");
}

#[test]
fn a_model_that_only_babbles_gives_no_answer_rather_than_nothing_found() {
    let sandbox = Sandbox::new();
    let stdout = sandbox
        .research_examples(&Provider::with(|_, _| Reply::Text("la la".into())))
        .exits(3)
        .stdout;
    assert!(stdout.starts_with("No answer: the research could not be completed"), "{stdout}");
    assert_eq!(sandbox.report()["state"], "partial");
}

#[test]
fn a_server_without_schemas_and_with_a_small_context_still_serves() {
    let model = Provider::with(|request, honest| {
        if request.body["response_format"]["type"] == "json_schema" {
            Reply::Error(400, json!({ "message": "This response_format type is unavailable" }))
        } else if request.blocks("passage").len() > 12 {
            Reply::Error(400, json!({ "message": "too long", "code": "context_length_exceeded" }))
        } else {
            Reply::Json(honest)
        }
    });
    let sandbox = Sandbox::new();
    sandbox.research_examples(&model).exits(0);
    assert_eq!(claim(&sandbox.report(), "opened on")["verdict"], "supported");
}

#[test]
fn an_outage_uses_no_attempts() {
    let refusals = AtomicUsize::new(0);
    let model = Provider::with(move |request, honest| {
        let is_down = request.step() == "plan" && refusals.fetch_add(1, Ordering::Relaxed) < 10;
        if is_down { Reply::Error(503, "overloaded".into()) } else { Reply::Json(honest) }
    });
    let sandbox = Sandbox::new();
    assert_has(
        &sandbox.research_examples(&model).exits(0).stderr,
        "Waiting: the model's provider is busy or down",
    );
    assert_has(&sandbox.read("out/09_qa/reflection_log.md"), "Nothing.");
}

#[test]
fn an_empty_account_or_a_long_outage_pauses_the_job_and_the_key_is_never_stored() {
    const KEY: &str = "sk-test-0123456789";
    for (status, error, cause, calls) in [
        (429, json!({ "type": "insufficient_quota", "message": "no credit" }), "out of credit", 1),
        (401, json!({ "message": format!("Incorrect key {KEY}") }), "refused the key", 1),
        (200, json!({ "code": 502, "message": "upstream is down" }), "busy or down", 3),
    ] {
        let model = Provider::with(move |request, honest| {
            if request.step() == "evaluate" {
                Reply::Error(status, error.clone())
            } else {
                Reply::Json(honest)
            }
        });
        let sandbox = Sandbox::new();
        let mut command = sandbox.research_examples(&model);
        let outcome = command
            .env("OPENAI_API_KEY", KEY)
            .env("TERCET_RUN__OUTAGE_PATIENCE_SECS", "0")
            .exits(1);
        assert_has(&outcome.stderr, cause);
        assert_eq!(
            model.requests().iter().filter(|request| request.step() == "evaluate").count(),
            calls
        );
        assert_eq!(model.requests()[0].key, Some(format!("Bearer {KEY}")));
        let job = sandbox.job();
        assert_eq!(job["state"], "paused");

        let mended = Provider::honest();
        sandbox
            .tercet(&["resume", text(&job["id"]), "--model-url", &mended.url])
            .env("OPENAI_API_KEY", KEY)
            .exits(0);
        let stored = files(&sandbox.path(""))
            .into_iter()
            .map(|file| std::fs::read(sandbox.path("").join(file)).unwrap());
        assert!(
            stored
                .chain([outcome.stderr.into_bytes()])
                .all(|bytes| !String::from_utf8_lossy(&bytes).contains(KEY))
        );
    }
}

#[test]
fn spend_is_priced_when_prices_are_set() {
    let sandbox = Sandbox::new();
    sandbox.write("home/tercet.toml", "[model]\ninput_price = 2\noutput_price = 1\n");
    sandbox.research_examples(&Provider::honest()).env("TERCET_MODEL__OUTPUT_PRICE", "10").exits(0);
    let usage = &sandbox.report()["usage"];
    let [input, output, cost] =
        ["input_tokens", "output_tokens", "cost_usd"].map(|name| usage[name].as_f64().unwrap());
    assert!(cost > 0.0 && (cost - (2.0 * input + 10.0 * output) / 1e6).abs() < 1e-9);
}
