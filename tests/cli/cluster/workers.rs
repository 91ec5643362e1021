//! Where a task runs changes nothing in the report.

use std::collections::BTreeSet;

use axum::Json;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::*;
use crate::support::cluster::tasks;
use crate::support::server::Server;
use crate::support::{QUESTION, Run, assert_has, items, text};

/// The report, and apart from it, which workers took each claim's paths.
fn without_workers(mut report: Value) -> (Value, Vec<BTreeSet<String>>) {
    let claims = report["claims"].as_array_mut().unwrap().iter_mut();
    let paths = claims.filter_map(|claim| claim.get_mut("paths")?.as_array_mut());
    let take = |path: &mut Value| text(&path["worker"].take()).to_owned();
    let workers = paths.map(|paths| paths.iter_mut().map(take).collect()).collect();
    (report, workers)
}

#[test]
fn three_workers_give_the_same_report_as_one_process() {
    let (alone, spread, model) = (Sandbox::new(), Sandbox::new(), Provider::honest());
    alone.research_examples(&model).exits(0);
    spread.research_examples(&model).args(["--workers", "3"]).exits(0);

    let (report, workers) = without_workers(spread.report());
    assert_eq!(report, without_workers(alone.report()).0);
    assert_eq!(spread.read("out/report.md"), alone.read("out/report.md"));
    assert!(workers.iter().any(|workers| workers.len() == 3), "{workers:?}");
}

#[test]
fn a_cluster_gives_the_same_report_too_and_spreads_every_claims_paths() {
    let (alone, model) = (Sandbox::new(), Provider::honest());
    alone.research_examples(&model).exits(0);
    let (sandbox, coordinator) = cluster(&model);
    let hire = |name| joined(sandbox.worker(name, &[&coordinator.door]).args(["--slots", "32"]));
    let _workers = ["a", "b", "c"].map(hire);
    coordinator.shows(&sandbox, |status| items(&status["workers"]).len() == 3);
    coordinator.research(&sandbox, QUESTION, "out").exits(0);

    let (report, workers) = without_workers(sandbox.report());
    assert_eq!(report, without_workers(alone.report()).0);
    assert!(!workers.is_empty() && workers.iter().all(|set| set.len() == 3), "{workers:?}");
}

#[test]
fn a_source_larger_than_one_frame_crosses_both_ways() {
    // More than the 16 MiB at which ractor_cluster would drop the connection.
    let filler = format!("{}\n\n", "0123456789".repeat(100)).repeat(17_500);
    let page = format!("The pier is 80 metres long.\n\n{filler}");
    let web = Server::start(move |uri, headers, _| {
        let url = format!("http://{}/pier.txt", headers["host"].to_str().unwrap());
        Some(match uri.path() {
            "/search" => {
                Json(json!({ "results": [{ "url": url, "title": "Pier" }] })).into_response()
            }
            _ => page.clone().into_response(),
        })
    });
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let mut research = sandbox.ask("How long is the pier?", &model);
    research.args(["--search", &format!("searxng={}", web.url()), "--allow-private-hosts"]);
    let outcome = research.args(["--workers", "2", "--depth", "quick", "-v"]).exits(0);

    assert_has(&outcome.stdout, "80 metres");
    assert!(!outcome.stderr.contains("lost worker"), "{}", outcome.stderr);
    let snapshot = format!("out/{}", text(&sandbox.report()["sources"][0]["snapshot"]));
    assert!(sandbox.read(&snapshot).len() > 16 << 20);
}

#[test]
fn a_server_runs_tasks_itself_or_on_children_of_its_own() {
    for (flags, is_child) in [(["--slots", "2"], false), (["--workers", "1"], true)] {
        let (sandbox, model) = (Sandbox::new(), Provider::honest());
        let mut coordinator =
            Coordinator::start(sandbox.serve(&new_store(&sandbox), &model).args(flags));
        coordinator.research(&sandbox, QUESTION, "out").exits(0);
        assert_whole(&sandbox);
        let leader = coordinator.json(&sandbox, &["cluster", "status"])["leader"].clone();
        assert_eq!(tasks(&sandbox, "out")[0]["worker"] != leader, is_child);
        // Stderr closes only when the children, who share it, have ended too.
        coordinator.process.signal("TERM");
        coordinator.process.exits(0);
    }
}
