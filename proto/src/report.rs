use serde::{Deserialize, Serialize};

use crate::{ClaimId, Confidence, named_enum};

named_enum! {
    /// In the order of a report.
    SectionKind {
        Warning = "warning",
        Answer = "answer",
        Findings = "findings",
        Disputes = "disputes",
        Unconfirmed = "unconfirmed",
        Challenges = "challenges",
        Implications = "implications",
        Limitations = "limitations",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub kind: SectionKind,
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn sentences(&self) -> impl Iterator<Item = &Sentence> {
        self.blocks.iter().flat_map(|block| &block.sentences)
    }
}

named_enum! {
    Layout {
        Paragraph = "paragraph",
        List = "list",
        /// The sides of a disagreement.
        Dispute = "dispute",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub layout: Layout,
    pub sentences: Vec<Sentence>,
}

/// A statement with its citations, or, with none, a remark by Tercet on its own work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sentence {
    /// Whose words these are, where they cannot be understood without knowing.
    pub speaker: Option<String>,
    pub text: String,
    pub citations: Vec<Citation>,
    pub confidence: Option<Confidence>,
    /// A qualification that code attaches, such as "disputed".
    pub caveat: Option<String>,
}

impl Sentence {
    pub fn remark(text: impl Into<String>) -> Self {
        Self {
            speaker: None,
            text: text.into(),
            citations: Vec::new(),
            confidence: None,
            caveat: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub claim: ClaimId,
    /// A position in the claim's evidence.
    pub evidence: usize,
}

/// A sentence as the Editor writes it. It has no room for a link or a citation number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DraftSentence {
    pub text: String,
    pub claims: Vec<ClaimId>,
}

/// A drafted sentence that failed a check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub sentence: DraftSentence,
    pub reason: String,
}
