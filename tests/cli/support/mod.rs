//! Running the binary in a folder of its own.

pub mod cluster;
pub mod link;
pub mod process;
pub mod provider;
mod script;
pub mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use process::Process;

pub const QUESTION: &str =
    "When did the Keld Bay barrier open, what did it cost, and has it reduced flooding?";
pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn tercet(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tercet"));
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("TERCET_") || name.starts_with("OTEL_") || name == "OPENAI_API_KEY"
        }) {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("TERCET_HOME", self.path("home")).env("NO_PROXY", "127.0.0.1,localhost");
        command
    }

    /// `research` with a chat model, into `out`. The caller names the sources.
    pub fn ask(&self, question: &str, model: &provider::Provider) -> Command {
        self.tercet(&[
            "research",
            question,
            "--out",
            "out",
            "--model",
            "openai:scripted",
            "--model-url",
            &model.url,
        ])
    }

    pub fn research_examples(&self, model: &provider::Provider) -> Command {
        let mut command = self.ask(QUESTION, model);
        command.args(["--docs", EXAMPLES]);
        command
    }

    /// The dossier's `report.json`, once the dossier has passed its audit.
    pub fn report(&self) -> Value {
        self.tercet(&["audit", "out"]).exits(0);
        serde_json::from_str(&self.read("out/report.json")).unwrap()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.tercet(arguments).args(["--format", "json"]).exits(0).stdout)
            .unwrap()
    }

    /// The status of the newest job.
    pub fn job(&self) -> Value {
        self.json(&["status", text(&self.json(&["jobs"])[0]["id"])])
    }
}

pub trait Run {
    /// Runs to the end, and checks the exit code.
    fn exits(&mut self, code: i32) -> Outcome;
    /// Runs until it hangs at a failpoint.
    fn hangs_at(&mut self, point: &str) -> Process;
}

impl Run for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Outcome {
        let output = self.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let outcome = Outcome { code: output.status.code(), stdout, stderr };
        assert_eq!(outcome.code, Some(code), "{outcome:#?}");
        outcome
    }

    fn hangs_at(&mut self, point: &str) -> Process {
        let process = Process::start(self.env("TERCET_FAILPOINTS", format!("{point}=hang")));
        process.says("failpoint");
        process
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
pub fn claim<'a>(report: &'a Value, words: &str) -> &'a Value {
    let found = items(&report["claims"]).iter().find(|claim| text(&claim["text"]).contains(words));
    found.unwrap_or_else(|| panic!("no claim says {words:?}: {:#}", report["claims"]))
}

#[track_caller]
pub fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "{part:?} is not in:\n{whole}");
}

/// Every file under `folder`, by its path from there.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let nested = entries.flat_map(|entry| {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files(&entry.path()).into_iter().map(|file| name.join(file)).collect()
        } else {
            vec![name]
        }
    });
    nested.collect()
}
