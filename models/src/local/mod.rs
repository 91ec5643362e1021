//! The steps of judgement on small local encoders, which choose and test sentences but write none.

mod encoder;
mod entail;
pub mod hub;
mod inference;
mod select;

use std::sync::Arc;

use async_trait::async_trait;
use tercet_method::{claims, pattern, question, text};
use tercet_proto::{
    Assertion, ChallengeKind, CitedStatement, Contract, DraftSentence, Fault, FaultCode,
    FrameBrief, Passage, Path, Plan, PublishedClaim, ResearchBrief, Support, Verdict, Vote,
    WriteBrief,
};

use crate::{
    Exhibit, FirstLook, Judgement, Meter, ModelError, ProposedClaim, ProposedFault, ReportLine,
    Weighing,
};
pub use inference::Encoders;

/// Raise this when a change here should make unfinished jobs judge again.
pub const RULES_VERSION: u32 = 1;
const CHALLENGES: usize = 2;

pattern!(
    WEAK_METHOD = r"(?i)\b(?:too (?:short|small|few|early|soon)|small sample|confound\w*|underpowered|not (?:been )?(?:independently )?(?:verified|tested|replicated))\b"
);
pattern!(
    DISSENT = r"(?i)\b(?:critics?|sceptics?|skeptics?|disputed?|disagree\w*|cast doubt|cautioned|controversial)\b"
);
pattern!(
    FAILED_CASE = r"(?i)\b(?:failed to|no (?:significant )?(?:effect|benefit|evidence|association)|did not (?:\w+ )?(?:reduce|improve|prevent|work))\b"
);

pub struct Local {
    pub encoders: Arc<Encoders>,
    pub meter: Meter,
}

fn challenge_kind(statement: &str) -> Option<ChallengeKind> {
    let cues = [
        (&WEAK_METHOD, ChallengeKind::WeakMethod),
        (&DISSENT, ChallengeKind::Dissent),
        (&FAILED_CASE, ChallengeKind::FailedCase),
    ];
    cues.into_iter().find(|(cue, _)| cue.is_match(statement)).map(|(_, kind)| kind)
}

#[async_trait]
impl Judgement for Local {
    async fn frame(&self, brief: &FrameBrief) -> Result<Contract, ModelError> {
        Ok(question::plain_contract(&brief.question, brief.depth, &brief.date))
    }

    async fn plan(&self, contract: &Contract, first_look: &FirstLook) -> Result<Plan, ModelError> {
        Ok(question::plain_plan(contract, &first_look.phrases))
    }

    async fn extract(
        &self,
        brief: &ResearchBrief,
        passages: &[Passage],
    ) -> Result<Vec<ProposedClaim>, ModelError> {
        let relevant = self.relevant(&brief.subquestion.text, passages).await?;
        let chosen = select::varied(relevant, passages, brief.max_claims);
        // Each may end up in the answer as it stands, so each faces the three paths.
        Ok(chosen.into_iter().map(|entry| entry.proposed(passages, true)).collect())
    }

    async fn counter_queries(&self, claim: &Assertion) -> Result<Vec<String>, ModelError> {
        // A rival account has the same words and another figure.
        let keywords = question::keywords(&claim.text);
        let words =
            keywords.split(' ').filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
        Ok(vec![claim.about.iter().map(String::as_str).chain(words).collect::<Vec<_>>().join(" ")])
    }

    async fn weigh(
        &self,
        path: Path,
        claim: &Assertion,
        exhibits: &[Exhibit],
    ) -> Result<Weighing, ModelError> {
        let passages: Vec<&Passage> = exhibits.iter().map(|exhibit| &exhibit.passage).collect();
        let read = text::counted(
            passages.len(),
            if path == Path::CrossReference { "related claim" } else { "passage" },
        );
        if path == Path::Direct {
            let quotes = self.support(claim, &passages).await?;
            if !quotes.is_empty() {
                return Ok(Weighing {
                    reason: format!("Stated in {} of {read}.", quotes.len()),
                    quotes,
                    vote: Vote::Support,
                });
            }
        }
        let quotes = self.opposition(claim, &passages).await?;
        let (vote, reason) = match (quotes.len(), path) {
            (0, Path::Direct) => (Vote::Neutral, format!("Not stated in {read}.")),
            (0, _) if claim.tabular => {
                (Vote::NotApplicable, "The local judge cannot compare table rows.".to_owned())
            }
            (0, _) => (Vote::Support, format!("Nothing against it in {read}.")),
            (count, _) => (Vote::Oppose, format!("Contradicted by {count} of {read}.")),
        };
        Ok(Weighing { quotes, reason, vote })
    }

    async fn check(
        &self,
        statements: &[CitedStatement],
    ) -> Result<Vec<(Support, String)>, ModelError> {
        self.bear_out(statements).await
    }

    async fn write(&self, brief: &WriteBrief) -> Result<Vec<Vec<DraftSentence>>, ModelError> {
        let as_it_stands = |claim: &PublishedClaim| DraftSentence {
            text: claim.assertion.text.clone(),
            claims: vec![claim.id.clone()],
        };
        Ok(vec![
            brief.claims.iter().filter(|_| brief.rewrite.is_empty()).map(as_it_stands).collect(),
        ])
    }

    async fn challenge(
        &self,
        contract: &Contract,
        findings: &[PublishedClaim],
        passages: &[Passage],
    ) -> Result<Vec<(ChallengeKind, ProposedClaim)>, ModelError> {
        let doubting: Vec<usize> = (0..passages.len())
            .filter(|&position| challenge_kind(passages[position].text()).is_some())
            .collect();
        let pool: Vec<Passage> =
            doubting.iter().map(|&position| passages[position].clone()).collect();
        let mut relevant = self.relevant(&contract.question, &pool).await?;
        relevant.retain(|entry| {
            let text = &entry.statement.text;
            challenge_kind(text).is_some()
                && !findings.iter().any(|known| claims::is_repeat(&known.assertion.text, text))
        });
        let challenges =
            select::varied(relevant, &pool, CHALLENGES).into_iter().filter_map(|entry| {
                let kind = challenge_kind(&entry.statement.text)?;
                Some((
                    kind,
                    select::Scored { passage: doubting[entry.passage], ..entry }
                        .proposed(passages, false),
                ))
            });
        Ok(challenges.collect())
    }

    async fn evaluate(
        &self,
        _: &Contract,
        report: &[ReportLine<'_>],
        fresh: &[Passage],
    ) -> Result<Vec<ProposedFault>, ModelError> {
        let fresh: Vec<&Passage> = fresh.iter().collect();
        let mut faults = Vec::new();
        for (position, line) in report.iter().enumerate() {
            let fault = |code, problem: &str| Fault::new(code, true, Some(position), problem);
            for claim in line.claims.iter().filter(|claim| claim.verdict == Verdict::Supported) {
                let quotes =
                    claim.evidence.iter().map(|evidence| evidence.passage.clone()).collect();
                let statement =
                    CitedStatement { text: line.sentence.text.clone(), quotes, inference: false };
                if self
                    .bear_out(&[statement])
                    .await?
                    .iter()
                    .any(|(support, _)| *support != Support::Full)
                {
                    faults.push(ProposedFault {
                        fault: fault(FaultCode::CitationDrift, "Its quotes do not bear it out."),
                        quoted: None,
                    });
                }
                if let Some((quoted, ..)) =
                    self.opposition(&claim.assertion, &fresh).await?.into_iter().next()
                {
                    let fault = fault(
                        FaultCode::Contradiction,
                        "A fresh search found a passage against it.",
                    );
                    faults.push(ProposedFault { fault, quoted: Some(quoted) });
                }
            }
        }
        Ok(faults)
    }
}
