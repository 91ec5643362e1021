//! Each role's brief and result. A result has no room for what its role may not say.

use serde::{Deserialize, Serialize};

use crate::{
    Assertion, Candidate, Challenge, CitationFinding, Contract, Depth, DraftSentence, Evaluation,
    Evidence, JobId, Passage, Plan, PublishedClaim, Rejection, Section, SectionKind, Setup,
    Subquestion, TaskRecord, Trail, Usage, Vote, named_enum,
};

named_enum! {
    Role {
        Planner = "planner",
        Researcher = "researcher",
        Verifier = "verifier",
        Citation = "citation",
        Editor = "editor",
        Critic = "critic",
        Evaluator = "evaluator",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FrameBrief {
    pub question: String,
    pub depth: Option<Depth>,
    pub date: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanBrief {
    pub contract: Contract,
}

/// How much of the web a task may use. The user's own documents cost neither.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub searches: usize,
    pub fetches: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResearchBrief {
    pub question: String,
    pub subquestion: Subquestion,
    pub allowance: Allowance,
    pub max_claims: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The most useful first.
    pub candidates: Vec<Candidate>,
    /// How many proposed claims code threw out, for a quote or a fact that is not in the source.
    pub discarded: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DirectBrief {
    pub claim: Assertion,
    pub gathered: Vec<Passage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InverseBrief {
    pub claim: Assertion,
    pub gathered: Vec<Passage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CrossReferenceBrief {
    pub claim: Assertion,
    /// Other claims, each with its checked quote.
    pub related: Vec<(String, Passage)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    pub vote: Vote,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

impl Ballot {
    pub fn without_evidence(vote: Vote, reason: impl Into<String>) -> Self {
        Self { vote, reason: reason.into(), evidence: Vec::new() }
    }
}

/// A statement, and the quotes that are meant to bear it out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CitedStatement {
    pub text: String,
    pub quotes: Vec<Passage>,
    /// Whether it is offered as reasoning from the quotes rather than as what they say.
    pub inference: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CitationBrief {
    pub statements: Vec<CitedStatement>,
    pub follow_links: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WriteBrief {
    pub contract: Contract,
    pub kind: SectionKind,
    /// The question that the section answers.
    pub subject: String,
    pub claims: Vec<PublishedClaim>,
    /// What the reader will already have read.
    pub already_said: Vec<String>,
    /// When not empty, only these sentences are to be written again.
    pub rewrite: Vec<Rejection>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CriticBrief {
    pub contract: Contract,
    pub findings: Vec<PublishedClaim>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EvaluationBrief {
    pub contract: Contract,
    pub sections: Vec<Section>,
    /// What the report's citations open.
    pub cited: Vec<PublishedClaim>,
}

/// A brief, tied to the one type of result that answers it.
pub trait Task: Into<Brief> + Send + 'static {
    type Output: Send + 'static;

    fn wrap(output: Self::Output) -> Output;
    fn extract(output: Output) -> Option<Self::Output>;
}

macro_rules! tasks {
    ($($name:ident: $role:ident, $brief:ty => $output:ty;)+) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub enum Brief {
            $($name($brief)),+
        }

        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub enum Output {
            $($name($output)),+
        }

        impl Brief {
            pub fn role(&self) -> Role {
                match self {
                    $(Self::$name(_) => Role::$role),+
                }
            }
        }

        $(
            impl From<$brief> for Brief {
                fn from(brief: $brief) -> Self {
                    Self::$name(brief)
                }
            }

            impl Task for $brief {
                type Output = $output;

                fn wrap(output: $output) -> Output {
                    Output::$name(output)
                }

                fn extract(output: Output) -> Option<$output> {
                    match output {
                        Output::$name(output) => Some(output),
                        _ => None,
                    }
                }
            }
        )+
    };
}

tasks! {
    Frame: Planner, FrameBrief => Contract;
    Plan: Planner, PlanBrief => Plan;
    Research: Researcher, ResearchBrief => Findings;
    Direct: Verifier, DirectBrief => Ballot;
    Inverse: Verifier, InverseBrief => Ballot;
    CrossReference: Verifier, CrossReferenceBrief => Ballot;
    Cite: Citation, CitationBrief => Vec<CitationFinding>;
    Write: Editor, WriteBrief => Vec<Vec<DraftSentence>>;
    Criticise: Critic, CriticBrief => Vec<Challenge>;
    Evaluate: Evaluator, EvaluationBrief => Evaluation;
}

impl Output {
    /// Every quote that the result offers as evidence.
    pub fn quotes(&self) -> Vec<&Passage> {
        match self {
            Self::Research(findings) => findings.candidates.iter().map(|c| &c.quote).collect(),
            Self::Direct(ballot) | Self::Inverse(ballot) | Self::CrossReference(ballot) => {
                ballot.evidence.iter().map(|e| &e.passage).collect()
            }
            Self::Criticise(challenges) => challenges.iter().map(|c| &c.candidate.quote).collect(),
            Self::Frame(_) | Self::Plan(_) | Self::Cite(_) | Self::Write(_) | Self::Evaluate(_) => {
                Vec::new()
            }
        }
    }
}

/// Names one attempt at one task. A result with a ticket that is no longer live is ignored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket(pub u64);

/// One attempt at a task, as a worker receives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub ticket: Ticket,
    pub job: JobId,
    pub step: String,
    /// The task's name in the journal.
    pub key: String,
    pub setup: Setup,
    pub brief: Brief,
    /// Whether even the local models need a permit, because the job's tokens are capped.
    pub capped: bool,
    /// The W3C `traceparent` of the task's span.
    pub trace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum TaskError {
    /// This attempt failed; another may not.
    #[error("{0}")]
    Failed(String),
    /// The provider is down or busy. Waiting uses no attempt.
    #[error("{0}")]
    Outage(String),
    /// Nothing will work until a person mends a key, an account or a setting.
    #[error("{0}")]
    Blocked(String),
    /// The job may spend no more on this kind of task.
    #[error("{0}")]
    Capped(String),
}

/// A worker's answer to an assignment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub ticket: Ticket,
    pub result: Result<Output, TaskError>,
    pub trail: Trail,
    pub usage: Usage,
}

impl Completion {
    /// For an attempt that gave no account of itself.
    pub fn failed(ticket: Ticket, error: TaskError) -> Self {
        Self { ticket, result: Err(error), trail: Trail::default(), usage: Usage::default() }
    }
}

/// What the journal holds of a task. `output` is `None` when it failed for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub record: TaskRecord,
    pub trail: Trail,
    pub output: Option<Output>,
}
