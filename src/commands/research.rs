//! `tercet research`: checks all that can be known before anything is spent, then accepts the job.

use std::path::PathBuf;

use tercet_proto::JobState;

use super::venue::{Order, Plan};
use super::{App, batch, deliver, jobs, remote};
use crate::cli::Research;
use crate::exit::{Exit, Failure};
use crate::progress::Display;

pub async fn research(app: &App, arguments: &Research) -> Result<Exit, Failure> {
    let plan = Plan::new(app, arguments).await?;
    if let Some(file) = &arguments.questions {
        return batch::research(app, arguments, plan, file).await;
    }
    let question = arguments.question.as_deref().unwrap_or_default();
    let question =
        tercet_method::question::checked(question, plan.only_english()).map_err(Failure::usage)?;
    let listing = plan.listing()?;
    let out = match &arguments.out {
        Some(out) => out.clone(),
        None => deliver::free_folder(&question, &promised_folders(app).await?)?,
    };
    let out = deliver::absolute(&out)?;
    let order = Order { key: tercet_cluster::random_secret(), question, out, batch: None };
    tercet_report::check_destination(&order.out, &order.id()).map_err(Failure::usage)?;

    let display = Display::new();
    let venue = plan.open(listing, &display).await?;
    if let (Some(job), true) = (venue.place(&order).await?, arguments.running.detach) {
        drop(display);
        return jobs::announce_detached(job, &arguments.servers, app.options.format);
    }
    display.note(&format!("Job {}", order.id()));
    let outcome = display.follow(|progress| venue.finish(&order, progress)).await;
    venue.close().await;
    let finished = outcome?;
    let report = finished.write(&order.out).await?;
    finished.announce(&report, &order.out, &arguments.servers, app.options.format)
}

/// Where unfinished jobs will write.
async fn promised_folders(app: &App) -> Result<Vec<PathBuf>, Failure> {
    let jobs = app.store().await?.jobs("").await?;
    let unfinished = jobs.into_iter().filter(|job| job.state != JobState::Done);
    let here = unfinished.filter_map(|job| job.spec.out.map(PathBuf::from));
    Ok(here.chain(remote::all_destinations()).collect())
}
