//! Synthesise: the Critic's challenges are judged like any claim, then each section is written.

use futures::future::try_join_all;
use tercet_method::sentences;
use tercet_proto::{
    Block, Claim, CriticBrief, Depth, Layout, Rejection, Section, SectionKind, Topic, Verdict,
};

use super::compose::{Commission, compose};
use super::ledger::{Ledger, published};
use super::{quoted, triangulate};
use crate::job::{Halt, Job};

/// The sections that rest on claims, and the sentences that were kept out of them.
#[derive(Default)]
pub struct Draft {
    pub sections: Vec<Section>,
    pub rejections: Vec<Rejection>,
}

pub async fn synthesise(job: &Job, ledger: &mut Ledger) -> Result<Draft, Halt> {
    if ledger.reportable().next().is_none() {
        return Ok(Draft::default());
    }
    if ledger.contract.depth >= Depth::Thorough {
        criticise(job, ledger).await?;
    }
    let ledger = &*ledger;
    let (answer, mut rest) =
        if job.is_extractive() { quoted_outline(ledger) } else { written_outline(ledger) };
    let answer = write(job, ledger, &answer).await?;
    for commission in &mut rest {
        commission.already_said =
            answer.0.sentences().map(|sentence| sentence.text.clone()).collect();
    }
    let rest = try_join_all(rest.iter().map(|commission| write(job, ledger, commission))).await?;

    let mut draft = Draft::default();
    for (section, rejections) in
        [answer].into_iter().chain(rest).chain([(quoted::unconfirmed(&ledger.claims), Vec::new())])
    {
        draft.sections.extend((!section.blocks.is_empty()).then_some(section));
        draft.rejections.extend(rejections);
    }
    draft.sections.sort_by_key(|section| section.kind);
    Ok(draft)
}

async fn criticise(job: &Job, ledger: &mut Ledger) -> Result<(), Halt> {
    let brief =
        CriticBrief { contract: ledger.contract.clone(), findings: published(ledger.reportable()) };
    let challenges = job.run("synthesise/critic", brief).await?.output.unwrap_or_default();
    let count = challenges.len();
    for challenge in challenges {
        ledger.propose(Topic::Challenge(challenge.kind), challenge.candidate);
    }
    triangulate::judge_new_claims(job, "synthesise/challenges", count, ledger).await
}

fn commission<'a>(
    ledger: &Ledger,
    kind: SectionKind,
    title: &str,
    claims: Vec<&'a Claim>,
) -> Commission<'a> {
    Commission {
        step: format!("synthesise/{kind}"),
        kind,
        title: title.to_owned(),
        subject: ledger.contract.question.clone(),
        claims,
        already_said: Vec::new(),
    }
}

fn findings<'a>(ledger: &Ledger, position: usize, claims: Vec<&'a Claim>) -> Commission<'a> {
    let subquestion = &ledger.plan.subquestions[position];
    let title = if subquestion.heading == ledger.contract.question {
        "Further evidence"
    } else {
        &subquestion.heading
    };
    Commission {
        step: format!("synthesise/findings-{}", position + 1),
        subject: subquestion.text.clone(),
        ..commission(ledger, SectionKind::Findings, title, claims)
    }
}

fn challenges(ledger: &Ledger) -> Vec<&Claim> {
    ledger.reportable().filter(|claim| matches!(claim.topic, Topic::Challenge(_))).collect()
}

/// The answer, and the sections after it.
type Outline<'a> = (Commission<'a>, Vec<Commission<'a>>);

const CHALLENGES_TITLE: &str = "What cuts the other way";

/// For a model that writes: the answer draws on everything, and the findings give the detail.
fn written_outline(ledger: &Ledger) -> Outline<'_> {
    let all: Vec<&Claim> = ledger.reportable().collect();
    let of_verdict =
        |verdict| all.iter().copied().filter(|claim| claim.verdict == verdict).collect::<Vec<_>>();
    let mut outline = Vec::new();
    if ledger.contract.depth > Depth::Quick {
        outline.extend(
            (0..ledger.inquiries.len())
                .map(|position| findings(ledger, position, ledger.answers(position))),
        );
    }
    outline.push(commission(
        ledger,
        SectionKind::Disputes,
        "Where the sources disagree",
        of_verdict(Verdict::Disputed),
    ));
    outline.push(commission(ledger, SectionKind::Challenges, CHALLENGES_TITLE, challenges(ledger)));
    if ledger.contract.depth >= Depth::Thorough {
        outline.push(commission(
            ledger,
            SectionKind::Implications,
            "What follows",
            of_verdict(Verdict::Supported),
        ));
    }
    (commission(ledger, SectionKind::Answer, "Answer", all), outline)
}

/// For a model that only chooses: each claim appears once, and the best on each part is the answer.
fn quoted_outline(ledger: &Ledger) -> Outline<'_> {
    let ranked: Vec<Vec<&Claim>> =
        (0..ledger.inquiries.len()).map(|position| ledger.answers(position)).collect();
    let mut shown = Vec::new();
    let each = if ranked.len() == 1 && ledger.contract.depth > Depth::Quick { 2 } else { 1 };
    let mut leading = Vec::new();
    for claims in ranked.iter().flat_map(|claims| std::iter::repeat_n(claims, each)) {
        if let Some(lead) = quoted::take_next(claims, &mut shown) {
            leading.extend(quoted::series(lead, claims, &mut shown));
        }
    }
    let mut rest = |claims: &[_]| {
        std::iter::from_fn(|| quoted::take_next(claims, &mut shown)).collect::<Vec<_>>()
    };
    let mut outline = Vec::new();
    outline.extend(
        ranked
            .iter()
            .enumerate()
            .map(|(position, claims)| findings(ledger, position, rest(claims))),
    );
    outline.push(commission(
        ledger,
        SectionKind::Challenges,
        CHALLENGES_TITLE,
        rest(&challenges(ledger)),
    ));
    (commission(ledger, SectionKind::Answer, "Answer", leading), outline)
}

async fn write(
    job: &Job,
    ledger: &Ledger,
    commission: &Commission<'_>,
) -> Result<(Section, Vec<Rejection>), Halt> {
    let (kind, claims) = (commission.kind, commission.claims.as_slice());
    // Code lays out disputes, so that neither side can be played down.
    let for_editor: Vec<&Claim> = match kind {
        SectionKind::Disputes => Vec::new(),
        _ => claims
            .iter()
            .copied()
            .filter(|claim| !job.is_extractive() || claim.verdict == Verdict::Supported)
            .collect(),
    };
    let composed = compose(job, ledger, commission, &for_editor).await?;
    let needs_claims_as_they_stand = match kind {
        SectionKind::Answer | SectionKind::Disputes => composed.paragraphs.is_empty(),
        SectionKind::Implications => false,
        _ => composed.failed,
    };
    let blocks = if job.is_extractive() {
        let written = composed.paragraphs.concat();
        quoted::blocks(claims, |claim| {
            written.iter().find(|sentence| sentence.citations[0].claim == claim.id).cloned()
        })
    } else if needs_claims_as_they_stand {
        let mut shown = Vec::new();
        let distinct: Vec<&Claim> =
            std::iter::from_fn(|| quoted::take_next(claims, &mut shown)).collect();
        quoted::blocks(&distinct, |claim| Some(sentences::cited(claim.text(), &[claim])))
    } else {
        composed
            .paragraphs
            .into_iter()
            .map(|sentences| Block { layout: Layout::Paragraph, sentences })
            .collect()
    };
    Ok((Section { kind, title: commission.title.clone(), blocks }, composed.rejections))
}
