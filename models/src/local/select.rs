//! Choosing the source sentences that answer a question.

use tercet_method::standalone::{self, Statement};
use tercet_method::{claims, names, pattern, tables, text};
use tercet_proto::Passage;

use super::Local;
use crate::{ModelError, ProposedClaim, Quoted};

const PASSAGES_RANKED: usize = 48;
const PASSAGES_READ: usize = 16;
/// On the ranker's scale: below this, even the best statement does not answer the question.
const ANSWERS: f64 = 1.0;
/// Further statements must score this, and be within `BEHIND_BEST` of the best.
const ADDS: f64 = 0.0;
const BEHIND_BEST: f64 = 6.0;
/// Two sentences must answer clearly better than the first of them alone.
const JOINED_PENALTY: f64 = 1.0;
/// What a statement loses for each one already taken from its source.
const SAME_SOURCE_PENALTY: f64 = 1.0;

pattern!(JOINS_NAMES = r"(?i)\b(?:and|or|versus|vs|than|compar\w+)\b");

#[derive(Debug)]
pub struct Scored {
    pub passage: usize,
    pub statement: Statement,
    pub score: f64,
}

impl Scored {
    pub fn proposed(self, passages: &[Passage], critical: bool) -> ProposedClaim {
        let quote = passages[self.passage].text()[self.statement.range].to_owned();
        ProposedClaim {
            quoted: Quoted { passage: self.passage, quote },
            text: self.statement.text,
            critical,
        }
    }
}

/// The positions of the passages that concern what the question names. The ranker alone would
/// take one company's sales for another's.
fn on_subject(question: &str, passages: &[Passage]) -> Vec<(usize, Vec<String>)> {
    let wanted = names::in_question(question);
    let all = passages.iter().map(|passage| names::concerned(&wanted, passage)).enumerate();
    let mut kept: Vec<(usize, Vec<String>)> =
        all.filter(|(_, found)| wanted.is_empty() || !found.is_empty()).collect();
    if wanted.len() > 1 && !JOINS_NAMES.is_match(question) {
        let is_met = |name: &String| kept.iter().any(|(_, found)| found.contains(name));
        if !wanted.iter().all(is_met) {
            kept.clear();
        }
        kept.retain(|(_, found)| found.contains(&wanted[0]));
    }
    kept
}

/// `text` after the names that its source supplies and its own words leave out.
fn situated(text: &str, about: &[String]) -> String {
    let terms = text::terms(text);
    let missing = about.iter().filter(|name| !names::is_among(name, &terms));
    missing.map(|name| format!("{name}: ")).chain([text.to_owned()]).collect()
}

impl Local {
    /// The statements in `passages` that bear on `question`, the best first.
    pub(super) async fn relevant(
        &self,
        question: &str,
        passages: &[Passage],
    ) -> Result<Vec<Scored>, ModelError> {
        let mut pool: Vec<_> = on_subject(question, passages)
            .into_iter()
            .filter(|(position, _)| !text::is_foreign(passages[*position].text()))
            .map(|(position, about)| (position, about, standalone::statements(&passages[position])))
            .filter(|(_, _, statements)| !statements.is_empty())
            .take(PASSAGES_RANKED)
            .collect();
        if pool.len() > PASSAGES_READ {
            let texts = pool.iter().map(|(position, about, _)| {
                situated(&tables::statement(&passages[*position]), about)
            });
            let mut ranked: Vec<_> =
                self.rank(question, texts).await?.into_iter().zip(pool).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            pool = ranked.into_iter().take(PASSAGES_READ).map(|(_, entry)| entry).collect();
        }

        let mut statements = Vec::new();
        let mut texts = Vec::new();
        for (position, about, found) in pool {
            texts.extend(found.iter().map(|statement| situated(&statement.text, &about)));
            statements.extend(found.into_iter().map(|statement| (position, statement)));
        }
        let scores = self.rank(question, texts.into_iter()).await?;
        let mut scored: Vec<Scored> = statements
            .into_iter()
            .zip(scores)
            .map(|((passage, statement), score)| Scored {
                score: score - JOINED_PENALTY * f64::from(statement.is_joined),
                passage,
                statement,
            })
            .collect();
        scored.sort_by(|a, b| b.score.total_cmp(&a.score));
        for entry in scored.iter().take(14) {
            tracing::debug!("{:5.1} {}", entry.score, entry.statement.text);
        }
        let best = scored.first().map_or(f64::MIN, |entry| entry.score);
        scored.retain(|entry| best >= ANSWERS && entry.score >= ADDS.max(best - BEHIND_BEST));
        Ok(scored)
    }
}

/// Up to `limit` statements that do not repeat each other, favouring fresh sources.
pub fn varied(mut pool: Vec<Scored>, passages: &[Passage], limit: usize) -> Vec<Scored> {
    let mut taken: Vec<Scored> = Vec::new();
    while taken.len() < limit && !pool.is_empty() {
        let source = |entry: &Scored| &passages[entry.passage].source.document.locator;
        let worth = |entry: &Scored| {
            entry.score
                - SAME_SOURCE_PENALTY
                    * taken.iter().filter(|other| source(other) == source(entry)).count() as f64
        };
        let best = (0..pool.len())
            .min_by(|&a, &b| worth(&pool[b]).total_cmp(&worth(&pool[a])))
            .unwrap_or(0);
        let next = pool.remove(best);
        pool.retain(|entry| {
            let (a, b) = (&entry.statement, &next.statement);
            let shares_text = entry.passage == next.passage
                && a.range.start < b.range.end
                && b.range.start < a.range.end;
            !shares_text && !claims::is_repeat(&a.text, &b.text)
        });
        taken.push(next);
    }
    taken
}
