use serde::{Deserialize, Serialize};

use crate::named_enum;

named_enum! {
    /// How much work a question gets: the method's types A to D.
    Depth {
        Quick = "quick",
        Standard = "standard",
        Thorough = "thorough",
        Exhaustive = "exhaustive",
    }
}

/// What one job may spend on retrieval, and how many critical claims it verifies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub subquestions: usize,
    pub searches: usize,
    pub fetches: usize,
    pub verified_claims: usize,
}

/// What the job has agreed to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub question: String,
    pub depth: Depth,
    /// The date on which the job was accepted, as `YYYY-MM-DD`.
    pub as_of: String,
    /// The place, period and exclusions that the question itself states.
    pub scope: Option<String>,
    /// What a complete answer must contain.
    pub success_criteria: Vec<String>,
    pub origins_needed: usize,
    pub budget: Budget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub perspectives: Vec<Perspective>,
    pub subquestions: Vec<Subquestion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Perspective {
    pub name: String,
    pub concern: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subquestion {
    /// The question, worded so that it can be understood alone.
    pub text: String,
    /// The title of its section in the report.
    pub heading: String,
    /// From broad to narrow.
    pub queries: Vec<String>,
}
