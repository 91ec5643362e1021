//! The Verifier: one path's vote on one claim, with no sight of the other two.

use tercet_method::claims::Grounds;
use tercet_method::{question, quotes, standalone};
use tercet_models::{Exhibit, Judgement, Quoted};
use tercet_proto::{
    Allowance, Assertion, Ballot, CrossReferenceBrief, DirectBrief, Evidence, InverseBrief,
    Passage, Path, Stance, TaskError, Vote,
};

use super::Performs;
use crate::tools::{Fetch, Gathered, Search};

const ALLOWANCE: Allowance = Allowance { searches: 2, fetches: 4 };
const FRESH_PASSAGES: usize = 10;

/// The direct and inverse paths, which search afresh.
pub struct SearchingVerifier {
    pub model: Box<dyn Judgement>,
    pub search: Search,
    pub fetch: Fetch,
}

/// The cross-reference path, which has only its brief.
pub struct CrossReferencer {
    pub model: Box<dyn Judgement>,
}

pub fn support_query(claim: &Assertion) -> String {
    question::keywords(&format!("{} {}", claim.about.join(" "), claim.text))
}

impl SearchingVerifier {
    /// The passages given, then the new ones that `queries` find.
    async fn widen(
        &self,
        mut passages: Vec<Passage>,
        queries: &[String],
    ) -> Result<Gathered, TaskError> {
        let fresh = self.search.gather(&self.fetch, queries, ALLOWANCE, FRESH_PASSAGES).await?;
        for passage in fresh.passages {
            if !passages.iter().any(|known| known.overlaps(&passage)) {
                passages.push(passage);
            }
        }
        Ok(Gathered { passages, failure: fresh.failure })
    }
}

fn plain(passages: Vec<Passage>) -> Vec<Exhibit> {
    passages.into_iter().map(|passage| Exhibit { passage, claim: None }).collect()
}

impl Performs<DirectBrief> for SearchingVerifier {
    async fn perform(
        &self,
        DirectBrief { claim, gathered }: DirectBrief,
    ) -> Result<Ballot, TaskError> {
        let read = self.widen(gathered, &[support_query(&claim)]).await?;
        cast(&*self.model, Path::Direct, &claim, plain(read.passages)).await
    }
}

impl Performs<InverseBrief> for SearchingVerifier {
    async fn perform(
        &self,
        InverseBrief { claim, gathered }: InverseBrief,
    ) -> Result<Ballot, TaskError> {
        let mut queries = self.model.counter_queries(&claim).await?;
        if queries.is_empty() {
            queries.push(support_query(&claim));
        }
        let read = self.widen(gathered, &queries).await?;
        let ballot = if read.passages.len() > 1 {
            cast(&*self.model, Path::Inverse, &claim, plain(read.passages)).await?
        } else {
            Ballot::without_evidence(Vote::NotApplicable, "There is no other text to examine.")
        };
        Ok(match read.failure {
            Some(failure) if ballot.vote != Vote::Oppose => Ballot::without_evidence(
                Vote::Neutral,
                format!("The search for counter-evidence failed: {failure}"),
            ),
            _ => ballot,
        })
    }
}

impl Performs<CrossReferenceBrief> for CrossReferencer {
    async fn perform(
        &self,
        CrossReferenceBrief { claim, related }: CrossReferenceBrief,
    ) -> Result<Ballot, TaskError> {
        if related.is_empty() {
            return Ok(Ballot::without_evidence(
                Vote::NotApplicable,
                "There are no related claims.",
            ));
        }
        let exhibits =
            related.into_iter().map(|(text, passage)| Exhibit { passage, claim: Some(text) });
        cast(&*self.model, Path::CrossReference, &claim, exhibits.collect()).await
    }
}

/// The model's vote, as far as quotes that code can find will carry it.
async fn cast(
    model: &dyn Judgement,
    path: Path,
    claim: &Assertion,
    exhibits: Vec<Exhibit>,
) -> Result<Ballot, TaskError> {
    let weighing = model.weigh(path, claim, &exhibits).await?;
    let needed = match (path, weighing.vote) {
        (_, Vote::Oppose) => Stance::Contradicts,
        (Path::Direct, Vote::Support) => Stance::Supports,
        (_, vote) => return Ok(Ballot::without_evidence(vote, weighing.reason)),
    };
    let passages: Vec<Passage> = exhibits.into_iter().map(|exhibit| exhibit.passage).collect();
    // A model soon tires of listing copies, and code can find those that are word for word.
    let copies = passages.iter().enumerate().filter_map(|(passage, found)| {
        Some((
            Quoted { passage, quote: standalone::verbatim(&claim.text, found)? },
            Stance::Supports,
            1.0,
        ))
    });
    let offered =
        weighing.quotes.into_iter().chain(copies).filter(|(_, stance, _)| *stance == needed);
    let checked = offered.filter_map(|(quoted, stance, strength)| {
        let (setting, passage) = quotes::check_among(&passages, quoted.passage, &quoted.quote)?;
        let holds = stance == Stance::Contradicts
            || Grounds::of(&passage, setting).check(&claim.text).is_ok();
        holds.then_some(Evidence { passage, stance, strength })
    });
    let evidence: Vec<Evidence> = checked.collect();
    if evidence.is_empty() {
        let reason =
            format!("It voted to {}, but gave no quote that passed the check.", weighing.vote);
        return Ok(Ballot::without_evidence(Vote::Neutral, reason));
    }
    Ok(Ballot { vote: weighing.vote, reason: weighing.reason, evidence })
}
