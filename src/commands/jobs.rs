//! `tercet jobs`, `status`, `cancel` and `prune`.

use std::path::Path;
use std::time::Duration;

use tercet_method::text::{counted, one_line, shorten};
use tercet_proto::{JobId, JobState};
use tercet_server::{Client, JobView};
use tercet_store::Store;

use super::remote::{self, refused};
use super::{App, batch};
use crate::cli::{Format, JobRef, Servers};
use crate::exit::{Exit, Failure};
use crate::{output, progress};

/// Only this machine knows where a cluster's job is to be written.
fn with_destination(job: JobView) -> JobView {
    let noted = || remote::destination(&job.id).map(|out| out.display().to_string());
    JobView { out: job.out.clone().or_else(noted), ..job }
}

fn as_line(job: &JobView) -> String {
    let started = one_line(&job.created_at.get(..16).unwrap_or_default().replace('T', " "));
    let (id, question) = (one_line(job.id.as_str()), shorten(&one_line(&job.question), 56));
    format!("{id:12}  {:9}  {started}  {question}", job.state)
}

async fn all_jobs(app: &App, client: Option<&Client>) -> Result<Vec<JobView>, Failure> {
    Ok(match client {
        Some(client) => client.jobs().await.map_err(refused)?,
        None => app.store().await?.jobs("").await?.into_iter().map(JobView::from).collect(),
    })
}

pub async fn list(app: &App, servers: &Servers) -> Result<Exit, Failure> {
    let jobs = all_jobs(app, app.client(servers)?.as_ref()).await?;
    let (jobs, format): (Vec<_>, _) =
        (jobs.into_iter().map(with_destination).collect(), app.options.format);
    match format {
        Format::Json => output::result(format, &jobs, String::new)?,
        Format::Text if jobs.is_empty() => {
            output::note("No jobs yet. Start one with `tercet research`.");
        }
        _ => {
            if format == Format::Text {
                output::print(&format!(
                    "{:12}  {:9}  {:16}  QUESTION",
                    "ID", "STATE", "STARTED (UTC)"
                ));
            }
            jobs.iter().try_for_each(|job| output::result(format, job, || as_line(job)))?;
        }
    }
    Ok(Exit::Done)
}

fn describe(job: &JobView, servers: &Servers) -> String {
    let progress = &job.progress;
    let why = job.message.as_ref().or(progress.waiting.as_ref().filter(|_| job.state.is_open()));
    let why = why.map(|why| format!(": {}", one_line(why))).unwrap_or_default();
    let phase = progress.phase.map_or_else(|| "not begun".to_owned(), |phase| phase.to_string());
    let mut lines = vec![
        format!("Job       {}", job.id),
        format!("Question  {}", one_line(&job.question)),
        format!("State     {}{why}", job.state),
        format!("Phase     {phase}, {} done", counted(progress.tasks_done, "task")),
        format!("So far    {}", progress::tally(progress)),
    ];
    if let Some(charged) = job.charged {
        let tokens = job.caps.tokens.map(|cap| format!("{} of {cap} tokens", charged.tokens));
        let cost = job.caps.cost_usd.map(|cap| format!("${:.2} of ${cap:.2}", charged.cost_usd));
        let parts: Vec<_> = tokens.into_iter().chain(cost).collect();
        lines.push(format!("Charged   {}", parts.join(", ")));
    }
    let out = job.out.as_ref().map(Path::new);
    lines.extend(out.map(|out| format!("Dossier   {}", output::short_path(out))));
    if !job.state.is_open() && job.state != JobState::Done {
        lines.push(format!("Carry on  {}", servers.resume_command(&job.id)));
    } else if !servers.server.is_empty() && !out.is_some_and(Path::exists) {
        lines.push(format!("Collect   {}", servers.resume_command(&job.id)));
    }
    lines.join("\n")
}

pub async fn find_on(client: &Client, job: &JobRef) -> Result<JobView, Failure> {
    let found = client.job(job.id.trim()).await.map_err(refused)?;
    if !found.id.is_well_formed() {
        return Err(Failure::new(
            Exit::Failed,
            "the server named a job in a way that Tercet never does",
        ));
    }
    Ok(with_destination(found))
}

pub async fn status(app: &App, job: &JobRef) -> Result<Exit, Failure> {
    let found = if let Some(client) = app.client(&job.servers)? {
        find_on(&client, job).await?
    } else {
        let (store, mut found) = app.find_job(&job.id).await?;
        // Progress is stored now and then; the journal is exact even after a crash.
        let tasks = store.journal(&found.spec.id).await?;
        found.progress.tasks_done = tasks.len();
        found.progress.usage = tasks.iter().map(|task| task.usage).sum();
        with_destination(found.into())
    };
    let format = app.options.format;
    output::result(format, &found, || {
        if format == Format::Text { describe(&found, &job.servers) } else { as_line(&found) }
    })?;
    Ok(Exit::Done)
}

pub fn announce_detached(job: JobView, servers: &Servers, format: Format) -> Result<Exit, Failure> {
    let job = with_destination(job);
    output::result(format, &job, || one_line(job.id.as_str()))?;
    output::note(&format!(
        "To wait for it and write its dossier: {}",
        servers.resume_command(&job.id)
    ));
    Ok(Exit::Done)
}

async fn cancel_batch(app: &App, servers: &Servers, batch: &str) -> Result<Exit, Failure> {
    let (client, store) = (app.client(servers)?, app.store().await?);
    let mut jobs = all_jobs(app, client.as_ref()).await?;
    jobs.retain(|job| job.batch.as_deref() == Some(batch) && job.state.is_open());
    // The newest first, so that none starts in the place of one that has just been cancelled.
    for job in &mut jobs {
        *job = match &client {
            Some(client) => client.cancel(&job.id).await.map_err(refused)?,
            None => cancel_in(&store, &job.id).await?,
        };
    }
    output::result(app.options.format, &jobs, || {
        format!("Cancelled {}. Running the batch again carries on.", counted(jobs.len(), "job"))
    })?;
    Ok(Exit::Done)
}

async fn cancel_in(store: &Store, job: &JobId) -> Result<JobView, Failure> {
    store.cancel_job(job).await?;
    Ok(store.job(job.as_str()).await?.into())
}

pub async fn cancel(app: &App, job: &JobRef) -> Result<Exit, Failure> {
    if let Some(batch) = batch::name_in(Path::new(&job.id)) {
        return cancel_batch(app, &job.servers, &batch).await;
    }
    let (before, after) = if let Some(client) = app.client(&job.servers)? {
        let found = find_on(&client, job).await?;
        (found.state, client.cancel(&found.id).await.map_err(refused)?)
    } else {
        let (store, found) = app.find_job(&job.id).await?;
        (found.state, cancel_in(&store, &found.spec.id).await?)
    };
    let after = with_destination(after);
    output::result(app.options.format, &after, || {
        let (id, resume) = (&after.id, job.servers.resume_command(&after.id));
        if after.state == JobState::Cancelled && before != JobState::Cancelled {
            format!("Cancelled job {id}. Its finished work is kept; `{resume}` carries on.")
        } else {
            format!("Job {id} had already ended: it is {}.", after.state)
        }
    })?;
    Ok(Exit::Done)
}

pub async fn prune(app: &App, age: Duration) -> Result<Exit, Failure> {
    let pruned = app.store().await?.prune(age).await?;
    output::result(app.options.format, &pruned, || {
        let (jobs, snapshots) =
            (counted(pruned.jobs as usize, "job"), counted(pruned.snapshots as usize, "snapshot"));
        format!("Deleted {jobs} and {snapshots}. Dossiers that were written are untouched.")
    })?;
    Ok(Exit::Done)
}
