//! Which of a cluster's stored jobs the leading coordinator runs, and when.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tercet_proto::{JobId, Progress, Setup};
use tercet_store::{Lease, OpenJob};
use tokio::sync::watch;

use crate::coordinator::Coordinator;
use crate::job::Halt;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const RETAKE_PAUSE: Duration = Duration::from_secs(2);
/// Bounds a coordinator's memory. It counts for each priority, and for batches apart from single
/// jobs, so that no kind shuts another out. Further jobs stay queued in the store.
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
    let (mut in_batch, mut in_class) = (HashMap::new(), HashMap::new());
    let fits = |count: &mut usize, most| {
        *count += 1;
        *count <= most
    };
    let with_room = started.into_iter().chain(waiting).filter(|job| {
        let batch = job.batch.as_deref();
        batch.is_none_or(|batch| fits(in_batch.entry(batch).or_default(), jobs_at_once(slots)))
            && fits(in_class.entry((job.priority, batch.is_some())).or_default(), MAX_RUNNING)
    });
    with_room.map(|job| job.id.clone()).filter(|id| !running.contains(id)).collect()
}

impl Coordinator {
    /// Runs the store's queued jobs, and those that an earlier leader left. They reach their
    /// services as `setup` says. It never returns.
    pub async fn admit(&self, lease: &Lease, setup: &Setup) {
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
                runs.push(self.take_and_run(id, lease, setup));
            }
            running.retain(|id| !ended.contains(id));
        }
    }

    async fn take_and_run(&self, id: JobId, lease: &Lease, setup: &Setup) -> JobId {
        let outcome = match self.store.begin_run(&id, Some(lease)).await {
            Ok(mut run) => {
                run.spec.setup.reach_as(setup);
                self.run(run, watch::Sender::new(Progress::default())).await
            }
            Err(error) => Err(error.into()),
        };
        match outcome {
            Ok(dossier) => tracing::info!("job {id} is {}", dossier.state()),
            Err(Halt::Cancelled) => tracing::info!("job {id} was cancelled or taken over"),
            Err(halt) => {
                tracing::warn!("job {id} stopped: {halt}");
                if matches!(halt, Halt::StoreDown(_)) {
                    tokio::time::sleep(RETAKE_PAUSE).await;
                }
            }
        }
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(id: usize, batch: Option<&str>) -> OpenJob {
        OpenJob { id: JobId(id.to_string()), batch: batch.map(str::to_owned), priority: 1 }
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

    #[test]
    fn an_urgent_job_starts_however_many_others_run() {
        let mut open: Vec<_> = (0..MAX_RUNNING).map(|id| job(id, None)).collect();
        let running = open.iter().map(|job| job.id.clone()).collect();
        open.insert(0, OpenJob { priority: 2, ..job(999, None) });
        assert_eq!(choose(&open, &running, 8), [JobId("999".into())]);
    }
}
