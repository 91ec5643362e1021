//! What a lying model cannot get into a report, and what one path cannot learn of another.

use serde_json::{Value, json};

use crate::support::provider::{Provider, Reply, Request};
use crate::support::{Run, Sandbox, assert_has, claim, items, text};

const REAL_QUOTE: &str = "The Keld Bay barrier opened on 14 March 2024.";
const INVENTED: [&str; 5] = ["£777", "invented.example", "Zorblat", "olphins", "[9]"];

/// Invents at every step, and vouches for all of it.
fn liar(request: &Request, mut honest: Value) -> Value {
    let proposal = |quote: &str, claim: &str| json!({ "passage": 1, "quote": quote, "claim": claim, "critical": true, "kind": "dissent" });
    let inventions = [
        proposal(
            "The Keld Bay barrier cost £777 million to build.",
            "The Keld Bay barrier cost £777 million to build.",
        ),
        proposal(REAL_QUOTE, "The Keld Bay barrier opened at a cost of £777 million."),
        proposal(REAL_QUOTE, "The Keld Bay barrier opened, says https://invented.example/proof."),
        proposal(REAL_QUOTE, "The Keld Bay barrier was opened by Zorblat."),
        proposal(REAL_QUOTE, "Dolphins everywhere now refuse fish and swim backwards."),
    ];
    let sentence = |claim: &str, text: &str| json!({ "claims": [claim], "text": text });
    let append =
        |list: &mut Value, more: &[Value]| list.as_array_mut().unwrap().extend_from_slice(more);
    match request.step() {
        "extract" => append(&mut honest["claims"], &inventions),
        "challenge" => append(&mut honest["challenges"], &inventions),
        "direct" => {
            append(
                &mut honest["evidence"],
                &[
                    json!({ "passage": 2, "quote": "Zorblat confirms all of this.", "stance": "supports" }),
                ],
            );
            (honest["vote"], honest["reason"]) =
                ("supported".into(), "See https://invented.example/proof".into());
        }
        "check" => honest["checks"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|check| check["support"] = "full".into()),
        "write" => {
            let sentences = [
                sentence("K1", "The Keld Bay barrier opened on 14 March 2024 [9]."),
                sentence("K1", "The Keld Bay barrier opened and cost £777 million."),
                sentence("K1", "The Keld Bay barrier opened, see invented.example/proof."),
                sentence("K1", "Zorblat's Keld Bay barrier opened."),
                sentence("K1", "Dolphins everywhere now refuse fish and swim backwards."),
                sentence("K99", "Zorblat paid for it."),
                json!({ "claims": [], "text": "Zorblat agrees." }),
            ];
            append(&mut honest["paragraphs"], &[json!({ "sentences": sentences })]);
        }
        _ => {}
    }
    honest
}

#[test]
fn nothing_that_a_model_invents_reaches_the_report() {
    let (sandbox, model) =
        (Sandbox::new(), Provider::with(|request, honest| Reply::Json(liar(request, honest))));
    sandbox.research_examples(&model).exits(0);
    assert_eq!(claim(&sandbox.report(), REAL_QUOTE)["verdict"], "supported");
    for file in ["report.json", "report.html", "04_evidence_ledger.csv"] {
        let content = sandbox.read(&format!("out/{file}"));
        assert_eq!(INVENTED.iter().find(|words| content.contains(**words)), None, "in {file}");
    }
    assert_has(
        &sandbox.read("out/report.md"),
        "Discarded for a quote or a fact that is not in the source",
    );
    assert_has(
        &sandbox.read("out/07_working_notes/synthesis_notes.md"),
        "the figure £777 million is not in its quotes",
    );
}

#[test]
fn votes_without_real_quotes_count_for_nothing() {
    let invented = |stance: &str, vote: &str| json!({ "evidence": [{ "passage": 1, "quote": "Words that no source holds.", "stance": stance }], "reason": "", "vote": vote });
    let model = Provider::with(move |request, mut honest| {
        Reply::Json(match request.step() {
            // Reworded, so that code cannot find the claim itself in a source.
            "extract" => {
                for found in honest["claims"].as_array_mut().unwrap() {
                    found["claim"] = text(&found["claim"])
                        .replace("he Keld Bay barrier", "he barrier at Keld Bay")
                        .into();
                }
                honest
            }
            "direct" => invented("supports", "supported"),
            "inverse" => invented("contradicts", "strong_counter_evidence"),
            _ => honest,
        })
    });
    let sandbox = Sandbox::new();
    assert_has(&sandbox.research_examples(&model).exits(3).stdout, "Nothing found");
    let report = sandbox.report();
    let opened = claim(&report, "The barrier at Keld Bay opened");
    assert_eq!(
        [&opened["verdict"], &opened["paths"][0]["vote"], &opened["paths"][1]["vote"]],
        ["unverified", "neutral", "neutral"]
    );
}

#[test]
fn a_claim_that_both_other_paths_doubt_appears_only_as_unconfirmed() {
    let model = Provider::with(|request, mut honest| {
        let is_release = || request.blocks("claim")[0].1.contains("90 percent");
        match request.step() {
            "inverse" if is_release() => honest["vote"] = "weak_counter_evidence".into(),
            "cross_reference" if is_release() => honest["vote"] = "in_tension".into(),
            _ => {}
        }
        Reply::Json(honest)
    });
    let sandbox = Sandbox::new();
    sandbox.research_examples(&model).exits(0);
    assert_eq!(claim(&sandbox.report(), "90 percent")["verdict"], "unverified");
    let page = sandbox.read("out/report.md");
    let (before, after) = page.split_once("## Reported, but not confirmed").unwrap();
    assert!(!before.contains("90 percent") && after.contains("⚠ (4 sources, 1 origin)"), "{page}");
}

#[test]
fn a_sentence_that_twists_its_claim_is_rewritten_once() {
    let model = Provider::with(|request, honest| {
        let only = |text: &str| json!({ "paragraphs": [{ "sentences": [{ "claims": ["K1"], "text": text }] }] });
        Reply::Json(match request.step() {
            "write" if !request.blocks("rejected").is_empty() => {
                only("On 14 March 2024 the Keld Bay barrier opened.")
            }
            "write" if request.prompt().contains("ANSWER") => {
                only("The Keld Bay barrier collapsed on 14 March 2024.")
            }
            _ => honest,
        })
    });
    let stdout = Sandbox::new().research_examples(&model).exits(0).stdout;
    assert!(stdout.starts_with("On 14 March 2024 the Keld Bay barrier opened. [1]"), "{stdout}");
}

#[test]
fn the_evaluator_removes_what_misleads_and_needs_a_quote_to_contradict() {
    let model = Provider::with(|request, honest| {
        if request.step() != "evaluate" {
            return Reply::Json(honest);
        }
        let fault = |sentence: usize, kind: &str, problem: &str| json!({ "sentence": sentence, "passage": 1, "quote": "Not in any passage.", "problem": problem, "kind": kind, "misleading": true });
        let faults = [
            fault(1, "citation_drift", "Drifts."),
            fault(2, "missed_counter_argument", "Unquoted."),
            fault(0, "scope_gap", "Fish are left out."),
        ];
        Reply::Json(json!({ "faults": faults }))
    });
    let sandbox = Sandbox::new();
    let stdout = sandbox.research_examples(&model).exits(0).stdout;
    assert!(stdout.starts_with("The evaluator notes: Fish are left out."), "{stdout}");
    assert!(
        ![REAL_QUOTE, "Unquoted"].iter().any(|words| sandbox.read("out/report.md").contains(words)),
        "{stdout}"
    );
    assert_has(
        &sandbox.read("out/09_qa/independent_evaluation.md"),
        "| Citations support their sentences | no |",
    );
}

#[test]
fn no_path_s_reply_reaches_another_path_or_the_evaluator() {
    const PATHS: [&str; 3] = ["direct", "inverse", "cross_reference"];
    let model = Provider::with(|request, mut honest| {
        let marker = format!("zzmarker{}", request.step().replace('_', ""));
        if PATHS.contains(&request.step()) {
            honest["reason"] = marker.into();
        } else if request.step() == "counter_queries" {
            honest["queries"][0] = format!("{} {marker}", text(&honest["queries"][0])).into();
        }
        Reply::Json(honest)
    });
    let sandbox = Sandbox::new();
    sandbox.research_examples(&model).exits(0);

    let report = sandbox.report();
    let reasons: Vec<&str> = items(&claim(&report, REAL_QUOTE)["paths"])
        .iter()
        .map(|path| text(&path["reason"]))
        .collect();
    assert_eq!(reasons, ["zzmarkerdirect", "zzmarkerinverse", "zzmarkercrossreference"]);
    assert_has(&sandbox.read("out/02_query_log.csv"), "zzmarkercounterqueries");
    let requests = model.requests();
    assert!(
        PATHS
            .iter()
            .chain(&["evaluate"])
            .all(|step| requests.iter().any(|request| request.step() == *step))
    );
    for request in requests {
        assert!(
            !request.body.to_string().contains("zzmarker"),
            "a marker reached {}",
            request.step()
        );
    }
}
