//! A cross-encoder on candle: two texts in, one score for each label out.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use candle_core::{DType, Device, IndexOp, Module, Tensor};
use candle_nn::{Linear, VarBuilder};
use candle_transformers::models::{bert, debertav2};
use serde::Deserialize;
use tokenizers::{Encoding, Tokenizer, TruncationParams};

use super::hub;

const MAX_TOKENS: usize = 256;
const BATCH: usize = 8;

pub type Cause = Box<dyn Error + Send + Sync>;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: usize,
    id2label: BTreeMap<usize, String>,
}

enum Network {
    Bert { body: bert::BertModel, pooler: Linear, classifier: Linear },
    Deberta(Box<debertav2::DebertaV2SeqClassificationModel>),
}

pub struct CrossEncoder {
    tokenizer: Tokenizer,
    network: Network,
    /// In the order of the scores, which differs between models.
    pub labels: Vec<String>,
}

impl CrossEncoder {
    pub fn load(folder: &Path) -> Result<Self, Cause> {
        let settings = std::fs::read_to_string(folder.join(hub::CONFIG))?;
        let config: Config = serde_json::from_str(&settings)?;
        let mut tokenizer = Tokenizer::from_file(folder.join(hub::TOKENIZER))?;
        tokenizer.with_padding(None).with_truncation(Some(TruncationParams {
            max_length: MAX_TOKENS,
            ..Default::default()
        }))?;
        let weights = std::fs::read(folder.join(hub::WEIGHTS))?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        let (width, labels) = (config.hidden_size, config.id2label.len());
        let network = match config.model_type.as_str() {
            "bert" => Network::Bert {
                body: bert::BertModel::load(weights.pp("bert"), &serde_json::from_str(&settings)?)?,
                pooler: candle_nn::linear(width, width, weights.pp("bert.pooler.dense"))?,
                classifier: candle_nn::linear(width, labels, weights.pp("classifier"))?,
            },
            "deberta-v2" => {
                let config = serde_json::from_str(&settings)?;
                Network::Deberta(Box::new(debertav2::DebertaV2SeqClassificationModel::load(
                    weights.pp("deberta"),
                    &config,
                    None,
                )?))
            }
            other => {
                return Err(format!(
                    "it is a {other} model, and only BERT and DeBERTa-v2 classifiers are supported"
                )
                .into());
            }
        };
        Ok(Self {
            tokenizer,
            network,
            labels: config.id2label.into_values().map(|label| label.to_lowercase()).collect(),
        })
    }

    /// Each pair's logits, and how many tokens were read in all.
    pub fn score(&self, pairs: Vec<(String, String)>) -> Result<(Vec<Vec<f32>>, usize), Cause> {
        let encodings: Vec<Encoding> = pairs
            .into_iter()
            .map(|pair| self.tokenizer.encode(pair, true))
            .collect::<Result<_, _>>()?;
        // Pairs of like length share a batch, so that little of it is padding.
        let mut order: Vec<usize> = (0..encodings.len()).collect();
        order.sort_by_key(|&index| encodings[index].len());
        let mut logits = vec![Vec::new(); encodings.len()];
        for batch in order.chunks(BATCH) {
            let scores =
                self.forward(&batch.iter().map(|&index| &encodings[index]).collect::<Vec<_>>())?;
            batch.iter().zip(scores).for_each(|(&index, scores)| logits[index] = scores);
        }
        Ok((logits, encodings.iter().map(Encoding::len).sum()))
    }

    fn forward(&self, batch: &[&Encoding]) -> candle_core::Result<Vec<Vec<f32>>> {
        let width = batch.iter().map(|encoding| encoding.len()).max().unwrap_or(0);
        let padded = |field: fn(&Encoding) -> &[u32]| {
            let rows = batch.iter().flat_map(|encoding| {
                field(encoding).iter().copied().chain(std::iter::repeat(0)).take(width)
            });
            Tensor::from_vec(rows.collect(), (batch.len(), width), &Device::Cpu)
        };
        let (ids, types, mask) = (
            padded(Encoding::get_ids)?,
            padded(Encoding::get_type_ids)?,
            padded(Encoding::get_attention_mask)?,
        );
        match &self.network {
            Network::Bert { body, pooler, classifier } => {
                let first_token =
                    body.forward(&ids, &types, Some(&mask))?.i((.., 0))?.contiguous()?;
                classifier.forward(&pooler.forward(&first_token)?.tanh()?)?
            }
            Network::Deberta(model) => model.forward(&ids, Some(types), Some(mask))?,
        }
        .to_vec2()
    }
}
