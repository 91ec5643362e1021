//! Leaving jobs with a cluster, and collecting them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tercet_actors::Ingested;
use tercet_proto::{JobId, JobState, Progress};
use tercet_server::{Client, ClientError, Defaults, JobView};
use tercet_store::Store;
use tokio::sync::watch;

use super::deliver::Finished;
use crate::cli::{Servers, Services};
use crate::exit::{Exit, Failure};
use crate::{settings, signals};

const POLL_INTERVAL: Duration = Duration::from_millis(400);
const UPLOAD_BYTES: usize = 4 * 1024 * 1024;

pub fn refused(error: ClientError) -> Failure {
    if error.is_misuse() { Failure::usage(error) } else { error.into() }
}

/// A cluster's services are its operator's choice. A flag may only repeat that choice.
pub fn check_services(flags: &Services, defaults: &Defaults) -> Result<(), Failure> {
    let bare = |url: &String| url.trim_end_matches('/').to_owned();
    let searches: Vec<_> = defaults.search.iter().map(bare).collect();
    let (model_url, own_url) = (&flags.access.model_url, &defaults.model_url);
    let differences = [
        ("--model", flags.model.as_ref().is_some_and(|model| *model != defaults.model)),
        (
            "--model-url",
            model_url.is_some() && model_url.as_ref().map(bare) != own_url.as_ref().map(bare),
        ),
        ("--search", flags.search.iter().any(|search| !searches.contains(&bare(search)))),
        (
            "--allow-private-hosts",
            flags.access.allow_private_hosts && !defaults.allow_private_hosts,
        ),
    ];
    let Some((flag, _)) = differences.into_iter().find(|(_, differs)| *differs) else {
        return Ok(());
    };
    let search = if searches.is_empty() { "no search".to_owned() } else { searches.join(", ") };
    Err(Failure::usage(format!(
        "{flag} differs from what the server uses ({}, {search}). Leave it out, or give it to `tercet serve`.",
        defaults.model
    )))
}

/// Sends the texts that the cluster does not have yet.
pub async fn upload(client: &Client, store: &Store, documents: &Ingested) -> Result<(), Failure> {
    let snapshots = documents.documents.iter().map(|document| document.snapshot.clone());
    let digests: Vec<_> = snapshots.chain([documents.corpus.listing.clone()]).collect();
    let missing = client.missing_texts(&digests).await.map_err(refused)?;
    let (mut texts, mut bytes) = (Vec::new(), 0);
    let ours: std::collections::BTreeSet<_> = digests.iter().collect();
    let mut missing = missing.iter().filter(|digest| ours.contains(digest)).peekable();
    while let Some(digest) = missing.next() {
        let text = store.snapshot(digest).await?;
        bytes += text.len();
        texts.push(text);
        if bytes >= UPLOAD_BYTES || missing.peek().is_none() {
            client.upload(std::mem::take(&mut texts)).await.map_err(refused)?;
            bytes = 0;
        }
    }
    Ok(())
}

/// Where this machine notes the folders that its jobs on clusters are bound for.
fn destinations() -> Result<PathBuf, Failure> {
    Ok(settings::home()?.join("destinations"))
}

pub fn remember_destination(job: &JobId, out: &Path) -> Result<(), Failure> {
    let folder = destinations()?;
    fs::create_dir_all(&folder)?;
    Ok(fs::write(folder.join(job.as_str()), out.display().to_string())?)
}

pub fn destination(job: &JobId) -> Option<PathBuf> {
    let note = job.is_well_formed().then_some(destinations().ok()?.join(job.as_str()))?;
    fs::read_to_string(note).ok().map(PathBuf::from)
}

pub fn all_destinations() -> Vec<PathBuf> {
    let notes = destinations().ok().and_then(|folder| fs::read_dir(folder).ok());
    let notes = notes.into_iter().flatten().flatten();
    notes.filter_map(|note| fs::read_to_string(note.path()).ok().map(PathBuf::from)).collect()
}

pub async fn download(client: &Client, job: &JobView) -> Result<Finished, ClientError> {
    let bundle = client.dossier(&job.id).await?;
    Ok(Finished { id: job.id.clone(), bundle })
}

/// Follows a job to its end. It waits for as long as no coordinator answers.
pub async fn collect(
    client: &Client,
    servers: &Servers,
    id: &JobId,
    progress: watch::Sender<Progress>,
) -> Result<Finished, Failure> {
    let resume = servers.resume_command(id);
    let look = async || -> Result<Option<Result<Finished, Failure>>, ClientError> {
        let job = client.job(id.as_str()).await?;
        let why = job.message.clone().unwrap_or_default();
        Ok(Some(match job.state {
            JobState::Done | JobState::Partial => Ok(download(client, &job).await?),
            JobState::Paused | JobState::Failed => Err(Failure::new(Exit::Failed, why)),
            JobState::Cancelled => {
                Err(Failure::new(Exit::Incomplete, format!("Job {id} was cancelled.")))
            }
            JobState::Queued | JobState::Running | JobState::Waiting => {
                let queued = (job.state == JobState::Queued).then(|| "it is queued".to_owned());
                progress.send_replace(Progress {
                    waiting: queued.or(job.progress.waiting),
                    ..job.progress
                });
                return Ok(None);
            }
        }))
    };
    let follow = async {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            match look().await {
                Ok(Some(ending)) => break ending,
                Ok(None) => {}
                Err(error) if error.is_outage() => {
                    progress.send_modify(|now| now.waiting = Some("no coordinator answers".into()));
                }
                Err(error) => break Err(refused(error)),
            }
        }
    };
    tokio::select! {
        ending = follow => ending.map_err(|failure| {
            failure.with_hint(format!("Finished work is kept. To carry on: {resume}"))
        }),
        () = signals::interruption()? => Err(Failure::new(Exit::Interrupted, "Stopped watching.")
            .with_hint(format!("The job goes on. To collect it: {resume}"))),
    }
}
