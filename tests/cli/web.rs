//! Research on a small web. `127.0.0.1` and `localhost` stand for two sites.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect};
use serde_json::{Value, json};

use crate::support::provider::Provider;
use crate::support::server::Server;
use crate::support::{Run, Sandbox, assert_has, claim, items, text};

const FACT: &str = "The pier is 80 metres long.";

struct Web {
    server: Server,
    visits: Arc<Mutex<Vec<String>>>,
}

/// Every search gives `pages`, until `searches` have been answered; then search is down.
fn web(pages: &'static [(&str, &str)], searches: usize) -> Web {
    let visits = Arc::<Mutex<Vec<String>>>::default();
    let (log, searched) = (visits.clone(), AtomicUsize::new(0));
    let server = Server::start(move |uri, headers, _| {
        let port = headers["host"].to_str().unwrap().rsplit(':').next().unwrap();
        let mut visits = log.lock().unwrap();
        visits.push(uri.path().to_owned());
        let is_first_visit = visits.iter().filter(|path| *path == uri.path()).count() == 1;
        let page = |filler: &str| {
            Html(format!(
                "<title>Harbour notes</title><p>{FACT}</p><p>{}</p>",
                format!("{filler} ").repeat(30)
            ))
            .into_response()
        };
        Some(match uri.path() {
            "/search" if searched.fetch_add(1, Ordering::Relaxed) >= searches => {
                (StatusCode::BAD_GATEWAY, [("retry-after", "0")]).into_response()
            }
            "/search" => {
                let hit = |(host, path): &(&str, &str)| json!({ "url": format!("http://{host}:{port}{path}"), "title": "Pier", "content": "The pier is 5 metres long." });
                Json(json!({ "results": pages.iter().map(hit).collect::<Value>() })).into_response()
            }
            "/a" => page("Gulls"),
            "/b" => page("Nets"),
            "/moved" => Redirect::to("/b").into_response(),
            "/busy" if is_first_visit => {
                (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response()
            }
            "/busy" => page("Ropes"),
            "/vanishing" if is_first_visit => page("Fog"),
            "/huge" => page(&"x".repeat(5000)),
            "/loop" => Redirect::to("/loop").into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        })
    });
    Web { server, visits }
}

fn research(sandbox: &Sandbox, model: &Provider, web: &Web) -> Command {
    let mut command = sandbox.ask("How long is the pier?", model);
    command.args(["--search", &format!("searxng={}", web.server.url())]);
    command
}

#[test]
fn pages_are_fetched_and_counted_by_site_and_failures_are_listed() {
    let pages = &[
        ("127.0.0.1", "/a?utm_source=x"),
        ("127.0.0.1", "/busy"),
        ("localhost", "/moved"),
        ("localhost", "/gone"),
        ("localhost", "/huge"),
        ("localhost", "/loop"),
    ];
    let (sandbox, model, web) = (Sandbox::new(), Provider::honest(), web(pages, usize::MAX));
    research(&sandbox, &model, &web)
        .arg("--allow-private-hosts")
        .env("TERCET_FETCH__MAX_BYTES", "100000")
        .exits(0);
    let report = sandbox.report();
    let pier = claim(&report, FACT);
    assert_eq!(items(&report["claims"]).len(), 1, "a snippet is not evidence");
    assert_eq!(pier["origins"], 2);
    let mut read: Vec<&str> = items(&report["sources"])
        .iter()
        .map(|source| text(&source["locator"]).rsplit('/').next().unwrap())
        .collect();
    read.sort_unstable();
    assert_eq!(read, ["a", "b", "busy"]);
    for failure in [
        "/gone: the site answered 404",
        "/huge: it is larger than 100000 bytes",
        "/loop: it redirects more than",
    ] {
        assert_has(&sandbox.read("out/report.md"), failure);
    }
}

#[test]
fn the_link_check_bypasses_the_cache() {
    let (sandbox, model, web) =
        (Sandbox::new(), Provider::honest(), web(&[("localhost", "/vanishing")], usize::MAX));
    research(&sandbox, &model, &web).arg("--allow-private-hosts").exits(0);
    assert_has(&sandbox.read("out/report.md"), "/vanishing is no longer online");
}

#[test]
fn private_hosts_are_refused_by_address_and_by_name_even_when_cached() {
    let (sandbox, model, web) = (
        Sandbox::new(),
        Provider::honest(),
        web(&[("127.0.0.1", "/a"), ("localhost", "/b")], usize::MAX),
    );
    research(&sandbox, &model, &web).arg("--allow-private-hosts").exits(0);
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    web.visits.lock().unwrap().clear();

    assert_has(&research(&sandbox, &model, &web).exits(3).stdout, "--allow-private-hosts");
    assert!(web.visits.lock().unwrap().iter().all(|path| path == "/search"));
    assert_eq!(items(&sandbox.report()["failed_sources"]).len(), 2);
    assert_has(
        &sandbox
            .tercet(&["resume", text(&sandbox.job()["id"]), "--allow-private-hosts"])
            .exits(0)
            .stdout,
        FACT,
    );
}

#[test]
fn a_failed_search_is_not_a_finding() {
    const PAGES: &[(&str, &str)] = &[("127.0.0.1", "/a"), ("localhost", "/b")];
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let stdout =
        research(&sandbox, &model, &web(PAGES, 0)).arg("--allow-private-hosts").exits(3).stdout;
    assert!(stdout.starts_with("No answer") && !stdout.contains("Nothing found"), "{stdout}");

    // The probe, the Planner and the Researcher are answered; the paths are not.
    let sandbox = Sandbox::new();
    research(&sandbox, &model, &web(PAGES, 3)).arg("--allow-private-hosts").exits(0);
    let report = sandbox.report();
    let inverse = &claim(&report, FACT)["paths"][1];
    assert_eq!(inverse["vote"], "neutral");
    assert_has(text(&inverse["reason"]), "The search for counter-evidence failed");
}
