//! What the Citation actor, the Critic and the Evaluator find.

use serde::{Deserialize, Serialize};

use crate::{Candidate, named_enum};

named_enum! {
    Link {
        /// One of the user's own documents, which has no link to follow.
        Stored = "stored",
        Live = "live",
        Redirected = "redirected",
        Paywalled = "paywalled",
        Dead = "dead",
        /// The site did not answer, which says nothing of the page.
        Unreachable = "unreachable",
        Unchecked = "unchecked",
    }
}

named_enum! {
    /// How well quotes bear out a statement.
    Support {
        Full = "full",
        Partial = "partial",
        Drifting = "drifting",
        Contradicting = "contradicting",
        /// The quote is not in its source.
        Mismatched = "mismatched",
        Unchecked = "unchecked",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CitationFinding {
    pub link: Link,
    pub support: Support,
    pub reason: String,
}

named_enum! {
    ChallengeKind {
        ContraryData = "contrary data",
        FailedCase = "failed case",
        Dissent = "dissent",
        WeakMethod = "weak method",
        OtherExplanation = "other explanation",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    pub kind: ChallengeKind,
    pub candidate: Candidate,
}

named_enum! {
    FaultCode {
        CitationDrift = "CD",
        MissingEvidence = "ME",
        OriginsNotIndependent = "IV",
        NumericError = "NE",
        ScopeGap = "SG",
        Ungrounded = "HL",
        Contradiction = "CT",
        GenericRecommendation = "GR",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub code: FaultCode,
    /// Red faults would mislead; the rest are yellow.
    pub red: bool,
    /// The sentence at fault, counted from 0 through the report that was evaluated.
    pub sentence: Option<usize>,
    pub problem: String,
    /// The words of that sentence.
    pub subject: Option<String>,
    /// Whether the sentence has since been removed.
    pub mended: bool,
}

impl Fault {
    pub fn new(
        code: FaultCode,
        red: bool,
        sentence: Option<usize>,
        problem: impl Into<String>,
    ) -> Self {
        Self { code, red, sentence, problem: problem.into(), subject: None, mended: false }
    }
}

named_enum! {
    Check {
        Origins = "Critical claims have enough origins",
        Citations = "Citations support their sentences",
        Scope = "The scope is covered and not exceeded",
        Contract = "The contract is met",
        Belief = "The stated belief is tested",
        Recommendations = "Recommendations are grounded",
        Limits = "Limits are stated",
        Sourced = "Nothing is unsourced",
        CounterArguments = "No major counter-argument is missed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// `None` where the check does not apply.
    pub checklist: Vec<(Check, Option<bool>)>,
    pub faults: Vec<Fault>,
}
