//! Running the encoders: loaded on first use, and off the async threads.

use std::sync::{Arc, LazyLock};

use tercet_proto::{LocalModels, Provider, Tokens, Usage};
use tokio::sync::{OnceCell, Semaphore};

use super::encoder::{Cause, CrossEncoder};
use super::{Local, hub};
use crate::meter::token_bound;
use crate::{Meter, ModelError};

/// More runs than cores would only take memory from each other.
static CORES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

pub struct Encoders {
    ranker: Lazy,
    judge: Lazy,
    reader: Lazy,
}

impl Encoders {
    pub fn new(names: &LocalModels) -> Self {
        let lazy = |name: &String| Lazy { name: name.clone(), loaded: OnceCell::new() };
        Self { ranker: lazy(&names.ranker), judge: lazy(&names.judge), reader: lazy(&names.reader) }
    }
}

struct Lazy {
    name: String,
    loaded: OnceCell<Arc<CrossEncoder>>,
}

impl Lazy {
    fn unusable(&self, cause: impl std::fmt::Display) -> ModelError {
        let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
        ModelError::Weights { model: self.name.clone(), cause }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, ModelError> {
        let permit = CORES.acquire().await;
        let outcome = tokio::task::spawn_blocking(move || (work(), permit).0).await;
        outcome.map_err(|error| self.unusable(error))?.map_err(|error| self.unusable(error))
    }

    async fn get(&self) -> Result<&Arc<CrossEncoder>, ModelError> {
        let load = || async {
            let folder = hub::locate(&self.name, &|_| {}).await?;
            self.blocking(move || CrossEncoder::load(&folder).map(Arc::new)).await
        };
        self.loaded.get_or_try_init(load).await
    }

    async fn score(
        &self,
        pairs: Vec<(String, String)>,
        meter: &Meter,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let encoder = self.get().await?.clone();
        let input = pairs.iter().map(|(first, second)| token_bound(first) + token_bound(second));
        let mut permit = meter
            .permit(Provider::Encoder, Tokens { input: input.sum(), output: 0 })
            .await
            .map_err(ModelError::Forbidden)?;
        let (logits, tokens) = self.blocking(move || encoder.score(pairs)).await?;
        permit.receipt.spent = Some(Tokens { input: tokens as u64, output: 0 });
        meter.add(Usage { model_calls: 1, input_tokens: tokens as u64, ..Usage::default() });
        Ok(logits)
    }

    async fn score_each(
        &self,
        question: &str,
        texts: impl Iterator<Item = String>,
        meter: &Meter,
    ) -> Result<Vec<f64>, ModelError> {
        let pairs = texts.map(|text| (question.to_owned(), text)).collect();
        let logits = self.score(pairs, meter).await?;
        Ok(logits.iter().map(|scores| scores.last().copied().map_or(f64::MIN, f64::from)).collect())
    }
}

/// How a premise bears on a hypothesis, as probabilities.
#[derive(Debug, Clone, Copy)]
pub struct Inference {
    pub entails: f64,
    pub contradicts: f64,
}

impl Local {
    /// How well each text answers `question`. Above 0 is relevant; the scale runs to about ±11.
    pub(super) async fn rank(
        &self,
        question: &str,
        texts: impl Iterator<Item = String>,
    ) -> Result<Vec<f64>, ModelError> {
        self.encoders.ranker.score_each(question, texts, &self.meter).await
    }

    /// Whether each text holds an answer to `question`. Above 0 it likelier does than not.
    pub(super) async fn read(
        &self,
        question: &str,
        texts: impl Iterator<Item = String>,
    ) -> Result<Vec<f64>, ModelError> {
        self.encoders.reader.score_each(question, texts, &self.meter).await
    }

    /// Each pair is a premise and a hypothesis.
    pub(super) async fn infer(
        &self,
        pairs: Vec<(String, String)>,
    ) -> Result<Vec<Inference>, ModelError> {
        let judge = &self.encoders.judge;
        let logits = judge.score(pairs, &self.meter).await?;
        if logits.is_empty() {
            return Ok(Vec::new());
        }
        let labels = &judge.get().await?.labels;
        let position = |name: &str| {
            labels
                .iter()
                .position(|label| label == name)
                .ok_or_else(|| judge.unusable(format!("it has no label \"{name}\"")))
        };
        let (entails, contradicts) = (position("entailment")?, position("contradiction")?);
        let inference = |scores: &Vec<f32>| {
            let total: f64 = scores.iter().map(|score| f64::from(*score).exp()).sum();
            let share =
                |label: usize| (f64::from(scores[label]).exp() / total * 100.0).round() / 100.0;
            Inference { entails: share(entails), contradicts: share(contradicts) }
        };
        Ok(logits.iter().map(inference).collect())
    }
}
