//! Bad input gives one clear message, before anything is spent.

use std::process::Command;

use crate::support::provider::Provider;
use crate::support::server::{closed_port, raw_server};
use crate::support::{EXAMPLES, QUESTION, Run, Sandbox, assert_has, items};

#[track_caller]
fn assert_refused(command: &mut Command, code: i32, cause: &str) {
    let outcome = command.exits(code);
    let errors: Vec<&str> =
        outcome.stderr.lines().skip_while(|line| !line.starts_with("error: ")).collect();
    assert!(errors.len() == 1 && outcome.stdout.is_empty(), "{outcome:#?}");
    assert_has(errors[0], cause);
}

#[test]
fn wrong_input_is_refused_before_any_job_or_call() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("file", "not a folder");
    sandbox.write("taken/notes.txt", "mine");
    sandbox.write("images/a.png", "x");
    sandbox.write("typo.toml", "[model]\ncontext_token = 4096\n");
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    let long = "why ".repeat(2000);
    for (arguments, cause) in [
        (vec![QUESTION, "--docs", "missing"], "cannot open the documents at missing"),
        (vec![QUESTION, "--docs", "empty"], "there are no files"),
        (vec![QUESTION, "--docs", "images"], "a.png: its format is not read"),
        (vec![QUESTION], "there is nothing to research in"),
        (vec![" ", "--docs", EXAMPLES], "the question is empty"),
        (vec![&long, "--docs", EXAMPLES], "over 4000 characters"),
        (vec![QUESTION, "--docs", EXAMPLES, "--out", "file/out"], "cannot write the dossier to"),
        (vec![QUESTION, "--docs", EXAMPLES, "--out", "taken"], "already exists"),
        (vec![QUESTION, "--search", "altavista"], "--search searxng=URL"),
        (
            vec![QUESTION, "--docs", EXAMPLES, "--config", "typo.toml"],
            "Did you mean model.context_tokens?",
        ),
    ] {
        assert_refused(
            sandbox
                .tercet(&["research", "--model", "openai:x", "--model-url", &model.url])
                .args(arguments),
            2,
            cause,
        );
    }
    assert_refused(
        sandbox.research_examples(&model).env("TERCET_RUN__SLOT", "2"),
        2,
        "Did you mean run.slots?",
    );
    assert_refused(
        sandbox.research_examples(&model).env("TERCET_RUN__SLOTS", "many"),
        2,
        "run.slots",
    );
    assert_refused(
        &mut sandbox.tercet(&["research", "Wie teuer ist die Sperre?", "--docs", EXAMPLES]),
        2,
        "only English",
    );
    assert_refused(&mut sandbox.tercet(&["status", "nope"]), 2, "there is no job nope");
    assert_refused(&mut sandbox.tercet(&["audit", "taken"]), 2, "not a dossier");
    assert!(model.requests().is_empty() && items(&sandbox.json(&["jobs"])).is_empty());
    assert_eq!(sandbox.read("taken/notes.txt"), "mine");
}

#[test]
fn a_service_that_cannot_be_reached_is_named_before_any_job() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let (closed, _held) = closed_port();
    let chat = ["research", QUESTION, "--docs", EXAMPLES, "--model", "openai:x"];
    assert_refused(
        sandbox.tercet(&chat).args(["--model-url", &closed]),
        1,
        &format!("cannot reach the model at {closed}"),
    );
    assert_refused(&mut sandbox.tercet(&chat), 1, "Set OPENAI_API_KEY");
    assert_refused(
        sandbox.ask(QUESTION, &model).args(["--search", &format!("searxng={closed}")]),
        1,
        "cannot reach SearXNG",
    );
    let forbidding = raw_server("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
    assert_refused(
        sandbox.ask(QUESTION, &model).args(["--search", &format!("searxng={forbidding}")]),
        1,
        "search.formats",
    );
    assert!(model.requests().is_empty() && items(&sandbox.json(&["jobs"])).is_empty());
}

#[test]
fn a_failed_download_is_named_and_leaves_nothing_that_looks_whole() {
    let sandbox = Sandbox::new();
    let (closed, _held) = closed_port();
    let cut_short = raw_server("HTTP/1.1 200 OK\r\ncontent-length: 1000\r\n\r\nhalf");
    let absent = raw_server("HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n");
    for hub in [&closed, &cut_short, &absent] {
        let mut command = sandbox.tercet(&["research", QUESTION, "--docs", EXAMPLES]);
        command
            .env("HF_ENDPOINT", hub)
            .env("HF_HUB_CACHE", sandbox.path("hub"))
            .env_remove("HF_HUB_OFFLINE");
        assert_refused(&mut command, 1, "cannot download cross-encoder/ms-marco-MiniLM-L6-v2");
    }
    assert!(
        crate::support::files(&sandbox.path("hub"))
            .iter()
            .all(|file| !file.ends_with("config.json"))
    );
    assert!(items(&sandbox.json(&["jobs"])).is_empty());
}
