//! Support and contradiction by entailment, fenced by what code can check.

use tercet_method::{claims, figures, names, origins, periods, standalone, tables, text};
use tercet_proto::{Assertion, CitedStatement, Passage, Stance, Support};

use super::Local;
use crate::{ModelError, Quoted};

const ENTAILS: f64 = 0.8;
/// The judge calls many merely different sentences contradictory, so this is high, and must hold
/// in both directions.
const CONTRADICTS: f64 = 0.9;
/// The share of a claim's words that a sentence needs before the judge is asked about it.
const WORTH_ASKING: f64 = 0.5;
const SENTENCES_JUDGED: usize = 6;

pub type Finding = (Quoted, Stance, f64);

/// One sentence of a passage.
struct Premise {
    passage: usize,
    quote: String,
    closeness: f64,
}

impl Premise {
    fn finding(self, stance: Stance, strength: f64) -> Finding {
        (Quoted { passage: self.passage, quote: self.quote }, stance, strength)
    }
}

fn concerns(claim: &Assertion, passage: &Passage) -> bool {
    let same_subject =
        claim.about.is_empty() || !names::concerned(&claim.about, passage).is_empty();
    same_subject && !(periods::is_relative(&claim.text) && claims::written_apart(claim, passage))
}

/// The prose sentences most worth judging. The judge cannot read tables.
fn closest<'a>(
    passages: impl Iterator<Item = (usize, &'a Passage)>,
    closeness: impl Fn(&str) -> Option<f64>,
) -> Vec<Premise> {
    let mut premises = Vec::new();
    for (position, passage) in passages
        .filter(|(_, passage)| passage.excerpt.row.is_none() && !standalone::is_disowned(passage))
    {
        for sentence in
            text::sentences(passage.text()).into_iter().map(|range| &passage.text()[range])
        {
            if let Some(closeness) =
                closeness(sentence).filter(|closeness| *closeness >= WORTH_ASKING)
            {
                premises.push(Premise { passage: position, quote: sentence.to_owned(), closeness });
            }
        }
    }
    premises.sort_by(|a, b| b.closeness.total_cmp(&a.closeness));
    premises.truncate(SENTENCES_JUDGED);
    premises
}

/// Whether two statements could be rival accounts of one thing.
fn could_conflict(claim: &str, other: &str) -> bool {
    let (ours, theirs) = (figures::quantities(claim), figures::quantities(other));
    let rival_figures = ours.iter().any(|a| theirs.iter().any(|b| a.is_like(b)))
        && figures::first_unquoted(claim, other, claim).is_some();
    let names_all = |a: &str, b: &str| {
        names::in_question(a).iter().all(|name| !text::terms(name).is_disjoint(&text::terms(b)))
    };
    let same_matter =
        !periods::differ(claim, other) && (rival_figures || ours.is_empty() && theirs.is_empty());
    (same_matter || periods::are_rival_dates(claim, other))
        && (names_all(claim, other) || names_all(other, claim))
}

impl Local {
    /// The best supporting quote from each source.
    pub(super) async fn support(
        &self,
        claim: &Assertion,
        passages: &[&Passage],
    ) -> Result<Vec<Finding>, ModelError> {
        let usable =
            || passages.iter().copied().enumerate().filter(|(_, passage)| concerns(claim, passage));
        let exact = |(passage, found): (usize, &Passage)| {
            Some((
                Quoted { passage, quote: standalone::verbatim(&claim.text, found)? },
                Stance::Supports,
                1.0,
            ))
        };
        let mut findings: Vec<Finding> = usable().filter_map(exact).collect();
        if !claim.tabular {
            let locator = |position: usize| &passages[position].source.document.locator;
            let unsettled = usable().filter(|(position, _)| {
                findings.iter().all(|(quoted, ..)| locator(quoted.passage) != locator(*position))
            });
            let wanted = text::terms(&claim.text);
            let premises = closest(unsettled, |sentence| {
                let agrees = figures::first_unquoted(&claim.text, sentence, "").is_none()
                    && !periods::differ(&claim.text, sentence);
                agrees.then(|| text::coverage(&wanted, &text::terms(sentence)))
            });
            let inferences = self
                .infer(
                    premises
                        .iter()
                        .map(|premise| (premise.quote.clone(), claim.text.clone()))
                        .collect(),
                )
                .await?;
            let entailing = premises
                .into_iter()
                .zip(inferences)
                .filter(|(_, inference)| inference.entails >= ENTAILS);
            findings.extend(
                entailing.map(|(premise, inference)| {
                    premise.finding(Stance::Supports, inference.entails)
                }),
            );
        }
        Ok(findings)
    }

    /// Quotes from other origins that cannot be true along with the claim.
    pub(super) async fn opposition(
        &self,
        claim: &Assertion,
        passages: &[&Passage],
    ) -> Result<Vec<Finding>, ModelError> {
        if claim.tabular {
            return Ok(Vec::new());
        }
        // Within one source, or a series from one origin, unlike sentences are about unlike things.
        let is_rival = |passage: &Passage| {
            claim.source.as_ref().is_none_or(|own| {
                let (ours, theirs) = (&own.document, &passage.source.document);
                origins::kinship(own, &passage.source).is_none()
                    || ours.locator != theirs.locator && ours.date == theirs.date
            })
        };
        let rivals = passages
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, passage)| is_rival(passage) && concerns(claim, passage));
        let premises = closest(rivals, |sentence| {
            could_conflict(&claim.text, sentence).then(|| claims::relatedness(claim, sentence))
        });
        let forward = self
            .infer(
                premises
                    .iter()
                    .map(|premise| (premise.quote.clone(), claim.text.clone()))
                    .collect(),
            )
            .await?;
        let suspects: Vec<_> = premises
            .into_iter()
            .zip(forward)
            .filter(|(_, inference)| inference.contradicts >= CONTRADICTS)
            .collect();
        let backward = self
            .infer(
                suspects
                    .iter()
                    .map(|(premise, _)| (claim.text.clone(), premise.quote.clone()))
                    .collect(),
            )
            .await?;
        let mutual = suspects
            .into_iter()
            .zip(backward)
            .filter(|(_, inference)| inference.contradicts >= CONTRADICTS);
        Ok(mutual
            .map(|((premise, inference), _)| {
                premise.finding(Stance::Contradicts, inference.contradicts)
            })
            .collect())
    }

    /// How well the best of a statement's quotes bears it out.
    pub(super) async fn bear_out(
        &self,
        statements: &[CitedStatement],
    ) -> Result<Vec<(Support, String)>, ModelError> {
        let is_exact = |statement: &CitedStatement| {
            statement
                .quotes
                .iter()
                .any(|quote| standalone::verbatim(&statement.text, quote).is_some())
        };
        let to_judge = statements.iter().filter(|statement| !is_exact(statement));
        let pairs = to_judge.flat_map(|statement| {
            statement.quotes.iter().map(|quote| (tables::statement(quote), statement.text.clone()))
        });
        let mut inferences = self.infer(pairs.collect()).await?.into_iter();
        let finding = |statement: &CitedStatement| {
            if is_exact(statement) {
                return (Support::Full, "the source's own words".to_owned());
            }
            let own = inferences.by_ref().take(statement.quotes.len());
            match own
                .fold((0.0, 0.0), |(e, c), next| (next.entails.max(e), next.contradicts.max(c)))
            {
                (entails, _) if entails >= 0.5 => {
                    (Support::Full, format!("entailed ({entails:.2})"))
                }
                (_, contradicts) if contradicts >= 0.5 => {
                    (Support::Contradicting, format!("contradicted ({contradicts:.2})"))
                }
                (entails, _) => (Support::Partial, format!("not entailed ({entails:.2})")),
            }
        };
        Ok(statements.iter().map(finding).collect())
    }
}
