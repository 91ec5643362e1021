//! Running a job in this process, and delivering its dossier: `resume`, `export`, and the second
//! half of `research`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tercet_actors::{Halt, Limits, Node};
use tercet_method::text::counted;
use tercet_models::Models;
use tercet_proto::{
    Conclusion, Dossier, JobSpec, JobState, ModelChoice, Progress, SearchService, Setup, Verdict,
};
use tercet_report::{Draft, Report, Snapshots};
use tercet_sources::Searxng;
use tercet_store::{JobLock, Store};
use tokio::sync::watch;

use super::find_job;
use crate::cli::{Access, Format, JobRef};
use crate::exit::{Exit, Failure};
use crate::output;
use crate::progress::Display;
use crate::settings::Settings;

pub struct Runner {
    pub store: Store,
    pub display: Display,
    models: Arc<Models>,
    limits: Limits,
    format: Format,
}

impl Runner {
    pub fn new(store: Store, settings: &Settings, format: Format) -> Self {
        Self {
            store,
            display: Display::new(),
            models: Arc::default(),
            limits: settings.limits(),
            format,
        }
    }

    /// Tries each service, and downloads what the local models need.
    pub async fn prepare(&self, setup: &Setup) -> Result<(), Failure> {
        for SearchService::Searxng { url } in &setup.search {
            Searxng::new(url, Duration::from_secs(setup.fetch.timeout_secs))?.probe().await?;
        }
        Ok(self.models.prepare(&setup.model, &|download| self.display.download(download)).await?)
    }

    pub async fn run(self, spec: JobSpec, _lock: JobLock) -> Result<Exit, Failure> {
        let Self { store, display, models, limits, format } = self;
        let interrupted = interruption()?;
        let run = store.begin_run(&spec.id).await?;
        display.note(&format!("Job {}", spec.id));
        let node = Node::start(store.clone(), models, limits).await?;
        let (progress, mut changes) = watch::channel(Progress::default());
        let follow = async {
            while changes.changed().await.is_ok() {
                display.job(&changes.borrow_and_update().clone());
            }
            std::future::pending::<()>().await;
        };
        let outcome = tokio::select! {
            outcome = node.run(spec.clone(), run.clone(), progress) => Some(outcome),
            () = interrupted => None,
            () = follow => None,
        };
        drop((node, display));
        let failure = match outcome {
            Some(Ok(dossier)) => {
                return deliver(&store, &dossier, Path::new(&spec.out), format).await;
            }
            Some(Err(Halt::Cancelled)) => {
                Failure::new(Exit::Incomplete, format!("Job {} was cancelled.", spec.id))
            }
            Some(Err(halt)) => halt.into(),
            None => {
                // It may have ended in the same instant, and then that ending stands.
                let _ = store.halt_run(&run, JobState::Paused, "it was interrupted").await;
                Failure::new(Exit::Interrupted, "Stopped.")
            }
        };
        Err(failure
            .with_hint(format!("Finished work is kept. To carry on: tercet resume {}", spec.id)))
    }
}

/// Ends at Ctrl-C, or when the system asks the process to stop.
#[cfg(unix)]
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

pub async fn resume(
    job: &JobRef,
    access: &Access,
    settings: &Settings,
    format: Format,
) -> Result<Exit, Failure> {
    let (store, record) = find_job(job).await?;
    let mut spec = record.spec;
    let lock = store.lock_job(&spec.id).await?;
    let out = Path::new(&spec.out);
    let result = store.result(&spec.id).await?;
    if let Some(dossier) =
        result.filter(|dossier| dossier.tasks.iter().all(|task| task.failure.is_none()))
    {
        return if tercet_report::is_published(&dossier, out) {
            announce(&dossier, out, format)
        } else {
            deliver(&store, &dossier, out, format).await
        };
    }

    let allowed = spec.setup.fetch.allow_private_hosts;
    spec.setup.fetch = settings.fetch_policy(access);
    spec.setup.fetch.allow_private_hosts |= allowed;
    if let ModelChoice::Chat(chat) = &mut spec.setup.model {
        *chat = tercet_proto::ChatModel {
            prices: chat.prices,
            ..settings.chat_model(&chat.name, &chat.url, access)?
        };
    }
    let runner = Runner::new(store, settings, format);
    runner.prepare(&spec.setup).await?;
    runner.run(spec, lock).await
}

pub async fn export(job: &JobRef, out: &Path, format: Format) -> Result<Exit, Failure> {
    let (store, record) = find_job(job).await?;
    let id = &record.spec.id;
    let unfinished = || {
        Failure::usage(format!(
            "job {id} has no dossier yet: it is {}. `tercet resume {id}` finishes it.",
            record.state
        ))
    };
    let dossier = store.result(id).await?.ok_or_else(unfinished)?;
    let out = std::path::absolute(out)?;
    tercet_report::check_destination(&out, id).map_err(Failure::usage)?;
    deliver(&store, &dossier, &out, format).await.map(|_| Exit::Done)
}

async fn deliver(
    store: &Store,
    dossier: &Dossier,
    out: &Path,
    format: Format,
) -> Result<Exit, Failure> {
    let mut snapshots = Snapshots::new();
    for digest in dossier.catalog.iter().map(|entry| &entry.source.document.snapshot) {
        snapshots.insert(digest.clone(), store.snapshot(digest).await?);
    }
    let kept = |error| {
        Failure::from(error).with_hint(format!(
            "The result is kept. To write it elsewhere: tercet export {} --out DIR",
            dossier.job
        ))
    };
    let draft = Draft::write(dossier, &snapshots, out).map_err(kept)?;
    tercet_actors::failpoint::reach("publish").await;
    draft.publish().map_err(kept)?;
    announce(dossier, out, format)
}

fn announce(dossier: &Dossier, out: &Path, format: Format) -> Result<Exit, Failure> {
    let report = Report::of(dossier);
    let mut value = serde_json::to_value(&report)?;
    value["id"] = dossier.job.as_str().into();
    value["out"] = out.display().to_string().into();
    output::result(format, &value, || {
        let folder = output::short_path(out);
        if format == Format::Text {
            return format!(
                "{}\n\nDossier: {folder} (open report.html)",
                tercet_report::answer_text(&report)
            );
        }
        let count =
            |verdict| dossier.claims.iter().filter(|claim| claim.verdict == verdict).count();
        let (claims, supported, disputed) = (
            counted(dossier.claims.len(), "claim"),
            count(Verdict::Supported),
            count(Verdict::Disputed),
        );
        format!(
            "{} {}: {claims}, {supported} supported, {disputed} disputed; {folder}",
            dossier.job, dossier.conclusion
        )
    })?;
    if dossier.tasks.iter().any(|task| task.failure.is_some()) {
        output::note(&format!(
            "Some tasks failed, as the report says. To try them again: tercet resume {}",
            dossier.job
        ));
    }
    Ok(if dossier.conclusion == Conclusion::Answered { Exit::Done } else { Exit::Incomplete })
}
