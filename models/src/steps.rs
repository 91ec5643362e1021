//! The steps of judgement, with what each is asked and what it proposes.

use async_trait::async_trait;
use tercet_proto::{
    Assertion, ChallengeKind, CitedStatement, Contract, DraftSentence, Fault, FrameBrief, Passage,
    Path, Plan, PublishedClaim, ResearchBrief, Section, Sentence, Stance, Support, Vote,
    WriteBrief,
};

use crate::ModelError;

/// What a first search met.
#[derive(Debug, Clone)]
pub struct FirstLook {
    pub titles: Vec<String>,
    /// Phrases that recur in it.
    pub phrases: Vec<String>,
}

/// Words said to stand in one of the passages given.
#[derive(Debug, Clone)]
pub struct Quoted {
    /// A position among the passages.
    pub passage: usize,
    pub quote: String,
}

#[derive(Debug, Clone)]
pub struct ProposedClaim {
    pub quoted: Quoted,
    pub text: String,
    /// Whether the answer would lean on it.
    pub critical: bool,
}

/// A passage put before a path, with the claim that was drawn from it, if one was.
#[derive(Debug, Clone)]
pub struct Exhibit {
    pub passage: Passage,
    pub claim: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Weighing {
    /// Each with its stance, and how firmly that is held.
    pub quotes: Vec<(Quoted, Stance, f64)>,
    pub reason: String,
    pub vote: Vote,
}

/// One sentence of a finished report, with the claims that its citations open.
#[derive(Debug, Clone)]
pub struct ReportLine<'a> {
    pub section: &'a Section,
    pub sentence: &'a Sentence,
    pub claims: Vec<&'a PublishedClaim>,
}

#[derive(Debug, Clone)]
pub struct ProposedFault {
    pub fault: Fault,
    /// For a missed counter-argument: where it stands among the fresh passages.
    pub quoted: Option<Quoted>,
}

#[async_trait]
pub trait Judgement: Send + Sync {
    async fn frame(&self, brief: &FrameBrief) -> Result<Contract, ModelError>;

    async fn plan(&self, contract: &Contract, first_look: &FirstLook) -> Result<Plan, ModelError>;

    /// Claims that answer a subquestion, the most useful first.
    async fn extract(
        &self,
        brief: &ResearchBrief,
        passages: &[Passage],
    ) -> Result<Vec<ProposedClaim>, ModelError>;

    /// Searches that would turn up what makes a claim false.
    async fn counter_queries(&self, claim: &Assertion) -> Result<Vec<String>, ModelError>;

    async fn weigh(
        &self,
        path: Path,
        claim: &Assertion,
        exhibits: &[Exhibit],
    ) -> Result<Weighing, ModelError>;

    /// For each statement, how well its quotes bear it out, and why.
    async fn check(
        &self,
        statements: &[CitedStatement],
    ) -> Result<Vec<(Support, String)>, ModelError>;

    /// Paragraphs of sentences.
    async fn write(&self, brief: &WriteBrief) -> Result<Vec<Vec<DraftSentence>>, ModelError>;

    async fn challenge(
        &self,
        contract: &Contract,
        findings: &[PublishedClaim],
        passages: &[Passage],
    ) -> Result<Vec<(ChallengeKind, ProposedClaim)>, ModelError>;

    async fn evaluate(
        &self,
        contract: &Contract,
        report: &[ReportLine<'_>],
        fresh: &[Passage],
    ) -> Result<Vec<ProposedFault>, ModelError>;
}
