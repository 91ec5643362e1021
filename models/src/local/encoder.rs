//! A cross-encoder on candle: two texts in, and a score for each label out. An extractive reader
//! gives one score: how much likelier its best answer is than none.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use candle_core::{DType, Device, IndexOp, Module, Tensor};
use candle_nn::{Linear, VarBuilder};
use candle_transformers::models::{bert, debertav2, xlm_roberta};
use serde::Deserialize;
use tokenizers::models::bpe::BPE;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{Encoding, Tokenizer, TruncationParams};

use super::hub;

const MAX_TOKENS: usize = 256;
const LONGEST_ANSWER_TOKENS: usize = 40;
const BATCH: usize = 8;

pub type Cause = Box<dyn Error + Send + Sync>;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: usize,
    #[serde(default)]
    pad_token_id: u32,
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
}

enum Network {
    Bert { body: bert::BertModel, pooler: Linear, classifier: Linear },
    Deberta(Box<debertav2::DebertaV2SeqClassificationModel>),
    Reader { body: xlm_roberta::XLMRobertaModel, head: Linear },
}

pub struct CrossEncoder {
    tokenizer: Tokenizer,
    network: Network,
    padding: u32,
    /// In the order of the scores, which differs between models.
    pub labels: Vec<String>,
}

impl CrossEncoder {
    pub fn load(folder: &Path) -> Result<Self, Cause> {
        let settings = std::fs::read_to_string(folder.join(hub::CONFIG))?;
        let config: Config = serde_json::from_str(&settings)?;
        let mut tokenizer = load_tokenizer(folder)?;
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
            "roberta" | "xlm-roberta" => {
                let mut config: serde_json::Value = serde_json::from_str(&settings)?;
                config["position_embedding_type"] = "absolute".into();
                Network::Reader {
                    body: xlm_roberta::XLMRobertaModel::new(
                        &serde_json::from_value(config)?,
                        weights.pp("roberta"),
                    )?,
                    head: candle_nn::linear(width, 2, weights.pp("qa_outputs"))?,
                }
            }
            other => {
                return Err(format!(
                    "it is a {other} model, and only BERT, DeBERTa-v2 and RoBERTa are supported"
                )
                .into());
            }
        };
        Ok(Self {
            tokenizer,
            network,
            padding: config.pad_token_id,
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
        let padded = |field: fn(&Encoding) -> &[u32], padding: u32| {
            let rows = batch.iter().flat_map(|encoding| {
                field(encoding).iter().copied().chain(std::iter::repeat(padding)).take(width)
            });
            Tensor::from_vec(rows.collect(), (batch.len(), width), &Device::Cpu)
        };
        let ids = padded(Encoding::get_ids, self.padding)?;
        let (types, mask) =
            (padded(Encoding::get_type_ids, 0)?, padded(Encoding::get_attention_mask, 0)?);
        match &self.network {
            Network::Bert { body, pooler, classifier } => {
                let first_token =
                    body.forward(&ids, &types, Some(&mask))?.i((.., 0))?.contiguous()?;
                classifier.forward(&pooler.forward(&first_token)?.tanh()?)?.to_vec2()
            }
            Network::Deberta(model) => model.forward(&ids, Some(types), Some(mask))?.to_vec2(),
            Network::Reader { body, head } => {
                let tokens = body.forward(&ids, &mask, &types.zeros_like()?, None, None, None)?;
                let logits: Vec<Vec<Vec<f32>>> = head.forward(&tokens)?.to_vec3()?;
                Ok(batch
                    .iter()
                    .zip(logits)
                    .map(|(encoding, logits)| vec![answer_margin(encoding, &logits)])
                    .collect())
            }
        }
    }
}

/// Each token has a logit for starting an answer and one for ending it. The first stands for none.
fn answer_margin(encoding: &Encoding, logits: &[Vec<f32>]) -> f32 {
    let parts = encoding.get_sequence_ids();
    let text: Vec<&Vec<f32>> = logits
        .iter()
        .zip(parts)
        .filter(|(_, part)| *part == Some(1))
        .map(|(token, _)| token)
        .collect();
    let spans = (0..text.len()).flat_map(|start| {
        let opening = text[start][0];
        text[start..].iter().take(LONGEST_ANSWER_TOKENS).map(move |end| opening + end[1])
    });
    spans.fold(f32::MIN, f32::max) - logits[0][0] - logits[0][1]
}

fn load_tokenizer(folder: &Path) -> Result<Tokenizer, Cause> {
    if folder.join(hub::TOKENIZER).is_file() {
        return Tokenizer::from_file(folder.join(hub::TOKENIZER));
    }
    let [vocabulary, merges] =
        hub::SPLIT_TOKENIZER.map(|file| folder.join(file).display().to_string());
    let mut tokenizer = Tokenizer::new(BPE::from_file(&vocabulary, &merges).build()?);
    tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(false)));
    tokenizer.with_post_processor(Some(RobertaProcessing::default().add_prefix_space(false)));
    Ok(tokenizer)
}
