//! The working papers around the report: contract, plan, logs, quality checks and provenance.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use serde_json::{Value, json};
use tercet_method::figures;
use tercet_method::text::{counted, shorten};
use tercet_proto::{Confidence, Dossier, Role, SectionKind, Stance, Support, Topic, Verdict};

use crate::json::{Report, Sentence};
use crate::markdown::{self, escape};

/// Keeps every Markdown part well under 1,500 lines.
const MAX_ROWS: usize = 1000;

fn list(items: impl IntoIterator<Item = String>, when_empty: &str) -> String {
    let lines: Vec<String> =
        items.into_iter().take(MAX_ROWS).map(|item| format!("- {}\n", escape(&item))).collect();
    if lines.is_empty() { format!("{when_empty}\n") } else { lines.concat() }
}

fn table<const N: usize>(
    columns: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut text = format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(N));
    for row in rows.into_iter().take(MAX_ROWS) {
        let _ = writeln!(text, "| {} |", row.map(|cell| escape(&cell)).join(" | "));
    }
    text
}

pub fn readme(dossier: &Dossier, report: &Report) -> String {
    let usage = report.usage;
    let mut text = format!(
        "# {}\n\nA Tercet dossier, from job {} on {}. Open `report.html`, or read `report.md`. To recheck every \
         quote and citation, run `tercet audit` on this folder.\n\n\
         | Path | Holds |\n|---|---|\n\
         | `report.html`, `report.md`, `report.json` | The whole report |\n\
         | `00_` to `02_` | The contract, the plan and every query |\n\
         | `03_` to `06_` | Sources, the evidence ledger, contradictions and figures |\n\
         | `07_working_notes/` | Each role's tasks and the quotes in full |\n\
         | `08_report/`, `09_references.md` | The report by section, and its references with their quotes |\n\
         | `09_qa/` | The checks on citations, figures and the finished report |\n\
         | `10_graph/` | Which sources and claims led where |\n\
         | `sources/` | The text of each source as it was read, named by its SHA-256 |\n\
         | `manifest.json` | The SHA-256 of every file |\n\n\
         It took {} ({} tokens in, {} out), {} and {}.\n",
        escape(&report.question),
        dossier.job,
        report.date,
        counted(usage.model_calls as usize, "model call"),
        usage.input_tokens,
        usage.output_tokens,
        counted(usage.searches as usize, "web search"),
        counted(usage.fetches as usize, "fetch"),
    );
    if !report.failed_sources.is_empty() {
        let failures = report
            .failed_sources
            .iter()
            .map(|source| format!("{}: {}", source.locator, source.reason));
        let _ = write!(text, "\n## Not read\n\n{}", list(failures, ""));
    }
    text
}

pub fn contract(dossier: &Dossier) -> String {
    let contract = &dossier.contract;
    let budget = contract.budget;
    let terms = [
        ["Question".to_owned(), contract.question.clone()],
        ["As of".to_owned(), contract.as_of.clone()],
        ["Depth".to_owned(), contract.depth.to_string()],
        [
            "Scope".to_owned(),
            contract.scope.clone().unwrap_or_else(|| "As the question words it".to_owned()),
        ],
        ["Origins needed for a critical claim".to_owned(), contract.origins_needed.to_string()],
        [
            "Web searches and fetches for retrieval".to_owned(),
            format!("{} and {}", budget.searches, budget.fetches),
        ],
        ["Critical claims verified".to_owned(), format!("up to {}", budget.verified_claims)],
    ];
    let criteria = list(contract.success_criteria.iter().cloned(), "An answer to the question.");
    format!(
        "# Research contract\n\n{}\n## Done when the report gives\n\n{criteria}",
        table(["Term", "Value"], terms)
    )
}

pub fn plan(dossier: &Dossier) -> String {
    (1..).zip(&dossier.plan.subquestions).fold(
        "# Research plan\n".to_owned(),
        |text, (number, part)| {
            text + &format!(
                "\n## {number}. {}\n\nQueries:\n\n{}",
                escape(&part.text),
                list(part.queries.iter().cloned(), "")
            )
        },
    )
}

pub fn perspectives(dossier: &Dossier) -> String {
    let views =
        dossier.plan.perspectives.iter().map(|view| format!("{}: {}", view.name, view.concern));
    format!("# Perspectives\n\n{}", list(views, "None: the plan follows the question's own parts."))
}

pub fn contradictions(report: &Report) -> String {
    let mut text = "# Contradictions\n".to_owned();
    let contested: Vec<_> =
        report.claims.iter().filter(|claim| claim.opposing_origins > 0).collect();
    for claim in &contested {
        let quotes = claim.evidence.iter().map(|found| {
            format!("{} ({}) {}: “{}”", found.source_id, found.source, found.stance, found.quote)
        });
        let _ = write!(
            text,
            "\n## {}, {}\n\n{}\n\n{}",
            claim.id,
            claim.verdict,
            escape(&claim.text),
            list(quotes, "")
        );
    }
    if contested.is_empty() { text + "\nNo checked quote contradicts a claim.\n" } else { text }
}

pub fn references(report: &Report) -> String {
    let mut text = "# References\n".to_owned();
    for (number, source) in report.references() {
        let citations = report
            .sentences()
            .flat_map(|sentence| &sentence.citations)
            .filter(|citation| citation.number == number);
        let quotes: BTreeSet<_> = citations
            .filter_map(|citation| report.resolve(citation))
            .map(|(_, found)| (found.start, found.location(), &found.quote))
            .collect();
        let quotes =
            list(quotes.into_iter().map(|(_, place, quote)| format!("“{quote}” ({place})")), "");
        let _ = write!(
            text,
            "\n{} Origin {}.\n\n{quotes}",
            markdown::reference(number, source),
            source.origin
        );
    }
    text
}

pub fn tasks_of(dossier: &Dossier, role: Role) -> Option<Value> {
    let tasks: Vec<_> = dossier.tasks.iter().filter(|task| task.role == role).collect();
    (!tasks.is_empty()).then(|| json!(tasks))
}

pub fn passages(report: &Report) -> Value {
    report
        .claims
        .iter()
        .map(|claim| json!({ "claim": claim.id, "evidence": claim.evidence }))
        .collect()
}

pub fn synthesis_notes(dossier: &Dossier) -> String {
    let rejected = dossier.rejections.iter().map(|rejection| {
        format!(
            "“{}” was rejected: {}",
            tercet_method::text::model_prose(&rejection.sentence.text),
            rejection.reason
        )
    });
    format!(
        "# Rejected sentences\n\nNone of these is a finding.\n\n{}",
        list(rejected, "Every sentence passed its checks.")
    )
}

pub fn deviations(dossier: &Dossier) -> String {
    let failed = dossier.tasks.iter().filter_map(|task| {
        Some(format!("The task {} failed for good: {}", task.step, task.failure.as_ref()?))
    });
    format!("# Departures from the contract\n\n{}", list(failed, "None."))
}

pub fn reflections(dossier: &Dossier) -> String {
    let retried = dossier
        .tasks
        .iter()
        .filter(|task| task.attempts > 1)
        .map(|task| format!("{} took {} attempts.", task.step, task.attempts));
    let faults = dossier.evaluation.iter().flat_map(|evaluation| &evaluation.faults);
    let mended = faults
        .filter(|fault| fault.mended)
        .map(|fault| format!("A sentence was removed for fault {}: {}", fault.code, fault.problem));
    format!("# What had to be redone\n\n{}", list(retried.chain(mended), "Nothing."))
}

pub fn citation_audit(dossier: &Dossier) -> String {
    let rows = dossier.citation_checks.iter().map(|check| {
        let finding = &check.finding;
        let quote = if finding.support == Support::Mismatched { "mismatched" } else { "exact" };
        [
            check.claim.to_string(),
            check.locator.clone(),
            finding.link.to_string(),
            quote.to_owned(),
            finding.support.to_string(),
            finding.reason.clone(),
        ]
    });
    format!(
        "# Citation audit\n\n{}",
        table(["Claim", "Source", "Link", "Quote", "Support", "Reason"], rows)
    )
}

pub fn numeric_audit(report: &Report) -> String {
    let rows =
        report.sentences().filter(|sentence| !sentence.citations.is_empty()).flat_map(|sentence| {
            figures::quantities(&sentence.text).into_iter().map(move |figure| {
                let cited =
                    sentence.citations.iter().filter_map(|citation| report.resolve(citation));
                let stating = cited.filter(|(_, found)| {
                    let context = found.context.iter().map(|span| span.quote.as_str());
                    figure.stands_in(
                        &context.chain([found.quote.as_str()]).collect::<Vec<_>>().join("\n"),
                    )
                });
                let sources: BTreeSet<&str> =
                    stating.map(|(_, found)| found.source_id.as_str()).collect();
                [
                    figure.written.clone(),
                    shorten(&sentence.text, 80),
                    sources.into_iter().collect::<Vec<_>>().join(", "),
                ]
            })
        });
    format!(
        "# Numeric audit\n\nEach figure in the report, and the quotes that state it.\n\n{}",
        table(["Figure", "Sentence", "Quoted from"], rows)
    )
}

pub fn evaluation(dossier: &Dossier) -> String {
    let Some(evaluation) = &dossier.evaluation else {
        return "# Independent evaluation\n\nThe report was not evaluated; its limits say why.\n"
            .to_owned();
    };
    let answer = |passed: Option<bool>| {
        passed.map_or("does not apply", |passed| if passed { "yes" } else { "no" }).to_owned()
    };
    let checklist = table(
        ["Check", "Answer"],
        evaluation.checklist.iter().map(|(check, passed)| [check.to_string(), answer(*passed)]),
    );
    let faults = evaluation.faults.iter().map(|fault| {
        let outcome = if fault.mended { "sentence removed" } else { "disclosed" };
        format!(
            "{} ({}, {outcome}): {}",
            fault.code,
            if fault.red { "red" } else { "yellow" },
            fault.problem
        )
    });
    format!("# Independent evaluation\n\n{checklist}\n## Faults\n\n{}", list(faults, "None found."))
}

pub fn qa(dossier: &Dossier, report: &Report) -> String {
    let count = |verdict: &Verdict| {
        [
            verdict.to_string(),
            report.claims.iter().filter(|claim| claim.verdict == *verdict).count().to_string(),
        ]
    };
    let answer = report
        .sections
        .iter()
        .filter(|section| section.kind == SectionKind::Answer)
        .flat_map(crate::json::Section::sentences);
    let weakest: Option<&Sentence> = answer
        .filter(|sentence| sentence.confidence.is_some())
        .min_by_key(|sentence| sentence.confidence);
    let warned = report.sections.iter().any(|section| section.kind == SectionKind::Warning);
    let (confidence, reason) = match weakest
        .and_then(|sentence| Some((sentence.confidence?, sentence)))
    {
        None => (Confidence::Low, "the report gives no cited answer.".to_owned()),
        Some(_) if warned || dossier.evaluation.is_none() => {
            (Confidence::Low, "the report opens with a warning, or was not evaluated.".to_owned())
        }
        Some((confidence, sentence)) => (
            confidence,
            format!(
                "that of the answer's weakest sentence, “{}”",
                escape(&shorten(&sentence.text, 120))
            ),
        ),
    };
    format!(
        "# Quality report\n\n{}\nOverall confidence is **{confidence}**: {reason}\n",
        table(["Verdict", "Claims"], Verdict::ALL.iter().map(count))
    )
}

pub fn graph(dossier: &Dossier, report: &Report) -> Value {
    let node =
        |id: &str, kind: &str, label: &str| json!({ "id": id, "kind": kind, "label": label });
    let edge = |from: &str, kind: &str, to: &str| json!({ "from": from, "kind": kind, "to": to });
    let (mut nodes, mut edges) = (vec![node("root", "root", &report.question)], Vec::new());
    for (number, part) in (1..).zip(&dossier.plan.subquestions) {
        nodes.push(node(&format!("SQ{number}"), "subquestion", &part.text));
        edges.push(edge(&format!("SQ{number}"), "refines", "root"));
    }
    nodes.extend(
        report.sources.iter().map(|source| node(source.id.as_str(), "source", &source.locator)),
    );
    for (entry, claim) in dossier.claims.iter().zip(&report.claims) {
        let parent = match entry.topic {
            Topic::Subquestion(position) => format!("SQ{}", position + 1),
            Topic::Challenge(_) => "root".to_owned(),
        };
        nodes.push(node(claim.id.as_str(), "claim", &claim.text));
        edges.push(edge(claim.id.as_str(), "derived_from", &parent));
        edges.extend(
            claim.evidence.iter().map(|found| {
                edge(found.source_id.as_str(), found.stance.name(), claim.id.as_str())
            }),
        );
    }
    json!({ "nodes": nodes, "edges": edges })
}

pub fn trace(report: &Report) -> String {
    let rows = report.claims.iter().map(|claim| {
        let sources = |stance: Stance| {
            claim
                .evidence
                .iter()
                .filter(|found| found.stance == stance)
                .map(|found| found.source_id.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let votes: Vec<String> = claim
            .paths
            .iter()
            .map(|path| {
                format!(
                    "{}: {} (on {}, brief {})",
                    path.path,
                    path.vote,
                    path.worker,
                    path.brief.short()
                )
            })
            .collect();
        [
            claim.id.to_string(),
            sources(Stance::Supports),
            sources(Stance::Contradicts),
            votes.join("; "),
            claim.verdict.to_string(),
        ]
    });
    format!(
        "# From sources to verdicts\n\n{}",
        table(["Claim", "For", "Against", "Paths", "Verdict"], rows)
    )
}
