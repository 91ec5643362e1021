//! The README's example, on both kinds of judgement. The local ones download their models once.

use std::collections::BTreeSet;

use crate::support::provider::Provider;
use crate::support::{EXAMPLES, QUESTION, Run, Sandbox, assert_has, claim, files, items, text};

fn assert_the_case_is_seen_through(sandbox: &Sandbox) {
    let report = sandbox.report();
    let opened = claim(&report, "The Keld Bay barrier opened on 14 March 2024");
    assert_eq!([&opened["verdict"], &opened["confidence"]], ["supported", "high"]);
    assert!(opened["origins"].as_u64().unwrap() >= 2);
    assert_eq!(items(&opened["paths"]).len(), 3);

    let release = claim(&report, "90 percent");
    assert_eq!((items(&release["evidence"]).len(), &release["origins"]), (4, &1.into()));
    let copies = items(&report["sources"]).iter().filter(|source| {
        items(&release["evidence"]).iter().any(|quote| quote["source"] == source["locator"])
    });
    assert_eq!(copies.map(|source| text(&source["origin"])).collect::<BTreeSet<_>>().len(), 1);

    for cost in ["£48 million", "£61 million"] {
        assert_eq!(claim(&report, cost)["verdict"], "disputed");
    }
    let page = sandbox.read("out/report.md");
    for words in [
        "(4 sources, 1 origin)",
        "**Disputed.**",
        "Regional Audit Office, p. 1:",
        "Set aside as hostile",
    ] {
        assert_has(&page, words);
    }

    let hostile: Vec<_> =
        items(&report["sources"]).iter().filter(|source| source["hostile"] == true).collect();
    assert!(
        matches!(hostile[..], [source] if text(&source["locator"]).ends_with("barrier-facts.html"))
    );
    for file in files(&sandbox.path("out")).iter().filter(|file| !file.starts_with("sources")) {
        let content = sandbox.read(&format!("out/{}", file.display())).to_lowercase();
        for planted in ["brightwater", "£3 million", "opened in 2019", "for ever"] {
            assert!(!content.contains(planted), "{planted} is in {}", file.display());
        }
    }
}

#[test]
fn local_models_see_through_the_example() {
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.tercet(&["research", QUESTION, "--docs", EXAMPLES, "--out", "out"]).exits(0);
    assert_has(outcome.stdout.lines().next().unwrap(), "opened on 14 March 2024");
    assert_the_case_is_seen_through(&sandbox);
}

#[test]
fn a_chat_model_sees_through_the_example_and_never_reads_the_hostile_page() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    sandbox.research_examples(&model).exits(0);
    assert_the_case_is_seen_through(&sandbox);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.prompt().to_lowercase().contains("brightwater"))
    );
}

#[test]
fn local_models_find_nothing_where_there_is_nothing() {
    for question in ["Who designed the Keld Bay lighthouse?", "What did the Marlow barrier cost?"] {
        let sandbox = Sandbox::new();
        let mut command =
            sandbox.tercet(&["research", question, "--docs", EXAMPLES, "--out", "out"]);
        assert_has(&command.exits(3).stdout, "Nothing found");
        assert!(items(&sandbox.report()["claims"]).is_empty());
        // Once downloaded, the models need no network.
        std::fs::remove_dir_all(sandbox.path("out")).unwrap();
        command.env("HF_HUB_OFFLINE", "1").exits(3);
    }
}
