//! Standing by until the lease is free, and leading while it is held.

use std::time::Duration;

use tercet_actors::{Coordinator, Halt, Limits, Worker};
use tercet_proto::Setup;
use tercet_store::{Lease, Store};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::listen::Listener;

/// How often within one term the lease is renewed, or tried for.
const TRIES_A_TERM: u32 = 20;

/// A coordinator's process.
pub struct Candidate {
    pub name: String,
    pub store: Store,
    pub limits: Limits,
    /// How its jobs reach their services.
    pub setup: Setup,
    /// How long a leader that has gone silent keeps the lease.
    pub term: Duration,
    pub listener: Listener,
    /// The worker within this process, if it has slots.
    pub worker: Option<Worker>,
}

impl Candidate {
    /// Leads whenever it can, until `stop`. It fails only if its own actors give up.
    pub async fn serve(&self, stop: impl Future<Output = ()>) -> Result<(), Halt> {
        let mut stop = std::pin::pin!(stop);
        loop {
            let lease = tokio::select! {
                lease = self.stand_by() => lease,
                () = &mut stop => return Ok(()),
            };
            tracing::info!("leading the cluster");
            let ending = tokio::select! {
                deposed = self.lead(&lease) => deposed.err().map(Err),
                () = &mut stop => Some(Ok(())),
            };
            let _ = timeout(self.term, self.store.resign(&lease)).await;
            if let Some(ending) = ending {
                return ending;
            }
            tracing::warn!("lost the lead, because the lease ran out");
        }
    }

    async fn stand_by(&self) -> Lease {
        let mut last_reason = String::new();
        loop {
            let reason =
                match timeout(self.term, self.store.take_lease(&self.name, self.term)).await {
                    Ok(Ok(Some(lease))) => return lease,
                    Ok(Ok(None)) => "another coordinator holds the lease".to_owned(),
                    Ok(Err(error)) => error.to_string(),
                    Err(_) => "the job store does not answer".to_owned(),
                };
            if reason != last_reason {
                tracing::info!("standing by: {reason}");
                last_reason = reason;
            }
            sleep(self.term / TRIES_A_TERM).await;
        }
    }

    /// Returns when the lease is lost.
    async fn lead(&self, lease: &Lease) -> Result<(), Halt> {
        let coordinator = Coordinator::start(self.store.clone(), self.limits).await?;
        let own_worker = async {
            match &self.worker {
                Some(worker) => coordinator.employ(worker).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = self.hold(lease, &coordinator) => return Ok(()),
            () = coordinator.admit(lease, &self.setup) => {}
            () = self.listener.feed(&coordinator) => {}
            () = coordinator.stopped() => {}
            () = own_worker => {}
        }
        Err(Halt::TreeStopped)
    }

    async fn hold(&self, lease: &Lease, coordinator: &Coordinator) {
        let mut expires = Instant::now() + self.term;
        loop {
            let asked = Instant::now();
            let renew = async { self.store.renew_lease(lease, &coordinator.status().await).await };
            match timeout_at(expires, renew).await {
                Ok(Ok(true)) => expires = asked + self.term,
                Ok(Err(error)) if Instant::now() < expires => {
                    tracing::debug!("cannot renew the lease: {error}");
                }
                _ => return,
            }
            sleep(self.term / TRIES_A_TERM).await;
        }
    }
}
