use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Caps, Depth, Digest, FailedSource, JobId, named_enum};

named_enum! {
    JobKind { Research = "research" }
}

named_enum! {
    JobState {
        Queued = "queued",
        Running = "running",
        Waiting = "waiting",
        Paused = "paused",
        Done = "done",
        Partial = "partial",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl JobState {
    /// Whether the job will go on with nobody's help.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

named_enum! {
    Phase {
        Frame = "frame",
        Plan = "plan",
        Retrieve = "retrieve",
        Triangulate = "triangulate",
        Synthesise = "synthesise",
        Evaluate = "evaluate",
        Package = "package",
    }
}

named_enum! {
    Priority { Low = "low", Normal = "normal", High = "high" }
}

/// All that is stamped on a job when it is accepted. It never holds a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub id: JobId,
    pub kind: JobKind,
    pub question: String,
    pub depth: Option<Depth>,
    /// The user's files that could not be read.
    pub unread: Vec<FailedSource>,
    /// Where the dossier goes. `None` for a cluster's job, whose client writes the dossier.
    pub out: Option<String>,
    pub setup: Setup,
    pub priority: Priority,
    /// The jobs of one batch share the slots that a single job would get.
    pub batch: Option<String>,
    pub caps: Caps,
    /// The W3C `traceparent` that all of the job's spans descend from.
    pub trace: Option<String>,
}

impl JobSpec {
    /// Whether a cluster runs it, rather than the process that accepted it.
    pub fn is_served(&self) -> bool {
        self.out.is_none()
    }
}

/// What a worker needs to know in order to equip a role for a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// `YYYY-MM-DD`.
    pub date: String,
    pub model: ModelChoice,
    pub corpus: Option<Corpus>,
    pub search: Vec<SearchService>,
    pub fetch: FetchPolicy,
}

impl Setup {
    /// Takes `today`'s addresses and limits, which may have been mended. What is asked, of which
    /// model and at what price, stays.
    pub fn reach_as(&mut self, today: &Self) {
        if let (ModelChoice::Chat(own), ModelChoice::Chat(new)) = (&mut self.model, &today.model)
            && own.name == new.name
        {
            *own = ChatModel { prices: own.prices.or(new.prices), ..new.clone() };
        }
        if !self.search.is_empty() && !today.search.is_empty() {
            self.search.clone_from(&today.search);
        }
        self.fetch = today.fetch;
    }
}

/// The user's documents as they were when the job was accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Corpus {
    /// The snapshot that lists them.
    pub listing: Digest,
    pub documents: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ModelChoice {
    Local(LocalModels),
    Chat(ChatModel),
}

impl ModelChoice {
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local(_))
    }

    pub fn prices(&self) -> Option<(f64, f64)> {
        match self {
            Self::Local(_) => Some((0.0, 0.0)),
            Self::Chat(chat) => chat.prices,
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Local(_) => "local".to_owned(),
            Self::Chat(chat) => format!("openai:{}", chat.name),
        }
    }
}

/// Hugging Face repositories, or folders that hold their files.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalModels {
    pub ranker: String,
    pub judge: String,
    pub reader: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChatModel {
    pub name: String,
    pub url: String,
    pub context_tokens: usize,
    pub max_output_tokens: usize,
    pub timeout_secs: u64,
    /// Sent only when set, because reasoning models refuse it.
    pub temperature: Option<f64>,
    /// Dollars for a million tokens, in and out.
    pub prices: Option<(f64, f64)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SearchService {
    Searxng { url: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FetchPolicy {
    pub allow_private_hosts: bool,
    pub timeout_secs: u64,
    pub max_bytes: usize,
    pub cache_hours: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Known only where the model's prices are set.
    pub cost_usd: Option<f64>,
    pub searches: u64,
    pub fetches: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.model_calls += other.model_calls;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b);
        self.searches += other.searches;
        self.fetches += other.fetches;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total += part;
            total
        })
    }
}

/// How far a job has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Option<Phase>,
    /// Each subquestion's heading, and whether its research is finished.
    pub subquestions: Vec<(String, bool)>,
    pub sources: usize,
    pub claims: usize,
    pub tasks_started: usize,
    pub tasks_done: usize,
    /// Those of the finished tasks that failed for good, or met a cap.
    pub tasks_failed: usize,
    pub usage: Usage,
    /// Why the job is waiting, while it is.
    pub waiting: Option<String>,
}
