//! Progress on stderr: redrawn in place on a terminal, and a line for each step elsewhere.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tercet_method::text::{capitalised, counted, one_line, shorten};
use tercet_models::Download;
use tercet_proto::{Phase, Progress};
use tokio::sync::watch;

use crate::output;

const BAR_WIDTH: usize = 24;

pub struct Display {
    live: Option<ProgressBar>,
    /// The last step announced where nothing can be redrawn.
    announced: Mutex<String>,
}

fn bar(done: u64, total: u64) -> String {
    let filled = (done.min(total) * BAR_WIDTH as u64 / total.max(1)) as usize;
    format!("{}{}", "█".repeat(filled), "░".repeat(BAR_WIDTH - filled))
}

impl Display {
    pub fn new() -> Self {
        let can_redraw = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        let live = can_redraw.then(|| {
            let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {msg}")
                .expect("the template is valid");
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        Self { live, announced: Mutex::default() }
    }

    /// For a process whose log shares stderr.
    pub fn plain() -> Self {
        Self { live: None, announced: Mutex::default() }
    }

    /// Shows the progress of `work` until it ends.
    pub async fn follow<F: Future>(
        self,
        work: impl FnOnce(watch::Sender<Progress>) -> F,
    ) -> F::Output {
        let (progress, mut changes) = watch::channel(Progress::default());
        let show = async {
            while changes.changed().await.is_ok() {
                self.job(&changes.borrow_and_update().clone());
            }
            std::future::pending().await
        };
        tokio::select! {
            output = work(progress) => output,
            never = show => never,
        }
    }

    fn show(&self, step: &str, detail: &str) {
        if let Some(live) = &self.live {
            return live.set_message(format!("{step}  {detail}"));
        }
        let mut announced = self.announced.lock().unwrap_or_else(PoisonError::into_inner);
        if *announced != step {
            output::note(step);
            step.clone_into(&mut announced);
        }
    }

    pub fn note(&self, text: &str) {
        match &self.live {
            Some(live) => live.suspend(|| output::note(text)),
            None => output::note(text),
        }
    }

    pub fn download(&self, Download { model, file, received, total }: Download<'_>) {
        let total = total.unwrap_or(received);
        let detail = format!(
            "\n      {} {} of {}, {file}",
            bar(received, total),
            HumanBytes(received),
            HumanBytes(total)
        );
        self.show(&format!("Downloading {model} (once)"), &detail);
    }

    pub fn reading(&self, done: usize, total: usize) {
        let detail = if done == total {
            "indexing".to_owned()
        } else {
            format!("{} {done}", bar(done as u64, total as u64))
        };
        self.show(&format!("Reading {}", counted(total, "file")), &detail);
    }

    pub fn batch(&self, done: usize, total: usize, waiting: Option<&str>) {
        let waiting =
            waiting.map(|why| format!("; waiting: {}", one_line(why))).unwrap_or_default();
        let step = format!("{done} of {}{waiting}", counted(total, "question"));
        self.show(&step, &bar(done as u64, total as u64));
    }

    fn job(&self, progress: &Progress) {
        let step = match (&progress.waiting, progress.phase) {
            (Some(why), _) => format!("Waiting: {}", one_line(why)),
            (None, Some(phase)) => {
                format!(
                    "{} ({}/{})",
                    capitalised(phase.name()),
                    phase as usize + 1,
                    Phase::ALL.len()
                )
            }
            (None, None) => return,
        };
        let mut lines = vec![format!(
            "{} of {} done",
            progress.tasks_done,
            counted(progress.tasks_started, "task")
        )];
        lines.extend(progress.subquestions.iter().map(|(heading, done)| {
            format!("{} {}", if *done { "✓" } else { "·" }, shorten(&one_line(heading), 66))
        }));
        lines.push(tally(progress));
        self.show(&step, &lines.join("\n      "));
    }
}

pub fn tally(progress: &Progress) -> String {
    format!(
        "{}, {}; {}",
        counted(progress.sources, "source"),
        counted(progress.claims, "claim"),
        output::spend(progress.usage)
    )
}

impl Drop for Display {
    fn drop(&mut self) {
        self.live.iter().for_each(ProgressBar::finish_and_clear);
    }
}
