//! Package: everything that the job found, as one value that can be stored and written out.

use std::sync::Arc;

use tercet_method::origins;
use tercet_proto::{
    Conclusion, Dossier, Evaluation, FailedSource, Role, Section, SectionKind, Source, SourceKind,
    TaskRecord, Trail,
};

use super::evaluate::cited;
use super::ledger::Ledger;
use super::limitations::{self, remarks};
use super::synthesise::Draft;
use crate::job::Job;

const LOCAL_NOTICE: &str = "Local models chose these sentences from the sources. A written summary, and what follows from it, needs a chat model.";

pub fn package(job: &Job, ledger: Ledger, draft: Draft, evaluation: Option<Evaluation>) -> Dossier {
    let log = job.log();
    let catalog = origins::catalog(&sources_read(&ledger, &draft.sections, &log));
    let failed_sources = failed_sources(job, &log);
    let tasks: Vec<TaskRecord> = log.iter().map(|(record, _)| record.clone()).collect();
    let answered = !draft.sections.is_empty();
    let retrieval_failed = ledger.inquiries.iter().any(|inquiry| inquiry.failure.is_some());
    let checks_failed =
        tasks.iter().any(|task| task.failure.is_some() && task.role != Role::Planner);
    let cap = tasks.iter().find(|task| task.capped).and_then(|task| task.failure.as_ref());
    let conclusion = match answered {
        _ if retrieval_failed || cap.is_some() => Conclusion::CutShort,
        true => Conclusion::Answered,
        false if checks_failed => Conclusion::CutShort,
        false => Conclusion::NothingFound,
    };

    let mut warnings = limitations::open_faults(evaluation.as_ref(), true);
    let mut limits = limitations::of_evidence(&ledger, &draft.sections);
    limits.extend(limitations::open_faults(evaluation.as_ref(), false));
    limits.extend(limitations::of_sources(&catalog, &failed_sources));
    limits.extend(limitations::of_tasks(&tasks));
    let mut sections = draft.sections;
    if answered {
        let has_summary = sections.iter().any(|section| section.kind == SectionKind::Answer);
        warnings.extend(
            (!has_summary)
                .then(|| "No summary passed the checks, so only the findings follow.".to_owned()),
        );
        warnings.extend(limitations::low_support_warning(&ledger));
        warnings.extend(match cap {
            Some(why) => Some(format!("This report is partial: {why} for some of the work.")),
            None => retrieval_failed.then(|| {
                "This report is partial: some of the question could not be researched.".to_owned()
            }),
        });
        limits.extend(job.is_extractive().then(|| LOCAL_NOTICE.to_owned()));
    } else {
        sections.push(remarks(
            SectionKind::Answer,
            "Answer",
            vec![no_answer(job, &ledger, conclusion)],
        ));
    }
    sections.insert(0, remarks(SectionKind::Warning, "Read this first", warnings));
    sections.push(limitations::section(limits));
    sections.retain(|section| !section.blocks.is_empty());

    let queries = log.into_iter().flat_map(|(record, trail)| {
        trail.queries.into_iter().map(move |query| (record.step.clone(), query))
    });
    Dossier {
        job: job.spec().id.clone(),
        model: job.spec().setup.model.label(),
        conclusion,
        contract: ledger.contract,
        plan: ledger.plan,
        sections,
        claims: ledger.claims,
        catalog,
        failed_sources,
        queries: queries.collect(),
        citation_checks: ledger.citation_checks,
        evaluation,
        rejections: draft.rejections,
        tasks,
    }
}

fn no_answer(job: &Job, ledger: &Ledger, conclusion: Conclusion) -> String {
    let setup = &job.spec().setup;
    let searched = match (&setup.corpus, setup.search.is_empty()) {
        (Some(corpus), true) => {
            format!("the {}", tercet_method::text::counted(corpus.documents, "document"))
        }
        (Some(_), false) => "the documents and the web".to_owned(),
        (None, _) => "the web".to_owned(),
    };
    match conclusion {
        Conclusion::CutShort => "No answer: the research could not be completed, so this says nothing about the question.".to_owned(),
        _ if ledger.claims.is_empty() && ledger.discarded == 0 => format!("Nothing found. A search of {searched} turned up no passage that answers the question."),
        _ => format!("Nothing found. No claim drawn from {searched} passed the checks."),
    }
}

/// The sources that the job weighed. Those that the report cites come first, in its order.
fn sources_read(
    ledger: &Ledger,
    sections: &[Section],
    log: &[(TaskRecord, Trail)],
) -> Vec<Arc<Source>> {
    let claims = cited(ledger, sections);
    let citations =
        sections.iter().flat_map(Section::sentences).flat_map(|sentence| &sentence.citations);
    let in_report = citations.filter_map(|citation| {
        claims.iter().find(|claim| claim.id == citation.claim)?.evidence.get(citation.evidence)
    });
    let quoted = in_report
        .chain(ledger.claims.iter().flat_map(|claim| &claim.evidence))
        .map(|evidence| &evidence.passage.source);
    // A verifier's search brushes many of the user's documents; listing them all would say nothing.
    let looked_at = log.iter().flat_map(|(record, trail)| {
        let matters = |source: &&Arc<Source>| {
            record.role == Role::Researcher
                || source.document.kind == SourceKind::Web
                || source.document.hostile.is_some()
        };
        trail.sources.iter().filter(matters)
    });
    let mut sources: Vec<Arc<Source>> = Vec::new();
    for source in quoted.chain(looked_at) {
        if !sources
            .iter()
            .any(|known| known.is(&source.document.locator, &source.document.snapshot))
        {
            sources.push(source.clone());
        }
    }
    sources
}

/// What could not be read, unless a later try did read it.
fn failed_sources(job: &Job, log: &[(TaskRecord, Trail)]) -> Vec<FailedSource> {
    let trails = || log.iter().map(|(_, trail)| trail);
    let was_read = |url: &str| {
        trails().flat_map(|trail| &trail.sources).any(|source| source.document.locator == url)
    };
    let pages =
        trails().flat_map(|trail| &trail.failed).filter(|page| !was_read(&page.locator)).cloned();
    let searches = trails().flat_map(|trail| &trail.queries).filter_map(|query| {
        Some(FailedSource {
            locator: format!("the search for “{}”", tercet_method::text::shorten(&query.query, 60)),
            reason: query.error.clone()?,
        })
    });
    let mut failed = job.spec().unread.clone();
    for source in pages.chain(searches) {
        if !failed.iter().any(|known| known.locator == source.locator) {
            failed.push(source);
        }
    }
    failed
}
