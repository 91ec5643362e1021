//! Which of a cluster's stored jobs the leading coordinator runs, and when.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tercet_proto::{JobId, Progress};
use tercet_store::{Lease, OpenJob};
use tokio::sync::watch;

use crate::coordinator::Coordinator;
use crate::job::Halt;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Bounds a coordinator's memory. Further jobs stay queued in the store.
const MAX_RUNNING: usize = 256;

/// How many jobs of one batch run side by side: enough to fill the slots, and few enough that the
/// first of them finish early.
pub fn jobs_at_once(slots: usize) -> usize {
    (slots / 2).clamp(4, MAX_RUNNING / 2)
}

/// The jobs to start now, from `open` in its order.
fn choose(open: &[OpenJob], running: &BTreeSet<JobId>, slots: usize) -> Vec<JobId> {
    let (started, waiting): (Vec<_>, Vec<_>) =
        open.iter().partition(|job| running.contains(&job.id));
    let mut in_batch: HashMap<&str, usize> = HashMap::new();
    let with_room = started.into_iter().chain(waiting).filter(|job| {
        job.batch.as_deref().is_none_or(|batch| {
            let count = in_batch.entry(batch).or_default();
            *count += 1;
            *count <= jobs_at_once(slots)
        })
    });
    let chosen = with_room.map(|job| job.id.clone()).filter(|id| !running.contains(id));
    chosen.take(MAX_RUNNING.saturating_sub(running.len())).collect()
}

impl Coordinator {
    /// Runs the store's queued jobs, and those that an earlier leader left. It never returns.
    pub async fn admit(&self, lease: &Lease) {
        let (mut runs, mut running) = (FuturesUnordered::new(), BTreeSet::new());
        loop {
            let mut poll = std::pin::pin!(async {
                tokio::time::sleep(POLL_INTERVAL).await;
                (self.store.open_jobs().await, self.status().await)
            });
            // A job that ends during the poll may still be in its list, so it stays counted.
            let mut ended = Vec::new();
            let (open, status) = loop {
                tokio::select! {
                    polled = &mut poll => break polled,
                    Some(id) = runs.next() => ended.push(id),
                }
            };
            let slots = status.workers.iter().map(|worker| worker.slots).sum();
            for id in choose(&open.unwrap_or_default(), &running, slots) {
                running.insert(id.clone());
                runs.push(self.take_and_run(id, lease));
            }
            running.retain(|id| !ended.contains(id));
        }
    }

    async fn take_and_run(&self, id: JobId, lease: &Lease) -> JobId {
        let outcome = match self.store.begin_run(&id, Some(lease)).await {
            Ok(run) => self.run(run, watch::Sender::new(Progress::default())).await,
            Err(error) => Err(error.into()),
        };
        match outcome {
            Ok(dossier) => tracing::info!("job {id} is {}", dossier.state()),
            Err(Halt::Cancelled) => tracing::info!("job {id} was cancelled or taken over"),
            Err(halt) => tracing::warn!("job {id} stopped: {halt}"),
        }
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(id: usize, batch: Option<&str>) -> OpenJob {
        OpenJob { id: JobId(id.to_string()), batch: batch.map(str::to_owned) }
    }

    #[test]
    fn a_job_behind_a_long_batch_starts_at_once() {
        let mut open: Vec<_> = (0..500).map(|id| job(id, Some("night"))).collect();
        open.push(job(500, None));
        let running = BTreeSet::from([open[0].id.clone()]);
        let chosen: Vec<_> = choose(&open, &running, 8).into_iter().map(|id| id.0).collect();
        assert_eq!(chosen, ["1", "2", "3", "500"]);
    }

    #[test]
    fn only_so_many_jobs_run_at_once() {
        let open: Vec<_> = (0..500).map(|id| job(id, None)).collect();
        let running = open[..6].iter().map(|job| job.id.clone()).collect();
        assert_eq!(choose(&open, &running, 8).len(), MAX_RUNNING - 6);
    }
}
