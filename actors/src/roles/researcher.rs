//! The Researcher: one round of one subquestion. It proposes claims and judges none.

use tercet_method::claims::{self, Grounds};
use tercet_method::{names, question, quotes};
use tercet_models::{Judgement, ProposedClaim};
use tercet_proto::{Assertion, Candidate, ClaimType, Findings, Passage, ResearchBrief, TaskError};

use super::Performs;
use crate::tools::{Fetch, Search};

const PASSAGES_GATHERED: usize = 80;

pub struct Researcher {
    pub model: Box<dyn Judgement>,
    pub search: Search,
    pub fetch: Fetch,
}

impl Performs<ResearchBrief> for Researcher {
    async fn perform(&self, brief: ResearchBrief) -> Result<Findings, TaskError> {
        let mut queries = vec![question::keywords(&brief.subquestion.text)];
        queries.extend(brief.subquestion.queries.iter().cloned());
        queries.dedup();
        let gathered =
            self.search.gather(&self.fetch, &queries, brief.allowance, PASSAGES_GATHERED).await?;
        if gathered.passages.is_empty() {
            return gathered
                .failure
                .map_or(Ok(Findings::default()), |failure| Err(TaskError::Failed(failure)));
        }
        let proposals = self.model.extract(&brief, &gathered.passages).await?;
        let admit = |proposal| admit(proposal, &gathered.passages, &brief.subquestion.text);
        let mut candidates: Vec<Candidate> = proposals.iter().filter_map(admit).collect();
        let discarded = proposals.len() - candidates.len();
        candidates.truncate(brief.max_claims);
        match gathered.failure {
            Some(failure) if candidates.is_empty() => Err(TaskError::Failed(failure)),
            _ => Ok(Findings { candidates, discarded }),
        }
    }
}

/// A proposal as a candidate, if its quote is in a passage and it adds no fact to that quote.
pub fn admit(proposal: &ProposedClaim, passages: &[Passage], question: &str) -> Option<Candidate> {
    let (setting, quote) =
        quotes::check_among(passages, proposal.quoted.passage, &proposal.quoted.quote)?;
    let text = claims::without_citation_marks(&proposal.text);
    if let Err(why) = Grounds::of(&quote, setting).check(&text) {
        tracing::debug!("discarded the claim {text:?}: {why}");
        return None;
    }
    let kind = if proposal.critical { ClaimType::Critical } else { claims::classify(&text) };
    let assertion = Assertion {
        text,
        about: names::concerned(&names::in_question(question), setting),
        source: Some(quote.source.clone()),
        tabular: quote.excerpt.row.is_some(),
    };
    Some(Candidate { assertion, kind, quote, setting: setting.clone() })
}
