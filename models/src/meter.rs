//! What one task may spend, and what it has spent.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tercet_proto::{Call, Provider, Receipt, TaskError, Tokens, Usage};

/// Decides whether and when a call may be made.
#[async_trait]
pub trait Gate: Send + Sync {
    async fn admit(&self, call: Call) -> Result<Permit, TaskError>;
}

/// Leave for one call. Dropping it hands in the receipt.
pub struct Permit {
    /// The longest reply that the call may ask for.
    pub output_tokens: u64,
    pub receipt: Receipt,
    hand_in: Box<dyn Fn(Receipt) + Send + Sync>,
}

impl Permit {
    pub fn new(output_tokens: u64, hand_in: impl Fn(Receipt) + Send + Sync + 'static) -> Self {
        Self { output_tokens, receipt: Receipt::NOTHING_SPENT, hand_in: Box::new(hand_in) }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        (self.hand_in)(self.receipt);
    }
}

/// Without a gate, every call is allowed.
#[derive(Clone, Default)]
pub struct Meter {
    total: Arc<Mutex<Usage>>,
    gate: Option<Arc<dyn Gate>>,
}

impl Meter {
    pub fn behind(gate: Arc<dyn Gate>) -> Self {
        Self { total: Arc::default(), gate: Some(gate) }
    }

    /// Waits for leave to make a call. Until its receipt says otherwise, its cost is unknown.
    pub async fn permit(&self, provider: Provider, at_most: Tokens) -> Result<Permit, TaskError> {
        let mut permit = match &self.gate {
            Some(gate) => gate.admit(Call { provider, at_most }).await?,
            None => Permit::new(at_most.output, drop),
        };
        permit.receipt.spent = None;
        Ok(permit)
    }

    pub fn add(&self, usage: Usage) {
        *self.total.lock().unwrap_or_else(PoisonError::into_inner) += usage;
    }

    pub fn total(&self) -> Usage {
        *self.total.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// More tokens than a text takes in practice: one for two letters or spaces, and one for every
/// other byte, since digits, signs and other scripts can each take a token.
pub fn token_bound(text: &str) -> u64 {
    const MARKERS: usize = 4;
    let plain = text.bytes().filter(|byte| byte.is_ascii_alphabetic() || *byte == b' ').count();
    (plain.div_ceil(2) + (text.len() - plain) + MARKERS) as u64
}
