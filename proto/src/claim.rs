use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ChallengeKind, ClaimId, Digest, Passage, Source, named_enum};

named_enum! {
    ClaimType {
        /// Figures, causes, legal requirements, and whatever the answer leans on.
        Critical = "C1",
        Supporting = "C2",
        Background = "C3",
    }
}

named_enum! {
    Stance { Supports = "supports", Contradicts = "contradicts" }
}

named_enum! {
    Verdict {
        Supported = "supported",
        Disputed = "disputed",
        Refuted = "refuted",
        Unverified = "unverified",
    }
}

named_enum! {
    /// Sorts from the weakest.
    Confidence { Low = "low", Medium = "medium", High = "high" }
}

named_enum! {
    LedgerStatus { Verified = "Verified", Partially = "Partially", Unverified = "Unverified" }
}

named_enum! {
    Path { Direct = "direct", Inverse = "inverse", CrossReference = "cross-reference" }
}

named_enum! {
    Vote {
        Support = "support",
        Neutral = "neutral",
        Oppose = "oppose",
        /// The path had nothing to examine.
        NotApplicable = "not_applicable",
    }
}

/// A quote that code found in a stored source: a passage narrowed to the sentences quoted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub passage: Passage,
    pub stance: Stance,
    /// How firmly the judge held the stance, from 0 to 1.
    pub strength: f64,
}

/// A statement to be tested, with what is needed to understand it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    pub text: String,
    /// The names in the question that it concerns, which its own words may leave out.
    pub about: Vec<String>,
    /// Who made it.
    pub source: Option<Arc<Source>>,
    /// Whether it restates a table row.
    pub tabular: bool,
}

/// A claim as a Researcher or the Critic proposes it: quoted, but not yet judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub assertion: Assertion,
    pub kind: ClaimType,
    pub quote: Passage,
    /// The passage around the quote.
    pub setting: Passage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PathRecord {
    pub path: Path,
    pub vote: Vote,
    pub reason: String,
    pub worker: String,
    /// The hash of all that the path was told.
    pub brief: Digest,
}

/// What a claim answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    /// A position in the plan.
    Subquestion(usize),
    Challenge(ChallengeKind),
}

/// One entry of the ledger.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub assertion: Assertion,
    pub kind: ClaimType,
    pub topic: Topic,
    pub verdict: Verdict,
    pub status: LedgerStatus,
    pub confidence: Confidence,
    pub origins: usize,
    /// How many of the origins have a known site or author.
    pub identified_origins: usize,
    pub opposing_origins: usize,
    /// For ranking only; it is not a probability.
    pub score: f64,
    pub evidence: Vec<Evidence>,
    pub paths: Vec<PathRecord>,
    pub notes: Vec<String>,
}

impl Claim {
    pub fn text(&self) -> &str {
        &self.assertion.text
    }

    /// The quotes of one stance, each with its position in `evidence`.
    pub fn quotes(&self, stance: Stance) -> impl Iterator<Item = (usize, &Passage)> {
        let all = self.evidence.iter().enumerate();
        all.filter(move |(_, e)| e.stance == stance).map(|(index, e)| (index, &e.passage))
    }

    /// Whether a report may speak of it.
    pub fn is_reportable(&self) -> bool {
        matches!(self.verdict, Verdict::Supported | Verdict::Disputed)
    }

    /// The claim as a reader of the report can know it, without the work behind it.
    pub fn published(&self) -> PublishedClaim {
        PublishedClaim {
            id: self.id.clone(),
            assertion: self.assertion.clone(),
            kind: self.kind,
            verdict: self.verdict,
            origins: self.origins,
            evidence: self.evidence.clone(),
        }
    }
}

/// A judged claim with no room for a path's vote or reasoning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedClaim {
    pub id: ClaimId,
    pub assertion: Assertion,
    pub kind: ClaimType,
    pub verdict: Verdict,
    pub origins: usize,
    pub evidence: Vec<Evidence>,
}
