//! `research --questions`.

use std::process::Command;

use serde_json::Value;

use crate::support::provider::Provider;
use crate::support::{EXAMPLES, Run, Sandbox, assert_has, text};

const OPENING: &str = "When did the Keld Bay barrier open?";
const COST: &str = "What did the Keld Bay barrier cost?";

fn batch(sandbox: &Sandbox, file: &str, model: &Provider) -> Command {
    let mut command = sandbox.tercet(&["research", "--questions", file, "--docs", EXAMPLES]);
    command.args(["--out", "out", "--model", "openai:scripted", "--model-url", &model.url]);
    command
}

fn rows(command: &mut Command, code: i32) -> Vec<Value> {
    let stdout = command.args(["--format", "jsonl"]).exits(code).stdout;
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_question_gets_a_dossier_and_a_bad_row_gets_an_error() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let lines = [
        format!(r#"{{"id": "=open", "question": "{OPENING}", "gold": 1}}"#),
        "{broken".to_owned(),
        format!(r#"{{"id": "../open", "question": "{COST}"}}"#),
        format!(r#"{{"id": "=open", "question": "{OPENING}"}}"#),
    ];
    sandbox.write("questions.jsonl", lines.join("\r\n"));
    let rows = rows(&mut batch(&sandbox, "questions.jsonl", &model), 3);

    assert_eq!(
        rows.iter().map(|row| text(&row["id"])).collect::<Vec<_>>(),
        ["=open", "2", "../open", "=open"]
    );
    assert_has(text(&rows[1]["error"]), "line 2: it is not valid JSON");
    assert_has(text(&rows[3]["error"]), "it repeats line 1");
    assert_has(text(&rows[2]["answer"]), "million");
    assert_ne!(rows[0]["out"], rows[2]["out"]);
    for row in [&rows[0], &rows[2]] {
        assert_has(text(&row["out"]), "/out/open");
        sandbox.tercet(&["audit", text(&row["out"])]).exits(0);
    }
    assert_has(&sandbox.read("out/summary.csv"), &format!("'=open,{OPENING},done,answered,"));
}

#[test]
fn running_it_again_skips_what_is_done_wherever_its_row_has_moved() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("questions.txt", OPENING);
    let first = rows(&mut batch(&sandbox, "questions.txt", &model), 0);
    let calls = model.requests().len();
    std::fs::remove_dir_all(sandbox.path("home")).unwrap();

    sandbox.write("questions.txt", format!("{COST}\n{OPENING}\n"));
    let second = rows(&mut batch(&sandbox, "questions.txt", &model), 0);
    assert_eq!((&second[1]["job"], &second[1]["answer"]), (&first[0]["job"], &first[0]["answer"]));
    assert!(model.requests()[calls..].iter().all(|request| !request.prompt().contains(OPENING)));
}

#[test]
fn a_row_with_a_failed_task_is_marked_and_tried_again() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("questions.txt", OPENING);
    let mut troubled = batch(&sandbox, "questions.txt", &model);
    assert_has(
        &troubled.env("TERCET_FAILPOINTS", "evaluate=panic-always").exits(0).stdout,
        "answered*",
    );
    assert_eq!(rows(&mut batch(&sandbox, "questions.txt", &model), 0)[0]["tasks_failed"], 0);
}

#[test]
fn an_interrupted_batch_carries_on_where_it_stopped() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("questions.txt", OPENING);
    let mut running = batch(&sandbox, "questions.txt", &model).hangs_at("phase/synthesise");
    running.signal("INT");
    assert_has(&running.exits(130), "Run the same command");

    batch(&sandbox, "questions.txt", &model).exits(0);
    assert_eq!(model.requests().iter().filter(|request| request.step() == "frame").count(), 1);
}

#[test]
fn a_file_or_folder_that_will_not_do_is_refused_before_any_call() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("other.csv", "id,query\n1,Why?\n");
    assert_has(
        &batch(&sandbox, "other.csv", &model).exits(2).stderr,
        "no column named \"question\"",
    );
    assert_has(&batch(&sandbox, "absent.csv", &model).exits(2).stderr, "absent.csv");
    sandbox.write("questions.txt", OPENING);
    sandbox.write("out/mine.txt", "notes");
    assert_has(&batch(&sandbox, "questions.txt", &model).exits(2).stderr, "not a batch's folder");
    assert!(model.requests().is_empty());
}
