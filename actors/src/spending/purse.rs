//! One job's caps. The most that a call can cost is charged, durably, before the call is made.

use tercet_proto::{Caps, Role, TaskError, Tokens};
use tercet_store::{Charge, Run, Store, StoreError};
use tokio::sync::{Mutex, Notify};

/// A reply with less room than this is unlikely to be whole.
const SHORTEST_REPLY: u64 = 400;

/// How much of each cap may be used up when a role stops, so that what has been found can still
/// be checked and written.
fn share(role: Role) -> f64 {
    match role {
        Role::Planner | Role::Researcher => 0.5,
        Role::Verifier | Role::Critic => 0.8,
        Role::Editor => 0.95,
        Role::Citation | Role::Evaluator => 1.0,
    }
}

/// Why a role's tasks must stop, once its share of the time is gone.
pub fn out_of_time(run: &Run, role: Role) -> Option<TaskError> {
    let secs = run.spec.caps.secs?;
    (run.elapsed().as_secs_f64() >= secs as f64 * share(role))
        .then(|| TaskError::Capped(format!("the job's cap of {secs} s left no time")))
}

pub struct Purse {
    caps: Caps,
    prices: (f64, f64),
    account: Mutex<Account>,
    settled: Notify,
}

struct Account {
    charged: Charge,
    /// The part of the charge that stands for calls in flight.
    tokens_in_flight: u64,
}

/// A charge for a call that has not ended. It must be settled.
pub struct Reservation<'a> {
    /// `None` when nothing was charged.
    purse: Option<&'a Purse>,
    pub tokens: Tokens,
}

impl Purse {
    pub async fn open(run: &Run, store: &Store) -> Result<Self, StoreError> {
        let (caps, mut charged) = (run.spec.caps, run.charged);
        let prices = run.spec.setup.model.prices().unwrap_or_default();
        if caps.limit_spending() {
            // A generation without caps charged nothing, but its journal says what it spent.
            let usage: tercet_proto::Usage =
                store.journal(&run.spec.id).await?.iter().map(|task| task.usage).sum();
            let spent = Tokens { input: usage.input_tokens, output: usage.output_tokens };
            charged.tokens = charged.tokens.max(spent.total());
            charged.cost_usd = charged.cost_usd.max(spent.cost(prices));
        }
        let account = Mutex::new(Account { charged, tokens_in_flight: 0 });
        Ok(Self { caps, prices, account, settled: Notify::new() })
    }

    /// The longest reply to a prompt of `input` tokens that the tighter cap allows, and that cap.
    /// It is negative when even the prompt does not fit.
    fn room(&self, charged: Charge, input: u64, role: Role) -> (f64, String) {
        let by_tokens = self.caps.tokens.map(|cap| {
            let left = cap as f64 * share(role) - charged.tokens as f64 - input as f64;
            (left, format!("{cap} tokens"))
        });
        let by_cost = self.caps.cost_usd.map(|cap| {
            let prompt = Tokens { input, output: 0 }.cost(self.prices);
            let left = cap * share(role) - charged.cost_usd - prompt;
            (left / (self.prices.1 / 1e6).max(f64::MIN_POSITIVE), format!("${cap}"))
        });
        let tightest = by_tokens.into_iter().chain(by_cost).min_by(|a, b| a.0.total_cmp(&b.0));
        tightest.unwrap_or((f64::INFINITY, String::new()))
    }

    /// Waits while other calls may yet give back enough. The last call that fits gets a shorter reply.
    pub async fn reserve(
        &self,
        at_most: Tokens,
        role: Role,
        run: &Run,
        store: &Store,
        mut is_wanted: impl FnMut() -> bool,
    ) -> Result<Reservation<'_>, TaskError> {
        if !self.caps.limit_spending() || at_most.total() == 0 {
            return Ok(Reservation { purse: None, tokens: at_most });
        }
        loop {
            let settled = self.settled.notified();
            let mut account = self.account.lock().await;
            if !is_wanted() {
                return Err(TaskError::Failed("the call was withdrawn".to_owned()));
            }
            let (room, cap) = self.room(account.charged, at_most.input, role);
            // As much stays free as is in flight, so that losing those calls does not end the job.
            let in_flight = account.tokens_in_flight;
            if in_flight > 0 && room < at_most.output.saturating_add(in_flight) as f64 {
                drop(account);
                settled.await;
                continue;
            }
            if room < at_most.output.min(SHORTEST_REPLY) as f64 {
                return Err(TaskError::Capped(format!("the job's cap of {cap} left too little")));
            }
            let tokens = Tokens { output: at_most.output.min(room as u64), ..at_most };
            let charged = self.adjusted(account.charged, Tokens::default(), tokens);
            store
                .charge(run, charged)
                .await
                .map_err(|error| TaskError::Outage(error.to_string()))?;
            *account = Account { charged, tokens_in_flight: in_flight + tokens.total() };
            return Ok(Reservation { purse: Some(self), tokens });
        }
    }

    /// Replaces what a call was charged with what it spent.
    pub async fn refund(&self, deposit: Tokens, spent: Tokens, run: &Run, store: &Store) {
        let mut account = self.account.lock().await;
        account.charged = self.adjusted(account.charged, deposit, spent);
        // If this write fails, the higher charge stands until the next one.
        let _ = store.charge(run, account.charged).await;
        self.settled.notify_waiters();
    }

    fn adjusted(&self, charged: Charge, back: Tokens, due: Tokens) -> Charge {
        Charge {
            tokens: charged.tokens.saturating_sub(back.total()).saturating_add(due.total()),
            cost_usd: charged.cost_usd - back.cost(self.prices) + due.cost(self.prices),
        }
    }
}

impl Reservation<'_> {
    pub fn is_charged(&self) -> bool {
        self.purse.is_some()
    }

    /// If nobody knows what was spent, the charge stands.
    pub async fn settle(self, spent: Option<Tokens>, run: &Run, store: &Store) {
        let Some(purse) = self.purse else { return };
        if let Some(spent) = spent {
            purse.refund(self.tokens, spent, run, store).await;
        }
        purse.account.lock().await.tokens_in_flight -= self.tokens.total();
        purse.settled.notify_waiters();
    }
}
