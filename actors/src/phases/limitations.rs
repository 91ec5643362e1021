//! What a report must say about its own gaps. Each remark appears only when it is true.

use tercet_method::text::{self, counted};
use tercet_proto::{
    Block, CatalogEntry, Claim, ClaimId, ClaimType, Evaluation, FailedSource, Fault, Layout, Link,
    Role, Section, SectionKind, Sentence, TaskRecord, Verdict,
};

use super::evaluate::cited;
use super::ledger::Ledger;

const SOURCES_NAMED: usize = 8;
/// Above this share of checked claims without support, the report opens with a warning.
const UNSUPPORTED_WARNING_SHARE: f64 = 0.3;

pub fn remarks(kind: SectionKind, title: &str, remarks: Vec<String>) -> Section {
    let layout = if remarks.len() == 1 { Layout::Paragraph } else { Layout::List };
    let sentences: Vec<Sentence> =
        remarks.into_iter().map(|remark| Sentence::remark(text::one_line(&remark))).collect();
    let blocks = (!sentences.is_empty()).then_some(Block { layout, sentences });
    Section { kind, title: title.to_owned(), blocks: blocks.into_iter().collect() }
}

pub fn section(limits: Vec<String>) -> Section {
    remarks(SectionKind::Limitations, "Confidence and limits", limits)
}

fn was_checked(claim: &Claim) -> bool {
    claim.kind != ClaimType::Critical || !claim.paths.is_empty()
}

fn ended(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}

/// The limits of the evidence itself, which the Evaluator sees too.
pub fn of_evidence(ledger: &Ledger, sections: &[Section]) -> Vec<String> {
    let mut limits = Vec::new();
    for (position, (inquiry, subquestion)) in
        ledger.inquiries.iter().zip(&ledger.plan.subquestions).enumerate()
    {
        if let Some(failure) = &inquiry.failure {
            limits.push(format!(
                "“{}” could not be researched: {}",
                subquestion.heading,
                ended(failure)
            ));
        } else if ledger.answers(position).is_empty() && !sections.is_empty() {
            let asked = if subquestion.heading.ends_with('?') {
                &subquestion.heading
            } else {
                &subquestion.text
            };
            limits.push(format!("No answer was found to: {asked}"));
        }
    }
    let cited = cited(ledger, sections);
    let critical: Vec<_> = cited
        .iter()
        .filter(|claim| claim.kind == ClaimType::Critical && claim.verdict == Verdict::Supported)
        .collect();
    let alone =
        critical.iter().filter(|claim| claim.origins < ledger.contract.origins_needed).count();
    limits.extend(match (alone, critical.len()) {
        (0, _) => None,
        (1, 1) => Some(
            "The finding rests on a single origin; no independent source confirms it.".to_owned(),
        ),
        _ if alone == critical.len() => Some(
            "Each finding rests on a single origin; no independent source confirms it.".to_owned(),
        ),
        (1, all) => Some(format!("One of the {all} critical findings rests on a single origin.")),
        (_, all) => {
            Some(format!("Of the {all} critical findings, {alone} rest on a single origin."))
        }
    });
    let is_cited = |id: &ClaimId| cited.iter().any(|claim| claim.id == *id);
    let left_out =
        ledger.claims.iter().filter(|claim| !claim.is_reportable() && !is_cited(&claim.id));
    let (checked, unreached): (Vec<_>, Vec<_>) = left_out.partition(|claim| was_checked(claim));
    if !checked.is_empty() {
        limits.push(format!(
            "Left out for want of support: {}. The evidence ledger says why.",
            counted(checked.len(), "claim")
        ));
    }
    if !unreached.is_empty() {
        limits.push(format!(
            "Left out unchecked, beyond the budget of this depth: {}, in the evidence ledger.",
            counted(unreached.len(), "claim")
        ));
    }
    if ledger.discarded > 0 {
        limits.push(format!(
            "Discarded for a quote or a fact that is not in the source: {}.",
            counted(ledger.discarded, "proposed claim")
        ));
    }
    let dead = ledger
        .citation_checks
        .iter()
        .filter(|check| check.finding.link == Link::Dead && is_cited(&check.claim));
    let dead: std::collections::BTreeSet<&String> = dead.map(|check| &check.locator).collect();
    limits.extend(
        dead.into_iter()
            .map(|url| format!("{url} is no longer online; its stored copy is in the dossier.")),
    );
    limits
}

pub fn of_sources(catalog: &[CatalogEntry], failed: &[FailedSource]) -> Vec<String> {
    let hostile = catalog.iter().filter_map(|entry| {
        let document = &entry.source.document;
        Some(format!(
            "Set aside as hostile: {} gives orders to AI readers in {}. Nothing from it is used.",
            document.locator, document.hostile?
        ))
    });
    let unread = failed
        .iter()
        .take(SOURCES_NAMED)
        .map(|source| format!("Not read: {}: {}", source.locator, ended(&source.reason)));
    let more = failed.len().checked_sub(SOURCES_NAMED).filter(|more| *more > 0);
    hostile
        .chain(unread)
        .chain(more.map(|more| format!("Not read: {more} more, listed in the dossier's README.")))
        .collect()
}

/// Tasks that failed for good. A failed Researcher is named with its subquestion instead.
pub fn of_tasks(tasks: &[TaskRecord]) -> Vec<String> {
    let consequences = [
        (Role::Planner, "The question's own wording served as the plan"),
        (Role::Verifier, "Some verification paths count as neutral"),
        (Role::Citation, "Some citations went unchecked, and what rests on them is left out"),
        (Role::Editor, "Part of the report lists the checked claims as they stand"),
        (Role::Critic, "No search for contrary evidence was completed"),
        (Role::Evaluator, "The report was not independently evaluated"),
    ];
    let limit = |(role, consequence): (Role, &str)| {
        let task = tasks.iter().find(|task| task.role == role && task.failure.is_some())?;
        let cause = if task.capped { "" } else { "a task failed: " };
        Some(format!("{consequence}, because {cause}{}", ended(task.failure.as_ref()?)))
    };
    consequences.into_iter().filter_map(limit).collect()
}

/// The Evaluator's faults of one colour that still stand.
pub fn open_faults(evaluation: Option<&Evaluation>, red: bool) -> Vec<String> {
    let describe = |fault: &Fault| match &fault.subject {
        Some(sentence) => {
            format!("The evaluator, on “{}”: {}", text::shorten(sentence, 90), fault.problem)
        }
        None => format!("The evaluator notes: {}", fault.problem),
    };
    evaluation
        .iter()
        .flat_map(|found| &found.faults)
        .filter(|fault| fault.red == red && !fault.mended)
        .map(describe)
        .collect()
}

pub fn low_support_warning(ledger: &Ledger) -> Option<String> {
    let checked: Vec<_> = ledger.claims.iter().filter(|claim| was_checked(claim)).collect();
    let failed = checked.iter().filter(|claim| !claim.is_reportable()).count();
    (failed as f64 > UNSUPPORTED_WARNING_SHARE * checked.len() as f64)
        .then(|| format!("{failed} of the {} claims checked could not be confirmed, so this report may be incomplete.", checked.len()))
}
