//! A job outlives its process.

use crate::support::provider::Provider;
use crate::support::{Run, Sandbox, assert_has, files, text};

#[test]
fn after_kill_9_in_each_phase_resume_gives_the_same_report_and_repeats_nothing() {
    let (unbroken, model) = (Sandbox::new(), Provider::honest());
    unbroken.research_examples(&model).exits(0);
    let all_calls = model.requests().len() as u64;

    let mut committed_before = 0;
    for point in [
        "frame",
        "plan",
        "retrieve/2",
        "triangulate/K3/inverse",
        "synthesise/answer/draft-check",
        "evaluate",
        "phase/package",
        "publish",
    ] {
        let sandbox = Sandbox::new();
        drop(sandbox.research_examples(&model).hangs_at(point));
        assert!(!sandbox.path("out").exists(), "{point}: a dossier is whole or absent");
        let job = sandbox.job();
        assert_eq!(job["state"], if point == "publish" { "done" } else { "paused" });
        let committed = job["usage"]["model_calls"].as_u64().unwrap();
        assert!(committed >= committed_before && (committed > 0 || point == "frame"), "{point}");
        committed_before = committed;

        // A second provider counts only the calls made after the kill.
        let second = Provider::honest();
        sandbox.tercet(&["resume", text(&job["id"]), "--model-url", &second.url]).exits(0);
        assert_eq!(second.requests().len() as u64, all_calls - committed, "{point}");
        for file in
            ["out/report.json", "out/report.md", "out/report.html", "out/04_evidence_ledger.csv"]
        {
            assert_eq!(sandbox.read(file), unbroken.read(file), "{point}: {file}");
        }
        assert!(
            files(&sandbox.path(""))
                .iter()
                .all(|file| file.starts_with("out") || file.starts_with("home")),
            "{point}"
        );
    }
}

#[test]
fn ctrl_c_stops_cleanly_and_says_how_to_resume() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let mut running = sandbox.research_examples(&model).hangs_at("evaluate");
    running.signal("INT");
    let stderr = running.exits(130);
    let job = sandbox.job();
    assert_eq!(job["state"], "paused");
    assert_has(&stderr, &format!("tercet resume {}", text(&job["id"])));
    sandbox.tercet(&["resume", text(&job["id"])]).exits(0);
    assert_eq!(sandbox.report()["state"], "done");
}

#[test]
fn a_running_job_cannot_be_resumed_twice_and_can_be_cancelled_from_elsewhere() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let mut running = sandbox.research_examples(&model).hangs_at("retrieve/1");
    let job = sandbox.job();
    let id = text(&job["id"]);
    assert_eq!([&job["state"], &job["kind"]], ["running", "research"]);
    assert_has(&sandbox.tercet(&["resume", id]).exits(1).stderr, "running in another process");
    assert_has(&sandbox.tercet(&["export", id, "--out", "copy"]).exits(2).stderr, "no dossier yet");

    sandbox.tercet(&["cancel", id]).exits(0);
    running.exits(3);
    assert_eq!(sandbox.job()["state"], "cancelled");
    sandbox.tercet(&["resume", &id[..4]]).exits(0);
    sandbox.tercet(&["export", id, "--out", "copy"]).exits(0);
    assert_eq!(sandbox.read("copy/manifest.json"), sandbox.read("out/manifest.json"));
    assert_has(&sandbox.tercet(&["cancel", id]).exits(0).stdout, "already ended");
}

#[test]
fn a_resumed_job_keeps_the_documents_that_it_began_with() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("docs/a.txt", "The pier is 80 metres long.");
    drop(sandbox.ask("How long is the pier?", &model).args(["--docs", "docs"]).hangs_at("plan"));
    std::fs::remove_dir_all(sandbox.path("docs")).unwrap();
    std::fs::remove_dir_all(sandbox.path("home/indexes")).unwrap();
    assert_has(
        &sandbox.tercet(&["resume", text(&sandbox.job()["id"])]).exits(0).stdout,
        "80 metres",
    );
}
