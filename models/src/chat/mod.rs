//! The steps of judgement on a chat model: one prompt file and one reply type each.

mod ask;
mod client;
mod data;
mod json;
mod replies;

use std::fmt::Write as _;
use std::sync::Arc;

use async_trait::async_trait;
use tercet_method::text::model_prose;
use tercet_method::{question, standalone};
use tercet_proto::{
    Assertion, ChallengeKind, CitedStatement, ClaimId, Contract, Depth, DraftSentence, Fault,
    FaultCode, FrameBrief, Passage, Path, Perspective, Plan, PublishedClaim, ResearchBrief,
    SectionKind, Stance, Subquestion, Support, Vote, WriteBrief,
};

use crate::{
    Exhibit, FirstLook, Judgement, Meter, ModelError, ProposedClaim, ProposedFault, ReportLine,
    Weighing,
};
pub use client::Endpoint;

/// A chat model gives no measure of how sure it is.
const ASSUMED_STRENGTH: f64 = 0.9;
const PASSAGES_READ: usize = 36;

#[derive(Clone, Copy)]
struct Prompt {
    name: &'static str,
    text: &'static str,
}

macro_rules! prompts {
    ($($constant:ident = $name:literal),+ $(,)?) => {
        $(const $constant: Prompt = Prompt { name: $name, text: include_str!(concat!("../../prompts/", $name, ".md")) };)+
        pub const PROMPTS: &[&str] = &[$($constant.text),+];
    };
}

prompts! {
    DATA_RULE = "data_rule",
    FRAME = "frame",
    PLAN = "plan",
    EXTRACT = "extract",
    COUNTER_QUERIES = "counter_queries",
    DIRECT = "direct",
    INVERSE = "inverse",
    CROSS_REFERENCE = "cross_reference",
    CHECK = "check",
    WRITE = "write",
    CHALLENGE = "challenge",
    EVALUATE = "evaluate",
}

pub struct Chat {
    pub endpoint: Arc<Endpoint>,
    pub meter: Meter,
}

fn terms_of(contract: &Contract) -> String {
    let mut terms = format!("Question: {}\nToday: {}", contract.question, contract.as_of);
    if let Some(scope) = &contract.scope {
        let _ = write!(terms, "\nScope: {scope}");
    }
    if !contract.success_criteria.is_empty() {
        let _ = write!(
            terms,
            "\nA complete answer gives:\n- {}",
            contract.success_criteria.join("\n- ")
        );
    }
    terms
}

fn tidy(lines: &[String], limit: usize) -> Vec<String> {
    lines.iter().map(|line| model_prose(line)).filter(|line| !line.is_empty()).take(limit).collect()
}

fn section_task(brief: &WriteBrief) -> String {
    let length = match brief.contract.depth {
        Depth::Quick => "one to three sentences",
        Depth::Standard => "one paragraph of at most five sentences",
        Depth::Thorough | Depth::Exhaustive => {
            "one or two short paragraphs, at most seven sentences in all"
        }
    };
    match brief.kind {
        SectionKind::Answer => format!("Write the ANSWER: {length}."),
        SectionKind::Challenges => "Write the COUNTER-EVIDENCE section.".to_owned(),
        SectionKind::Implications => "Write the IMPLICATIONS section.".to_owned(),
        _ => format!("Write the FINDINGS section on: {}", brief.subject),
    }
}

impl Chat {
    async fn vote<V>(
        &self,
        prompt: Prompt,
        claim: &Assertion,
        exhibits: &[Exhibit],
        count: fn(V) -> Vote,
    ) -> Result<Weighing, ModelError>
    where
        replies::Weighing<V>: replies::Reply,
    {
        let shown = |(position, exhibit): (usize, &Exhibit)| {
            data::passage(position, &exhibit.passage, exhibit.claim.as_deref())
        };
        let items: Vec<String> = exhibits.iter().enumerate().map(shown).collect();
        let reply: replies::Weighing<V> =
            self.ask(prompt, &data::block("claim", &claim.text), &items).await?;
        let quotes = reply.evidence.into_iter().map(|evidence| {
            let stance = match evidence.stance {
                replies::Stance::Supports => Stance::Supports,
                replies::Stance::Contradicts => Stance::Contradicts,
            };
            (replies::quoted(evidence.passage, evidence.quote), stance, ASSUMED_STRENGTH)
        });
        Ok(Weighing {
            quotes: quotes.collect(),
            reason: model_prose(&reply.reason),
            vote: count(reply.vote),
        })
    }
}

#[async_trait]
impl Judgement for Chat {
    async fn frame(&self, brief: &FrameBrief) -> Result<Contract, ModelError> {
        let task = format!("Question: {}\nToday: {}", brief.question, brief.date);
        let reply: replies::Frame = self.ask(FRAME, &task, &[]).await?;
        let depth = brief.depth.unwrap_or(match reply.kind {
            replies::QuestionKind::Lookup => Depth::Quick,
            replies::QuestionKind::Synthesis => Depth::Standard,
            replies::QuestionKind::Analysis => Depth::Thorough,
            replies::QuestionKind::Investigation => Depth::Exhaustive,
        });
        Ok(Contract {
            scope: tidy(&[reply.scope], 1).pop(),
            success_criteria: tidy(&reply.success_criteria, 6),
            ..question::plain_contract(&brief.question, Some(depth), &brief.date)
        })
    }

    async fn plan(&self, contract: &Contract, first_look: &FirstLook) -> Result<Plan, ModelError> {
        let task = format!(
            "{}\nSubquestions allowed: at most {}",
            terms_of(contract),
            contract.budget.subquestions
        );
        let met = [
            ("titles met in a first search", &first_look.titles),
            ("phrases met in a first search", &first_look.phrases),
        ];
        let hints: Vec<String> = met
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(name, lines)| data::block(name, &tidy(lines, 10).join("\n")))
            .collect();
        let reply: replies::Plan = self.ask(PLAN, &task, &hints).await?;
        let perspectives = reply.perspectives.iter().take(6).map(|view| Perspective {
            name: model_prose(&view.name),
            concern: model_prose(&view.concern),
        });
        let subquestions = reply.subquestions.iter().filter_map(|part| {
            let text = tidy(std::slice::from_ref(&part.question), 1).pop()?;
            let heading =
                tidy(std::slice::from_ref(&part.heading), 1).pop().unwrap_or_else(|| text.clone());
            let queries = Some(tidy(&part.queries, 4)).filter(|queries| !queries.is_empty());
            Some(Subquestion {
                queries: queries.unwrap_or_else(|| vec![question::keywords(&text)]),
                text,
                heading,
            })
        });
        Ok(Plan {
            perspectives: perspectives.collect(),
            subquestions: subquestions.take(contract.budget.subquestions).collect(),
        })
    }

    async fn extract(
        &self,
        brief: &ResearchBrief,
        passages: &[Passage],
    ) -> Result<Vec<ProposedClaim>, ModelError> {
        let task = format!(
            "Overall question: {}\nYour subquestion: {}\nClaims allowed: at most {}",
            brief.question, brief.subquestion.text, brief.max_claims
        );
        let items = data::passages(&passages[..passages.len().min(PASSAGES_READ)]);
        let reply: replies::Extraction = self.ask(EXTRACT, &task, &items).await?;
        let claims = reply.claims.into_iter().map(|found| ProposedClaim {
            quoted: replies::quoted(found.passage, found.quote),
            text: found.claim,
            critical: found.critical,
        });
        Ok(claims.collect())
    }

    async fn counter_queries(&self, claim: &Assertion) -> Result<Vec<String>, ModelError> {
        let reply: replies::Queries =
            self.ask(COUNTER_QUERIES, &data::block("claim", &claim.text), &[]).await?;
        Ok(tidy(&reply.queries, 2))
    }

    async fn weigh(
        &self,
        path: Path,
        claim: &Assertion,
        exhibits: &[Exhibit],
    ) -> Result<Weighing, ModelError> {
        use replies::{CrossReferenceVote as Cross, DirectVote as Direct, InverseVote as Inverse};
        match path {
            Path::Direct => {
                let count = |vote| match vote {
                    Direct::Supported => Vote::Support,
                    Direct::Insufficient => Vote::Neutral,
                    Direct::Contradicted => Vote::Oppose,
                };
                self.vote(DIRECT, claim, exhibits, count).await
            }
            Path::Inverse => {
                let count = |vote| match vote {
                    Inverse::NoCounterEvidence => Vote::Support,
                    Inverse::WeakCounterEvidence => Vote::Neutral,
                    Inverse::StrongCounterEvidence => Vote::Oppose,
                };
                self.vote(INVERSE, claim, exhibits, count).await
            }
            Path::CrossReference => {
                let count = |vote| match vote {
                    Cross::Consistent => Vote::Support,
                    Cross::InTension => Vote::Neutral,
                    Cross::Contradicts => Vote::Oppose,
                };
                self.vote(CROSS_REFERENCE, claim, exhibits, count).await
            }
        }
    }

    async fn check(
        &self,
        statements: &[CitedStatement],
    ) -> Result<Vec<(Support, String)>, ModelError> {
        // A source's own sentence needs no model, unless a list's opening could change its sense.
        let is_own_sentence = |statement: &CitedStatement| {
            let is_listed = |quote: &Passage| {
                quote.excerpt.lead_in.as_ref().is_some_and(|before| before.contains(':'))
            };
            matches!(&statement.quotes[..], [quote] if !is_listed(quote) && standalone::verbatim(&statement.text, quote).is_some())
        };
        let settled = |statement| {
            is_own_sentence(statement).then(|| (Support::Full, "the source's own words".to_owned()))
        };
        let mut findings: Vec<_> = statements.iter().map(settled).collect();
        // Statements that did not fit, or that the model skipped, are asked about again.
        loop {
            let open =
                statements.iter().enumerate().filter(|(position, _)| findings[*position].is_none());
            let items: Vec<String> =
                open.map(|(position, statement)| data::statement(position, statement)).collect();
            if items.is_empty() {
                break;
            }
            let reply: replies::Checks =
                self.ask(CHECK, "Check each of these statements.", &items).await?;
            for check in reply.checks {
                let support = match check.support {
                    replies::Support::Full => Support::Full,
                    replies::Support::Partial => Support::Partial,
                    replies::Support::Drifting => Support::Drifting,
                    replies::Support::Contradicting => Support::Contradicting,
                };
                if let Some(finding) =
                    check.statement.checked_sub(1).and_then(|position| findings.get_mut(position))
                {
                    finding.get_or_insert((support, model_prose(&check.reason)));
                }
            }
            if findings.iter().filter(|finding| finding.is_none()).count() == items.len() {
                break;
            }
        }
        let skipped = || (Support::Unchecked, "the model gave no finding on it".to_owned());
        Ok(findings.into_iter().map(|finding| finding.unwrap_or_else(skipped)).collect())
    }

    async fn write(&self, brief: &WriteBrief) -> Result<Vec<Vec<DraftSentence>>, ModelError> {
        let mut task = format!("{}\n\n{}", terms_of(&brief.contract), section_task(brief));
        if !brief.already_said.is_empty() {
            task.extend(["\n\n", &data::block("the answer", &brief.already_said.join(" "))]);
        }
        if !brief.rewrite.is_empty() {
            task.push_str("\n\nThese sentences of your draft were rejected. Send one paragraph holding only their replacements, one for each and in the same order. Give an empty text for one that cannot be mended.\n");
        }
        for rejection in &brief.rewrite {
            let content = format!(
                "{}\nRejected because: {}",
                model_prose(&rejection.sentence.text),
                rejection.reason
            );
            task.push_str(&data::block("rejected sentence", &content));
        }
        let items: Vec<String> = brief.claims.iter().map(data::claim).collect();
        let reply: replies::Draft = self.ask(WRITE, &task, &items).await?;
        let drafted = |sentence: replies::Sentence| DraftSentence {
            text: sentence.text,
            claims: sentence
                .claims
                .iter()
                .map(|id| ClaimId(id.trim().trim_start_matches("claim ").to_uppercase()))
                .collect(),
        };
        Ok(reply
            .paragraphs
            .into_iter()
            .map(|paragraph| paragraph.sentences.into_iter().map(drafted).collect())
            .collect())
    }

    async fn challenge(
        &self,
        contract: &Contract,
        findings: &[PublishedClaim],
        passages: &[Passage],
    ) -> Result<Vec<(ChallengeKind, ProposedClaim)>, ModelError> {
        let listed: Vec<&str> =
            findings.iter().map(|claim| claim.assertion.text.as_str()).collect();
        let task = format!(
            "{}\n\n{}",
            terms_of(contract),
            data::block("findings so far", &listed.join("\n"))
        );
        let items = data::passages(&passages[..passages.len().min(PASSAGES_READ)]);
        let reply: replies::Challenges = self.ask(CHALLENGE, &task, &items).await?;
        let challenges = reply.challenges.into_iter().map(|found| {
            let kind = match found.kind {
                replies::ChallengeKind::ContraryData => ChallengeKind::ContraryData,
                replies::ChallengeKind::FailedCase => ChallengeKind::FailedCase,
                replies::ChallengeKind::Dissent => ChallengeKind::Dissent,
                replies::ChallengeKind::WeakMethod => ChallengeKind::WeakMethod,
                replies::ChallengeKind::OtherExplanation => ChallengeKind::OtherExplanation,
            };
            (
                kind,
                ProposedClaim {
                    quoted: replies::quoted(found.passage, found.quote),
                    text: found.claim,
                    critical: false,
                },
            )
        });
        Ok(challenges.collect())
    }

    async fn evaluate(
        &self,
        contract: &Contract,
        report: &[ReportLine<'_>],
        fresh: &[Passage],
    ) -> Result<Vec<ProposedFault>, ModelError> {
        let task = format!("{}\n\n{}", terms_of(contract), data::report(report));
        let reply: replies::Faults = self.ask(EVALUATE, &task, &data::passages(fresh)).await?;
        let faults = reply.faults.into_iter().map(|found| {
            let code = match found.kind {
                replies::FaultKind::CitationDrift => FaultCode::CitationDrift,
                replies::FaultKind::NumericError => FaultCode::NumericError,
                replies::FaultKind::Ungrounded => FaultCode::Ungrounded,
                replies::FaultKind::MissedCounterArgument => FaultCode::Contradiction,
                replies::FaultKind::ScopeGap => FaultCode::ScopeGap,
                replies::FaultKind::GenericRecommendation => FaultCode::GenericRecommendation,
            };
            let (red, sentence) = (found.misleading, found.sentence.checked_sub(1));
            ProposedFault {
                fault: Fault::new(code, red, sentence, model_prose(&found.problem)),
                quoted: (!found.quote.is_empty())
                    .then(|| replies::quoted(found.passage, found.quote)),
            }
        });
        Ok(faults.collect())
    }
}
