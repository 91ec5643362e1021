//! `tercet resume` and `export`.

use std::path::{Path, PathBuf};

use tercet_server::Client;

use super::deliver::{self, Finished};
use super::here::{self, Here};
use super::remote::{self, refused};
use super::{App, jobs};
use crate::cli::{JobRef, Resume};
use crate::exit::{Exit, Failure};
use crate::progress::Display;

pub async fn resume(app: &App, arguments: &Resume) -> Result<Exit, Failure> {
    let (servers, format) = (&arguments.job.servers, app.options.format);
    let (finished, out) = match app.client(servers)? {
        Some(client) => {
            let job = requeue(&client, arguments).await?;
            if arguments.running.detach {
                return jobs::announce_detached(job, servers, format);
            }
            let out = match remote::destination(&job.id) {
                Some(out) => out,
                None => deliver::free_folder(&job.question, &remote::all_destinations())?,
            };
            remote::remember_destination(&job.id, &out)?;
            let collect = |progress| remote::collect(&client, servers, &job.id, progress);
            (Display::new().follow(collect).await?, out)
        }
        None => resume_here(app, arguments).await?,
    };
    finished.announce(&finished.publish(&out).await?, &out, servers, format)
}

async fn requeue(client: &Client, arguments: &Resume) -> Result<tercet_server::JobView, Failure> {
    if arguments.access.model_url.is_some() || arguments.access.allow_private_hosts {
        return Err(Failure::usage(
            "a cluster's job resumes with the server's own services. Give --model-url and --allow-private-hosts to `tercet serve`.",
        ));
    }
    let id = jobs::find_on(client, &arguments.job).await?.id;
    client.resume(&id, arguments.running.caps()).await.map_err(refused)
}

async fn resume_here(app: &App, arguments: &Resume) -> Result<(Finished, PathBuf), Failure> {
    let (store, record) = app.find_job(&arguments.job.id).await?;
    let id = record.spec.id.clone();
    let Some(out) = record.spec.out.as_ref().map(PathBuf::from) else {
        return Err(Failure::usage(format!(
            "job {id} belongs to a cluster. Name that too: tercet resume {id} --server URL"
        )));
    };
    let lock = store.lock_job(&id).await?;
    if let Some(finished) = here::whole_result(&store, &id).await? {
        return Ok((finished, out));
    }
    let spec = here::renewed(record.spec, app, &arguments.access, arguments.running.caps())?;
    let display = Display::new();
    let here = Here::start(app, store, &spec.setup, arguments.running.workers, &display).await?;
    display.note(&format!("Job {id}"));
    let outcome = display.follow(|progress| here.run(&spec, lock, progress)).await;
    here.close().await;
    Ok((outcome?, out))
}

pub async fn export(app: &App, job: &JobRef, out: &Path) -> Result<Exit, Failure> {
    let finished = if let Some(client) = app.client(&job.servers)? {
        remote::download(&client, &jobs::find_on(&client, job).await?).await.map_err(refused)?
    } else {
        let (store, record) = app.find_job(&job.id).await?;
        let (id, state) = (&record.spec.id, record.state);
        let dossier = store.result(id).await?.ok_or_else(|| {
            Failure::usage(format!(
                "job {id} has no dossier yet: it is {state}. `tercet resume {id}` finishes it."
            ))
        })?;
        here::finished(&store, &dossier).await?
    };
    let out = deliver::absolute(out)?;
    tercet_report::check_destination(&out, &finished.id).map_err(Failure::usage)?;
    let report = finished.write(&out).await?;
    finished.announce(&report, &out, &job.servers, app.options.format).map(|_| Exit::Done)
}
