//! The Independent Evaluator: judges the finished report, knowing nothing of the work behind it.

use tercet_method::{checklist, passages, quotes, tables, text};
use tercet_models::{Judgement, ProposedFault, ReportLine};
use tercet_proto::{
    Allowance, ClaimType, Evaluation, EvaluationBrief, Fault, FaultCode, Passage, PublishedClaim,
    TaskError, Verdict,
};

use super::Performs;
use super::citation::revisit;
use super::verifier::support_query;
use crate::tools::{Fetch, Search};

const ALLOWANCE: Allowance = Allowance { searches: 1, fetches: 2 };
const PASSAGES_A_CLAIM: usize = 6;
const FRESH_PASSAGES: usize = 16;

pub struct Evaluator {
    pub model: Box<dyn Judgement>,
    pub search: Search,
    pub fetch: Fetch,
}

fn quotes_of(claims: &[PublishedClaim]) -> Vec<&Passage> {
    claims.iter().flat_map(|claim| &claim.evidence).map(|evidence| &evidence.passage).collect()
}

fn yellow(code: FaultCode, problem: String) -> Fault {
    Fault::new(code, false, None, problem)
}

impl Evaluator {
    /// What a new search for each critical claim finds that the report does not cite.
    async fn search_afresh(
        &self,
        cited: &[PublishedClaim],
        faults: &mut Vec<Fault>,
    ) -> Result<Vec<Passage>, TaskError> {
        let known = quotes_of(cited);
        let (mut rankings, mut failure) = (Vec::new(), None);
        for claim in cited.iter().filter(|claim| {
            claim.kind == ClaimType::Critical && claim.verdict == Verdict::Supported
        }) {
            let mut found = self
                .search
                .gather(
                    &self.fetch,
                    &[support_query(&claim.assertion)],
                    ALLOWANCE,
                    PASSAGES_A_CLAIM,
                )
                .await?;
            found.passages.retain(|passage| !known.iter().any(|quote| quote.overlaps(passage)));
            rankings.push(found.passages);
            failure = failure.or(found.failure);
        }
        faults.extend(failure.map(|why| {
            yellow(
                FaultCode::MissingEvidence,
                format!("A fresh search could not be made for every claim: {why}"),
            )
        }));
        Ok(passages::fuse(rankings, PASSAGES_A_CLAIM).into_iter().take(FRESH_PASSAGES).collect())
    }

    /// Rereads each cited page past the cache, in case it no longer says the thing.
    async fn reread(&self, cited: &[PublishedClaim], faults: &mut Vec<Fault>) {
        let known = quotes_of(cited);
        for (url, visit) in revisit(&self.fetch, known.clone().into_iter()).await {
            let Ok(fetched) = visit else { continue };
            let mut from_page = known.iter().filter(|quote| quote.source.document.locator == url);
            if from_page.any(|quote| quotes::find(&fetched.page.text, quote.text()).is_none()) {
                let problem = format!(
                    "{url} has changed since it was read, and a quote now stands only in the stored copy."
                );
                faults.push(yellow(FaultCode::CitationDrift, problem));
            }
        }
    }
}

/// A missed counter-argument counts only with a quote that code can find.
fn substantiate(
    ProposedFault { mut fault, quoted }: ProposedFault,
    fresh: &[Passage],
) -> Option<Fault> {
    if fault.code == FaultCode::Contradiction {
        let quoted = quoted?;
        let (_, quote) = quotes::check_among(fresh, quoted.passage, &quoted.quote)?;
        let said = text::shorten(&tables::statement(&quote), 400);
        fault.problem =
            format!("{} “{}” says: “{said}”", fault.problem, quote.source.document.title);
    }
    Some(fault)
}

impl Performs<EvaluationBrief> for Evaluator {
    async fn perform(&self, brief: EvaluationBrief) -> Result<Evaluation, TaskError> {
        let mut lines = Vec::new();
        for section in &brief.sections {
            for sentence in section.sentences() {
                let is_cited = |claim: &&PublishedClaim| {
                    sentence.citations.iter().any(|citation| citation.claim == claim.id)
                };
                lines.push(ReportLine {
                    section,
                    sentence,
                    claims: brief.cited.iter().filter(is_cited).collect(),
                });
            }
        }
        let mut faults = Vec::new();
        let fresh = self.search_afresh(&brief.cited, &mut faults).await?;
        self.reread(&brief.cited, &mut faults).await;
        let proposed = self.model.evaluate(&brief.contract, &lines, &fresh).await?;
        faults.extend(proposed.into_iter().filter_map(|proposal| substantiate(proposal, &fresh)));
        Ok(Evaluation { checklist: checklist::answer(&brief, &faults), faults })
    }
}
