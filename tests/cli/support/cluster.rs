//! Coordinators and workers as real processes, each with a home of its own.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::process::{Process, eventually};
use super::provider::Provider;
use super::{EXAMPLES, Run, Sandbox, text};

/// Short, so that tests of silence end soon.
const TIMEOUT_SECS: &str = "4";

static PROCESSES: AtomicUsize = AtomicUsize::new(0);

pub struct Coordinator {
    pub process: Process,
    pub api: String,
    /// Where workers join.
    pub door: String,
}

/// A new database on the server that `TERCET_TEST_POSTGRES` names, or else a SQLite file.
pub fn new_store(sandbox: &Sandbox) -> String {
    let Ok(server) = std::env::var("TERCET_TEST_POSTGRES") else {
        return format!("sqlite:{}", sandbox.path("cluster.db").display());
    };
    let name = format!("test_{}", fastrand::u64(..));
    Command::new("psql").args([&server, "-c", &format!("CREATE DATABASE {name}")]).exits(0);
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

impl Sandbox {
    fn node(&self, arguments: &[&str]) -> Command {
        let home = format!("home-{}", PROCESSES.fetch_add(1, Ordering::Relaxed));
        let mut command = self.tercet(arguments);
        command.env("TERCET_HOME", self.path(&home));
        command.env("TERCET_CLUSTER__TIMEOUT_SECS", TIMEOUT_SECS);
        command.env("TERCET_CLUSTER__LEASE_SECS", TIMEOUT_SECS);
        command
    }

    /// A coordinator that runs no task itself. Later flags override these.
    pub fn serve(&self, store: &str, model: &Provider) -> Command {
        let mut command = self.node(&["serve", "--store", store, "--slots", "0"]);
        command.args(["--listen", "127.0.0.1:0", "--cluster-listen", "127.0.0.1:0"]);
        command.args(["--model", "openai:scripted", "--model-url", &model.url]);
        command
    }

    pub fn worker(&self, name: &str, doors: &[&str]) -> Command {
        let mut command = self.node(&["worker", "--name", name]);
        command.args(doors.iter().flat_map(|door| ["--join", door]));
        command
    }
}

/// Starts a worker, and waits until it has joined.
pub fn joined(worker: &mut Command) -> Process {
    let process = Process::start(worker);
    process.says("joined ");
    process
}

impl Coordinator {
    pub fn start(serve: &mut Command) -> Self {
        let process = Process::start(serve);
        Self {
            api: process.says("the API is at "),
            door: process.says("workers join at "),
            process,
        }
    }

    /// A command of a client of this coordinator.
    pub fn client(&self, sandbox: &Sandbox, arguments: &[&str]) -> Command {
        let mut command = sandbox.tercet(arguments);
        command.args(["--server", &self.api]);
        command
    }

    pub fn research(&self, sandbox: &Sandbox, question: &str, out: &str) -> Command {
        self.client(sandbox, &["research", question, "--docs", EXAMPLES, "--out", out])
    }

    pub fn json(&self, sandbox: &Sandbox, arguments: &[&str]) -> Value {
        let output = self.client(sandbox, arguments).args(["--format", "json"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// Waits until the cluster's status passes `test`.
    #[track_caller]
    pub fn shows(&self, sandbox: &Sandbox, test: impl Fn(&Value) -> bool) -> Value {
        eventually("a status", || Some(self.json(sandbox, &["cluster", "status"])).filter(&test))
    }
}

/// Leaves a job with a cluster, and returns its id.
pub fn detach(research: &mut Command) -> String {
    research.arg("--detach").exits(0).stdout.trim().to_owned()
}

/// Every task that a dossier records.
pub fn tasks(sandbox: &Sandbox, dossier: &str) -> Vec<Value> {
    let folder = format!("{dossier}/07_working_notes/agent_outputs");
    let read = |file: &std::path::PathBuf| -> Vec<Value> {
        serde_json::from_str(&sandbox.read(&format!("{folder}/{}", file.display()))).unwrap()
    };
    let mut tasks: Vec<_> = super::files(&sandbox.path(&folder)).iter().flat_map(read).collect();
    tasks.sort_by_key(|task| text(&task["step"]).to_owned());
    tasks
}
