//! Judgement: typed steps, served by a chat model or by local encoders.
//!
//! This crate knows nothing of jobs or actors. What a step returns is a proposal: the roles check
//! every quote and figure in it before anything is built on it.

mod chat;
mod local;
mod meter;
mod steps;

use std::sync::Arc;

use dashmap::DashMap;
use tercet_proto::{Digest, LocalModels, ModelChoice, TaskError};

pub use local::hub::Download;
pub use meter::{Gate, Meter, Permit};
pub use steps::*;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ModelError {
    #[error("cannot reach the model at {url}: {cause}. Start its server, or correct --model-url.")]
    Unreachable { url: String, cause: String },
    #[error("the model's provider is busy or down: {0}")]
    Busy(String),
    /// A bad key, an empty account or an unknown model, with the remedy.
    #[error("{0}")]
    Refused(String),
    #[error(
        "the prompt does not fit the model's context; lower model.context_tokens to its real size"
    )]
    Overflow,
    #[error("the model did not answer within {0} s; raise model.timeout_secs if it is slow")]
    TimedOut(u64),
    #[error("the model's reply was unusable: {0}")]
    BadReply(String),
    #[error(
        "cannot download {model}: {cause}. Check the connection and run again, or set model.ranker, model.judge and model.reader to folders that hold the files."
    )]
    Download { model: String, cause: String },
    #[error(
        "cannot use the local model {model}: {cause}. If its files are damaged, delete them to download them again."
    )]
    Weights { model: String, cause: String },
    /// The call was not made, because its permit was refused.
    #[error(transparent)]
    Forbidden(TaskError),
}

impl From<ModelError> for TaskError {
    fn from(error: ModelError) -> Self {
        let message = error.to_string();
        match error {
            ModelError::Forbidden(refusal) => refusal,
            ModelError::Unreachable { .. } | ModelError::Busy(_) => Self::Outage(message),
            ModelError::Refused(_) | ModelError::Download { .. } | ModelError::Weights { .. } => {
                Self::Blocked(message)
            }
            ModelError::Overflow | ModelError::TimedOut(_) | ModelError::BadReply(_) => {
                Self::Failed(message)
            }
        }
    }
}

/// The models of one process. Weights are loaded on first use, and once.
#[derive(Default)]
pub struct Models {
    encoders: DashMap<LocalModels, Arc<local::Encoders>>,
    endpoints: DashMap<Digest, Arc<chat::Endpoint>>,
}

impl Models {
    /// Makes sure that a model can serve, before anything is spent on it.
    pub async fn prepare(
        &self,
        choice: &ModelChoice,
        on_download: &(dyn Fn(Download) + Sync),
    ) -> Result<(), ModelError> {
        match choice {
            ModelChoice::Local(names) => {
                for name in [&names.ranker, &names.judge, &names.reader] {
                    local::hub::locate(name, on_download).await?;
                }
                Ok(())
            }
            ModelChoice::Chat(model) => self.endpoint(model)?.probe().await,
        }
    }

    pub fn open(
        &self,
        choice: &ModelChoice,
        meter: Meter,
    ) -> Result<Box<dyn Judgement>, ModelError> {
        Ok(match choice {
            ModelChoice::Local(names) => {
                let encoders = self
                    .encoders
                    .entry(names.clone())
                    .or_insert_with(|| Arc::new(local::Encoders::new(names)));
                Box::new(local::Local { encoders: encoders.clone(), meter })
            }
            ModelChoice::Chat(model) => {
                Box::new(chat::Chat { endpoint: self.endpoint(model)?, meter })
            }
        })
    }

    fn endpoint(&self, model: &tercet_proto::ChatModel) -> Result<Arc<chat::Endpoint>, ModelError> {
        let entry = self.endpoints.entry(Digest::of_json(model));
        Ok(entry.or_try_insert_with(|| chat::Endpoint::new(model.clone()).map(Arc::new))?.clone())
    }
}

/// Changes whenever the same brief could get a different kind of answer.
pub fn fingerprint(choice: &ModelChoice) -> Digest {
    match choice {
        ModelChoice::Local(names) => Digest::of_json(&(names, local::RULES_VERSION)),
        ModelChoice::Chat(model) => Digest::of_json(&(&model.name, chat::PROMPTS)),
    }
}

/// The innermost cause of a network error, which is the one that a person can act on.
fn root_cause(error: &reqwest::Error) -> String {
    let first: &dyn std::error::Error = error;
    std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
}
