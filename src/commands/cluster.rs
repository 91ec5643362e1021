//! `tercet cluster status` and `cluster certs`.

use std::path::Path;

use tercet_method::text::{counted, one_line};
use tercet_proto::WorkerStatus;
use tercet_server::ClusterView;

use super::App;
use super::remote::refused;
use crate::cli::{Format, Servers};
use crate::exit::{Exit, Failure};
use crate::output;

fn overview(view: &ClusterView) -> Vec<String> {
    let status = &view.status;
    let total = |of: fn(&WorkerStatus) -> usize| status.workers.iter().map(of).sum::<usize>();
    let jobs = view.jobs.iter().filter(|(state, count)| **count > 0 || state.is_open());
    let jobs: Vec<_> = jobs.map(|(state, count)| format!("{count} {state}")).collect();
    let Some(leader) = &view.leader else {
        return vec![
            "Leader    none. Start one with `tercet serve`, or name its API with --server.".into(),
            format!("Jobs      {}", jobs.join(", ")),
        ];
    };
    let times = |count: u64, noun| counted(count as usize, noun);
    vec![
        format!("Leader    {}", one_line(leader)),
        format!("Jobs      {}", jobs.join(", ")),
        format!(
            "Tasks     {} running in {}, {} queued, {} done",
            total(|worker| worker.running),
            counted(total(|worker| worker.slots), "slot"),
            status.tasks_queued,
            status.tasks_done
        ),
        format!(
            "Restarts  {}, {}, {} lost with {}",
            times(view.epoch.unwrap_or(1).saturating_sub(1), "takeover"),
            times(status.actor_restarts, "actor"),
            times(status.workers_lost, "worker"),
            times(status.tasks_lost, "task")
        ),
    ]
}

fn table(workers: &[WorkerStatus]) -> Vec<String> {
    let width = workers.iter().map(|worker| worker.name.chars().count()).fold(6, usize::max);
    let header =
        format!("\n{:width$}  {:8}  {:>7}  {:>6}  RESTARTS", "WORKER", "STATE", "LOAD", "DONE");
    let line = |worker: &WorkerStatus| {
        let state = if worker.draining { "draining" } else { "working" };
        let (name, load) = (one_line(&worker.name), format!("{}/{}", worker.running, worker.slots));
        format!(
            "{name:width$}  {state:8}  {load:>7}  {:>6}  {:>8}",
            worker.tasks_done, worker.restarts
        )
    };
    std::iter::once(header).chain(workers.iter().map(line)).collect()
}

pub async fn status(app: &App, servers: &Servers) -> Result<Exit, Failure> {
    let view = match app.client(servers)? {
        Some(client) => client.cluster().await.map_err(refused)?,
        None => ClusterView::read(&app.store().await?).await?,
    };
    let format = app.options.format;
    output::result(format, &view, || {
        let mut lines = overview(&view);
        if format == Format::Text && !view.status.workers.is_empty() {
            lines.extend(table(&view.status.workers));
        }
        lines.join("\n")
    })?;
    Ok(if view.leader.is_some() { Exit::Done } else { Exit::Failed })
}

pub fn certificates(folder: &Path, format: Format) -> Result<Exit, Failure> {
    let files = tercet_cluster::make_certificates(folder).map_err(Failure::usage)?;
    output::result(format, &serde_json::json!({ "files": files }), || {
        format!(
            "Wrote {} to {}.\nCoordinators need ca.pem and coordinator.*; workers need ca.pem and worker.*. Start each with --tls DIR.",
            files.join(", "),
            output::short_path(folder)
        )
    })?;
    Ok(Exit::Done)
}
