//! `tercet jobs`, `status` and `cancel`.

use std::path::Path;

use serde_json::{Value, json};
use tercet_method::text::{counted, one_line, shorten};
use tercet_proto::JobState;
use tercet_store::JobRecord;

use super::{find_job, open_store};
use crate::cli::{Format, JobRef};
use crate::exit::{Exit, Failure};
use crate::{output, progress};

fn as_json(job: &JobRecord) -> Value {
    json!({
        "id": job.spec.id,
        "kind": job.spec.kind,
        "question": job.spec.question,
        "state": job.state,
        "created_at": job.created_at,
        "phase": job.progress.phase,
        "tasks_done": job.progress.tasks_done,
        "usage": job.progress.usage,
        "out": job.spec.out,
        "message": job.message,
    })
}

fn as_line(job: &JobRecord) -> String {
    let started = job.created_at.get(..16).unwrap_or_default().replace('T', " ");
    format!("{:8}  {:9}  {started}  {}", job.spec.id, job.state, shorten(&job.spec.question, 60))
}

pub async fn list(format: Format) -> Result<Exit, Failure> {
    let jobs = open_store().await?.jobs("").await?;
    match format {
        Format::Json => {
            output::result(format, &jobs.iter().map(as_json).collect::<Vec<_>>(), String::new)?;
        }
        Format::Text if jobs.is_empty() => {
            output::note("No jobs yet. Start one with `tercet research`.");
        }
        _ => {
            if format == Format::Text {
                output::print(&format!(
                    "{:8}  {:9}  {:16}  QUESTION",
                    "ID", "STATE", "STARTED (UTC)"
                ));
            }
            jobs.iter()
                .try_for_each(|job| output::result(format, &as_json(job), || as_line(job)))?;
        }
    }
    Ok(Exit::Done)
}

fn describe(job: &JobRecord) -> String {
    let (id, progress) = (&job.spec.id, &job.progress);
    let why = job
        .message
        .as_ref()
        .or(progress.waiting.as_ref())
        .map(|why| format!(": {}", one_line(why)))
        .unwrap_or_default();
    let phase = progress.phase.map_or_else(|| "not begun".to_owned(), |phase| phase.to_string());
    let mut lines = vec![
        format!("Job       {id}"),
        format!("Question  {}", job.spec.question),
        format!("State     {}{why}", job.state),
        format!("Phase     {phase}, {} done", counted(progress.tasks_done, "task")),
        format!("So far    {}", progress::tally(progress)),
        format!("Dossier   {}", output::short_path(Path::new(&job.spec.out))),
    ];
    if !matches!(job.state, JobState::Running | JobState::Done) {
        lines.push(format!("Carry on  tercet resume {id}"));
    }
    lines.join("\n")
}

pub async fn status(job: &JobRef, format: Format) -> Result<Exit, Failure> {
    let (store, mut job) = find_job(job).await?;
    // Progress is stored now and then; the journal is exact even after a crash.
    let tasks = store.journal(&job.spec.id).await?;
    job.progress.tasks_done = tasks.len();
    job.progress.usage = tasks.iter().map(|task| task.usage).sum();
    output::result(format, &as_json(&job), || {
        if format == Format::Text { describe(&job) } else { as_line(&job) }
    })?;
    Ok(Exit::Done)
}

pub async fn cancel(job: &JobRef, format: Format) -> Result<Exit, Failure> {
    let (store, found) = find_job(job).await?;
    let id = found.spec.id;
    let cancelled = store.cancel_job(&id).await?;
    let job = store.job(id.as_str()).await?;
    output::result(format, &as_json(&job), || {
        if cancelled {
            format!(
                "Cancelled job {id}. Its finished work is kept; `tercet resume {id}` carries on."
            )
        } else {
            format!("Job {id} had already ended: it is {}.", job.state)
        }
    })?;
    Ok(Exit::Done)
}
