//! Choosing the source sentences that answer a question.

use tercet_method::asked::Asked;
use tercet_method::standalone::Statement;
use tercet_method::{claims, tables};
use tercet_proto::Passage;

use super::Local;
use crate::{ModelError, ProposedClaim, Quoted};

const PASSAGES_RANKED: usize = 48;
const PASSAGES_READ: usize = 16;
const STATEMENTS_READ: usize = 24;

// Scores are on the ranker's scale, where above 0 is relevant.
const DIRECT_ANSWER: f64 = 10.0;
/// Below this, even the best statement does not answer the question.
const ANSWERS: f64 = 1.5;
/// Further statements must score this, and be within `BEHIND_BEST` of the best.
const ADDS: f64 = 1.0;
const BEHIND_BEST: f64 = 4.5;
/// From here the models are trusted to have seen a synonym for a concept that seems missing.
const UNMISTAKABLE: f64 = 7.0;
/// What a statement loses for having none of the question's concepts.
const OFF_MATTER_PENALTY: f64 = 5.0;
/// Two sentences must answer clearly better than the first of them alone.
const JOINED_PENALTY: f64 = 2.0;
/// What a statement loses for each one already taken from its source.
const SAME_SOURCE_PENALTY: f64 = 1.0;
/// The most that the reader's opinion adds or takes away, and its margin for each point.
const READER_SWAY: f64 = 3.0;
const READER_MARGIN_A_POINT: f64 = 3.0;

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

fn best_first(scored: &mut [Scored]) {
    scored.sort_by(|a, b| b.score.total_cmp(&a.score));
}

impl Local {
    /// The statements in `passages` that answer `question`, the best first.
    pub(super) async fn relevant(
        &self,
        question: &str,
        passages: &[Passage],
    ) -> Result<Vec<Scored>, ModelError> {
        let asked = Asked::new(question, passages);
        let situated =
            |entry: &Scored| asked.situated(&entry.statement.text, &passages[entry.passage]);
        let missing =
            |entry: &Scored| asked.share_missing(&entry.statement.text, &passages[entry.passage]);

        let mut scored = self.shortlist(question, &asked, passages).await?;
        let ranks = self.rank(question, scored.iter().map(situated)).await?;
        for (entry, rank) in scored.iter_mut().zip(ranks) {
            entry.score = rank
                - OFF_MATTER_PENALTY * missing(entry)
                - JOINED_PENALTY * f64::from(entry.statement.is_joined);
        }
        best_first(&mut scored);
        scored.truncate(STATEMENTS_READ);
        scored.retain(|entry| entry.score + READER_SWAY >= ADDS);

        // The ranker knows what is on topic; the reader knows what answers. It cannot read tables,
        // so a row that has every concept of a question for a figure is taken to answer it.
        if let Some(short_question) = asked.as_short_question() {
            let is_row = |entry: &Scored| passages[entry.passage].excerpt.row.is_some();
            let prose: Vec<String> =
                scored.iter().filter(|entry| !is_row(entry)).map(situated).collect();
            let mut margins = self.read(&short_question, prose.into_iter()).await?.into_iter();
            for entry in &mut scored {
                entry.score += if is_row(entry) {
                    READER_SWAY
                        * f64::from(
                            asked.may_want_a_figure()
                                && missing(entry) <= 0.0
                                && entry.score >= ANSWERS,
                        )
                } else {
                    (margins.next().unwrap_or(0.0) / READER_MARGIN_A_POINT)
                        .clamp(-READER_SWAY, READER_SWAY)
                };
            }
            best_first(&mut scored);
        }
        for entry in &scored {
            tracing::debug!("{:5.1} {:.1} {}", entry.score, missing(entry), entry.statement.text);
        }

        let best = scored.first().map_or(f64::MIN, |entry| entry.score);
        scored.retain(|entry| {
            best >= ANSWERS && entry.score >= ADDS.max(best.min(DIRECT_ANSWER) - BEHIND_BEST)
        });
        let fullest = scored.iter().map(missing).fold(1.0, f64::min);
        scored.retain(|entry| missing(entry) <= fullest || entry.score >= UNMISTAKABLE);
        Ok(scored)
    }

    /// The statements of the most promising passages, not yet scored.
    async fn shortlist(
        &self,
        question: &str,
        asked: &Asked<'_>,
        passages: &[Passage],
    ) -> Result<Vec<Scored>, ModelError> {
        let all = passages.iter().map(|passage| asked.statements(passage)).enumerate();
        let mut pool: Vec<_> =
            all.filter(|(_, statements)| !statements.is_empty()).take(PASSAGES_RANKED).collect();
        if pool.len() > PASSAGES_READ {
            let texts = pool.iter().map(|(position, _)| {
                asked.situated(&tables::statement(&passages[*position]), &passages[*position])
            });
            let mut ranked: Vec<_> =
                self.rank(question, texts).await?.into_iter().zip(pool).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            pool = ranked.into_iter().take(PASSAGES_READ).map(|(_, entry)| entry).collect();
        }
        let unscored = |(passage, found): (usize, Vec<Statement>)| {
            found.into_iter().map(move |statement| Scored { passage, statement, score: 0.0 })
        };
        Ok(pool.into_iter().flat_map(unscored).collect())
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
            !shares_text && !claims::adds_little(&a.text, &b.text)
        });
        taken.push(next);
    }
    taken
}
