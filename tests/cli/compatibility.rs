//! What a released version stored opens in this one. Never regenerate these fixtures; add new ones.

use crate::support::provider::Provider;
use crate::support::{Run, Sandbox, assert_has, claim, items, text};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

#[test]
fn a_format_1_dossier_passes_its_audit() {
    Sandbox::new().tercet(&["audit", &format!("{FORMAT_1}/dossier")]).exits(0);
}

#[test]
fn a_format_1_store_exports_its_finished_job_and_resumes_its_paused_one() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.write("home/tercet.db", std::fs::read(format!("{FORMAT_1}/tercet.db")).unwrap());
    let jobs = sandbox.json(&["jobs"]);
    let id =
        |state: &str| text(&items(&jobs).iter().find(|job| job["state"] == state).unwrap()["id"]);

    assert!(sandbox.json(&["status", id("done")])["tasks_done"].as_u64().unwrap() > 0);
    assert_has(
        &sandbox.tercet(&["export", id("done"), "--out", "copy"]).exits(0).stdout,
        "£61 million",
    );
    sandbox.tercet(&["resume", id("paused"), "--model-url", &model.url]).exits(0);
    assert_eq!(claim(&sandbox.report(), "£48 million")["verdict"], "disputed");
}
