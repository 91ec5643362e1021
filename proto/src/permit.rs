//! Asking before a call is made, so that caps and rate limits hold across every worker.

use serde::{Deserialize, Serialize};

/// The most that a job may spend. `None` is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub secs: Option<u64>,
}

impl Caps {
    /// These caps, with those of `others` where these set none.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        Self {
            cost_usd: self.cost_usd.or(others.cost_usd),
            tokens: self.tokens.or(others.tokens),
            secs: self.secs.or(others.secs),
        }
    }

    pub fn limit_spending(self) -> bool {
        self.cost_usd.is_some() || self.tokens.is_some()
    }
}

/// Who serves a call. Those with an address have a rate limit of their own.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Provider {
    Encoder,
    Chat(String),
    Search(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// In dollars, at prices for a million tokens in and out.
    pub fn cost(self, (input, output): (f64, f64)) -> f64 {
        (input * self.input as f64 + output * self.output as f64) / 1e6
    }
}

/// A call that a task is about to make.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub provider: Provider,
    pub at_most: Tokens,
}

/// How a permitted call ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// `None` when nobody knows, and then the call counts as the most that it could have cost.
    pub spent: Option<Tokens>,
    /// How long the provider asked everyone to stay away.
    pub retry_after_secs: Option<u64>,
}

impl Receipt {
    pub const NOTHING_SPENT: Self =
        Self { spent: Some(Tokens { input: 0, output: 0 }), retry_after_secs: None };
}
