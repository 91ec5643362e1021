//! What the leading coordinator knows of its cluster.

use serde::{Deserialize, Serialize};

/// The counts begin at zero when a coordinator takes the lead.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterStatus {
    pub workers: Vec<WorkerStatus>,
    /// Tasks that wait for a slot.
    pub tasks_queued: usize,
    /// Attempts that ended with a result.
    pub tasks_done: u64,
    /// Attempts that ended with an error.
    pub tasks_failed: u64,
    /// Attempts whose worker was lost.
    pub tasks_lost: u64,
    /// Tasks taken over from an earlier connection, so that they did not run again.
    pub tasks_adopted: u64,
    /// Results that came after their task had gone to another worker.
    pub stale_results: u64,
    pub workers_lost: u64,
    pub actor_restarts: u64,
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerStatus {
    pub name: String,
    pub slots: usize,
    pub running: usize,
    pub draining: bool,
    pub tasks_done: u64,
    /// How often a worker of this name has joined again.
    pub restarts: u64,
}
