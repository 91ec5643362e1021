//! The bodies of requests and replies.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tercet_proto::{
    Caps, ClusterStatus, Depth, Digest, FailedSource, JobId, JobKind, JobState, ModelChoice,
    Priority, Progress, SearchService, Setup,
};
use tercet_store::{Charge, JobRecord, Store, StoreError};

/// A new job.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub question: String,
    pub depth: Option<Depth>,
    pub priority: Option<Priority>,
    pub batch: Option<String>,
    #[serde(default)]
    pub caps: Caps,
    /// The hash of an uploaded text that lists the documents.
    pub documents: Option<Digest>,
    /// The client's files that could not be read, for the report to name.
    #[serde(default)]
    pub unread: Vec<FailedSource>,
    /// Whether to search the web. By default, only when there are no documents.
    pub web: Option<bool>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resumption {
    /// Those that are set replace the job's own.
    pub caps: Caps,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobView {
    pub id: JobId,
    pub kind: JobKind,
    pub question: String,
    pub state: JobState,
    pub created_at: String,
    pub priority: Priority,
    pub batch: Option<String>,
    pub caps: Caps,
    /// What counts against the caps on money and tokens, if it has either.
    pub charged: Option<Charge>,
    #[serde(flatten)]
    pub progress: Progress,
    pub out: Option<String>,
    /// Why it paused or failed.
    pub message: Option<String>,
}

impl From<JobRecord> for JobView {
    fn from(JobRecord { spec, created_at, state, progress, charged, message }: JobRecord) -> Self {
        Self {
            id: spec.id,
            kind: spec.kind,
            question: spec.question,
            state,
            created_at,
            priority: spec.priority,
            batch: spec.batch,
            caps: spec.caps,
            charged: spec.caps.limit_spending().then_some(charged),
            progress,
            out: spec.out,
            message,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobList {
    pub jobs: Vec<JobView>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Texts {
    pub texts: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Digests {
    pub digests: Vec<Digest>,
}

/// The services that a server's jobs use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Defaults {
    pub model: String,
    pub model_url: Option<String>,
    pub search: Vec<String>,
    pub allow_private_hosts: bool,
}

impl Defaults {
    pub(crate) fn of(setup: &Setup) -> Self {
        let search = |SearchService::Searxng { url }: &_| format!("searxng={url}");
        Self {
            model: setup.model.label(),
            model_url: match &setup.model {
                ModelChoice::Chat(chat) => Some(chat.url.clone()),
                ModelChoice::Local(_) => None,
            },
            search: setup.search.iter().map(search).collect(),
            allow_private_hosts: setup.fetch.allow_private_hosts,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClusterView {
    /// `None` between one leader and the next.
    pub leader: Option<String>,
    /// How many times the lead has been taken.
    pub epoch: Option<u64>,
    pub jobs: BTreeMap<JobState, u64>,
    #[serde(flatten)]
    pub status: ClusterStatus,
}

impl ClusterView {
    pub async fn read(store: &Store) -> Result<Self, StoreError> {
        let leader = store.leader().await?;
        Ok(Self {
            leader: leader.as_ref().map(|leader| leader.name.clone()),
            epoch: leader.as_ref().map(|leader| leader.epoch),
            jobs: store.job_counts().await?,
            status: leader.map(|leader| leader.status).unwrap_or_default(),
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: Problem,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
}
