//! Each provider's rate limit.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dashmap::DashMap;
use tercet_proto::{Provider, Receipt};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::locked;

/// A provider that asks for longer is treated as down, and tried again after this.
const LONGEST_RETRY_AFTER_SECS: u64 = 60;

/// Limits for each provider's address, a minute. `None` is no limit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rates {
    pub model_requests: Option<u64>,
    pub model_tokens: Option<u64>,
    pub searches: Option<u64>,
}

pub struct Pacers {
    rates: Rates,
    known: DashMap<Provider, Arc<Pacer>>,
}

impl Pacers {
    pub fn new(rates: Rates) -> Self {
        Self { rates, known: DashMap::new() }
    }

    pub fn of(&self, provider: &Provider) -> Arc<Pacer> {
        let (requests, tokens) = match provider {
            Provider::Encoder => (None, None),
            Provider::Chat(_) => (self.rates.model_requests, self.rates.model_tokens),
            Provider::Search(_) => (self.rates.searches, None),
        };
        let new = || {
            let now = Instant::now();
            let next = Mutex::new(Next { request: now, token: now });
            Arc::new(Pacer { requests, tokens, next, queue: ().into(), refunded: Notify::new() })
        };
        self.known.entry(provider.clone()).or_insert_with(new).clone()
    }
}

/// Spaces calls evenly, because providers enforce a limit a minute over shorter spans too.
pub struct Pacer {
    requests: Option<u64>,
    tokens: Option<u64>,
    next: Mutex<Next>,
    /// First come, first served.
    queue: tokio::sync::Mutex<()>,
    refunded: Notify,
}

/// When each limit next allows a call.
struct Next {
    request: Instant,
    token: Instant,
}

fn time_for(count: u64, a_minute: Option<u64>) -> Duration {
    // One call waits out at most an hour's worth, however large it claims to be.
    let minutes = a_minute.map_or(0.0, |rate| (count as f64 / rate.max(1) as f64).min(60.0));
    Duration::from_mins(1).mul_f64(minutes)
}

impl Pacer {
    pub async fn wait_turn(&self, tokens: u64) {
        let _turn = self.queue.lock().await;
        loop {
            let due = {
                let (mut next, now) = (locked(&self.next), Instant::now());
                let due = next.request.max(next.token);
                if due <= now {
                    next.request = now + time_for(1, self.requests);
                    next.token = now + time_for(tokens, self.tokens);
                    return;
                }
                due
            };
            let _ = tokio::time::timeout_at(due, self.refunded.notified()).await;
        }
    }

    /// Gives back the tokens that a call did not use, and heeds a request to stay away.
    pub fn settle(&self, reserved: u64, receipt: Receipt) {
        let mut next = locked(&self.next);
        let unused = receipt.spent.map_or(0, |spent| reserved.saturating_sub(spent.total()));
        next.token = next.token.checked_sub(time_for(unused, self.tokens)).unwrap_or(next.token);
        if let Some(seconds) = receipt.retry_after_secs {
            let away = Duration::from_secs(seconds.min(LONGEST_RETRY_AFTER_SECS));
            next.request = next.request.max(Instant::now() + away);
        }
        self.refunded.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use tercet_proto::Tokens;

    use super::*;

    fn chat(model_requests: Option<u64>, model_tokens: Option<u64>) -> Arc<Pacer> {
        Pacers::new(Rates { model_requests, model_tokens, searches: None })
            .of(&Provider::Chat("model".into()))
    }

    #[tokio::test(start_paused = true)]
    async fn requests_are_spaced_evenly() {
        let (pacer, start) = (chat(Some(30), None), Instant::now());
        futures::future::join_all((0..11).map(|_| pacer.wait_turn(1000))).await;
        assert_eq!(start.elapsed().as_secs(), 20);
    }

    #[tokio::test(start_paused = true)]
    async fn tokens_that_a_call_did_not_use_are_given_back() {
        let (pacer, start) = (chat(None, Some(6000)), Instant::now());
        pacer.wait_turn(6000).await;
        let spent = Some(Tokens { input: 900, output: 100 });
        pacer.settle(6000, Receipt { spent, retry_after_secs: None });
        pacer.wait_turn(6000).await;
        assert_eq!(start.elapsed().as_secs(), 10);
    }

    #[tokio::test(start_paused = true)]
    async fn retry_after_holds_back_every_caller() {
        let (pacer, start) = (chat(None, None), Instant::now());
        pacer.settle(0, Receipt { retry_after_secs: Some(7), ..Receipt::NOTHING_SPENT });
        pacer.wait_turn(1).await;
        assert_eq!(start.elapsed().as_secs(), 7);
    }
}
