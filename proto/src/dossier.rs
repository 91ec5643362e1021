use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    CitationFinding, Claim, ClaimId, Contract, Digest, Evaluation, FailedSource, JobId, JobState,
    OriginId, Plan, QueryRecord, Rejection, Role, Section, Source, SourceId, Usage, named_enum,
};

named_enum! {
    Conclusion {
        Answered = "answered",
        NothingFound = "nothing_found",
        /// Failures or a cap kept the job from finding out.
        CutShort = "cut_short",
    }
}

/// A finished job, whole. With the snapshots that it names, it is all that a dossier holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    pub job: JobId,
    pub model: String,
    pub conclusion: Conclusion,
    pub contract: Contract,
    pub plan: Plan,
    pub sections: Vec<Section>,
    pub claims: Vec<Claim>,
    pub catalog: Vec<CatalogEntry>,
    pub failed_sources: Vec<FailedSource>,
    /// Each query with the step that made it.
    pub queries: Vec<(String, QueryRecord)>,
    pub citation_checks: Vec<CitationCheck>,
    pub evaluation: Option<Evaluation>,
    /// Sentences kept out of the report, by code or on the Evaluator's word.
    pub rejections: Vec<Rejection>,
    pub tasks: Vec<TaskRecord>,
}

impl Dossier {
    pub fn state(&self) -> JobState {
        match self.conclusion {
            Conclusion::CutShort => JobState::Partial,
            Conclusion::Answered | Conclusion::NothingFound => JobState::Done,
        }
    }

    pub fn usage(&self) -> Usage {
        self.tasks.iter().map(|task| task.usage).sum()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CatalogEntry {
    pub id: SourceId,
    pub source: Arc<Source>,
    pub origin: OriginId,
    /// The sources that it shares its origin with, and why.
    pub lineage: Vec<(SourceId, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CitationCheck {
    pub claim: ClaimId,
    pub locator: String,
    pub finding: CitationFinding,
}

/// One journaled task, without its result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    pub step: String,
    pub role: Role,
    pub brief: Digest,
    pub worker: String,
    pub attempts: u32,
    pub usage: Usage,
    /// Why it failed for good.
    pub failure: Option<String>,
    /// Whether the failure is that the job reached a cap.
    pub capped: bool,
}
