//! What the model is asked to send back. Evidence always precedes the verdict.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Quoted;

/// A step's reply type, tied to its prompt.
pub trait Reply: JsonSchema + for<'de> Deserialize<'de> {
    /// What is wrong with a reply that has the right shape.
    fn objection(&self) -> Option<&'static str> {
        None
    }
}

macro_rules! replies {
    ($($item:item)+) => { $(#[derive(Deserialize, JsonSchema)] $item)+ };
}

replies! {
    pub struct Frame {
        pub scope: String,
        pub success_criteria: Vec<String>,
        pub kind: QuestionKind,
    }

    #[serde(rename_all = "snake_case")]
    pub enum QuestionKind { Lookup, Synthesis, Analysis, Investigation }

    pub struct Plan {
        pub perspectives: Vec<Perspective>,
        pub subquestions: Vec<Subquestion>,
    }

    pub struct Perspective {
        pub name: String,
        pub concern: String,
    }

    pub struct Subquestion {
        pub question: String,
        pub heading: String,
        pub queries: Vec<String>,
    }

    pub struct Extraction {
        pub claims: Vec<Claim>,
    }

    #[expect(clippy::struct_field_names, reason = "the names are what the model sees")]
    pub struct Claim {
        pub passage: usize,
        pub quote: String,
        pub claim: String,
        pub critical: bool,
    }

    pub struct Queries {
        pub queries: Vec<String>,
    }

    pub struct Weighing<V> {
        pub evidence: Vec<Evidence>,
        pub reason: String,
        pub vote: V,
    }

    pub struct Evidence {
        pub passage: usize,
        pub quote: String,
        pub stance: Stance,
    }

    #[serde(rename_all = "snake_case")]
    pub enum Stance { Supports, Contradicts }

    #[serde(rename_all = "snake_case")]
    pub enum DirectVote { Supported, Insufficient, Contradicted }

    #[serde(rename_all = "snake_case")]
    #[expect(clippy::enum_variant_names, reason = "the names are what the model sees")]
    pub enum InverseVote { NoCounterEvidence, WeakCounterEvidence, StrongCounterEvidence }

    #[serde(rename_all = "snake_case")]
    pub enum CrossReferenceVote { Consistent, InTension, Contradicts }

    pub struct Checks {
        pub checks: Vec<Check>,
    }

    pub struct Check {
        pub statement: usize,
        pub reason: String,
        pub support: Support,
    }

    #[serde(rename_all = "snake_case")]
    pub enum Support { Full, Partial, Drifting, Contradicting }

    pub struct Draft {
        pub paragraphs: Vec<Paragraph>,
    }

    pub struct Paragraph {
        pub sentences: Vec<Sentence>,
    }

    pub struct Sentence {
        pub claims: Vec<String>,
        pub text: String,
    }

    pub struct Challenges {
        pub challenges: Vec<Challenge>,
    }

    pub struct Challenge {
        pub passage: usize,
        pub quote: String,
        pub claim: String,
        pub kind: ChallengeKind,
    }

    #[serde(rename_all = "snake_case")]
    pub enum ChallengeKind { ContraryData, FailedCase, Dissent, WeakMethod, OtherExplanation }

    pub struct Faults {
        pub faults: Vec<Fault>,
    }

    pub struct Fault {
        pub sentence: usize,
        pub passage: usize,
        pub quote: String,
        pub problem: String,
        pub kind: FaultKind,
        pub misleading: bool,
    }

    #[serde(rename_all = "snake_case")]
    pub enum FaultKind {
        CitationDrift,
        NumericError,
        Ungrounded,
        MissedCounterArgument,
        ScopeGap,
        GenericRecommendation,
    }
}

impl Reply for Frame {}
impl Reply for Extraction {}
impl Reply for Queries {}
impl Reply for Draft {}
impl Reply for Challenges {}
impl Reply for Faults {}
impl<V: JsonSchema + for<'de> Deserialize<'de>> Reply for Weighing<V> {}

impl Reply for Plan {
    fn objection(&self) -> Option<&'static str> {
        let is_empty =
            self.subquestions.iter().all(|subquestion| subquestion.question.trim().is_empty());
        is_empty.then_some("the plan has no subquestion")
    }
}

impl Reply for Checks {
    fn objection(&self) -> Option<&'static str> {
        self.checks.is_empty().then_some("no statement was checked")
    }
}

/// Prompts count passages from 1.
pub fn quoted(passage: usize, quote: String) -> Quoted {
    Quoted { passage: passage.saturating_sub(1), quote }
}
