//! A process that runs in the background.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Only so that a broken test ends. No test depends on how long anything takes.
const PATIENCE: Duration = Duration::from_mins(3);

/// Looks again and again until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Dropping it is `kill -9`.
pub struct Process {
    child: Child,
    log: Arc<Mutex<Vec<String>>>,
    reader: Option<std::thread::JoinHandle<()>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (stderr, log) = (child.stderr.take().unwrap(), Arc::<Mutex<Vec<String>>>::default());
        let lines = log.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                lines.lock().unwrap().push(line);
            }
        });
        Self { child, log, reader: Some(reader) }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().join("\n")
    }

    /// Waits for `words` on stderr, and returns the rest of their line.
    #[track_caller]
    pub fn says(&self, words: &str) -> String {
        eventually(words, || {
            let is_over = self.reader.as_ref().is_none_or(std::thread::JoinHandle::is_finished);
            let log = self.log();
            let rest = log.split_once(words).map(|(_, rest)| rest.lines().next().unwrap_or(""));
            assert!(rest.is_some() || !is_over, "the process ended before it said {words:?}");
            rest.map(str::to_owned)
        })
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for the end, checks the exit code, and returns all of stderr.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(status.code(), Some(code));
        self.log()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- process {}\n{}", self.id(), self.log());
        }
    }
}
