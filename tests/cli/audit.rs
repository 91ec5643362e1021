//! `tercet audit` names the place of any alteration.

use serde_json::{Value, json};

use crate::support::provider::Provider;
use crate::support::{Run, Sandbox, assert_has, claim, items, text};

fn dossier() -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.research_examples(&Provider::honest()).exits(0);
    let report = sandbox.report();
    (sandbox, report)
}

/// Audits the dossier with one file altered, and puts the file back.
#[track_caller]
fn assert_caught(sandbox: &Sandbox, file: &str, altered: &str, place: &str) {
    let path = format!("out/{file}");
    let original = sandbox.read(&path);
    assert_ne!(altered, original, "{file} was not altered");
    sandbox.write(&path, altered);
    assert_has(&sandbox.tercet(&["audit", "out"]).exits(1).stdout, place);
    sandbox.write(&path, original);
}

#[test]
fn an_altered_file_is_named_with_the_place() {
    let (sandbox, report) = dossier();
    let snapshot = text(&report["sources"][0]["snapshot"]);
    for (file, from, to, place) in [
        (snapshot, "14 March", "15 March", "report.json, claim K1, quote 1"),
        (snapshot, "school band", "brass band", "the snapshot of S1"),
        (snapshot, "\n", "\r\n", "converted to CRLF"),
        ("report.md", "2024. [1]", "2024. [4]", "report.md, section “Answer”, sentence 1"),
        ("report.md", "courier-opening.html", "other.html", "report.md, reference [1]"),
        ("report.md", "## References", "All is well [2].\n\n## References", "no quote behind it"),
        ("report.html", "<mark>The Keld", "<mark>No Keld", "report.html, citation [1] of claim K1"),
        (
            "report.html",
            "<button popovertarget=\"K1.0",
            "<button popovertarget=\"K2.0",
            "report.html, section “Answer”, sentence 1",
        ),
        (
            "04_evidence_ledger.csv",
            ",S1,",
            ",S2,",
            "04_evidence_ledger.csv, row 2 (claim K1): its source_id",
        ),
        ("09_references.md", "14 March", "15 March", "09_references.md: it has changed"),
        ("report.json", "{", "[", "report.json: it is damaged"),
    ] {
        assert_caught(
            &sandbox,
            file,
            &sandbox.read(&format!("out/{file}")).replacen(from, to, 1),
            place,
        );
    }
    std::fs::remove_file(sandbox.path(&format!("out/{snapshot}"))).unwrap();
    assert_has(
        &sandbox.tercet(&["audit", "out"]).exits(1).stdout,
        &format!("{snapshot}: it cannot be read"),
    );
}

#[test]
fn an_altered_ledger_is_caught_by_its_own_arithmetic() {
    let (sandbox, report) = dossier();
    let disputed =
        items(&report["claims"]).iter().position(|known| known == claim(&report, "£48")).unwrap();
    let citation = "/sections/0/blocks/0/sentences/0/citations";
    for (pointer, value, problem) in [
        (
            "/claims/0/evidence/0/quote".to_owned(),
            json!("It never opened."),
            "claim K1, quote 1: “It never opened.” is not at bytes",
        ),
        ("/claims/0/evidence/0/end".to_owned(), json!(999_999), "claim K1, quote 1"),
        (
            "/claims/0/evidence/0/source".to_owned(),
            json!("elsewhere.txt"),
            "is not S1 of the catalog",
        ),
        ("/claims/0/paths/0/vote".to_owned(), json!("neutral"), "claim K1: it is marked supported"),
        ("/claims/0/origins".to_owned(), json!(40), "count of origins"),
        (
            format!("/claims/{disputed}/verdict"),
            json!("supported"),
            "votes and origins give disputed",
        ),
        (
            format!("{citation}/0/number"),
            json!(5),
            "sentence 1: citation [5] of claim K1 is not the source of its quote",
        ),
        (format!("{citation}/0/claim"), json!("K99"), "not in the ledger"),
        (citation.to_owned(), json!([]), "sentence 1: it has no citation"),
        ("/sources/0/snapshot".to_owned(), json!("../home/tercet.db"), "leads outside the dossier"),
    ] {
        let mut altered = report.clone();
        *altered.pointer_mut(&pointer).unwrap() = value;
        assert_caught(&sandbox, "report.json", &altered.to_string(), problem);
    }
}
