//! One section from the Editor: checked by code, then for meaning, with one chance to mend.

use tercet_method::sentences;
use tercet_proto::{
    CitedStatement, Claim, DraftSentence, Rejection, SectionKind, Sentence, Stance, Support,
    WriteBrief,
};

use super::cite;
use super::ledger::{Ledger, published};
use crate::job::{Halt, Job};

/// The sentences that passed, in paragraphs, and those that did not.
#[derive(Default)]
pub struct Composed {
    pub paragraphs: Vec<Vec<Sentence>>,
    pub rejections: Vec<Rejection>,
    /// Whether the Editor failed, or wrote only what was rejected, rather than had nothing to add.
    pub failed: bool,
}

pub struct Commission<'a> {
    pub step: String,
    pub kind: SectionKind,
    pub title: String,
    /// The question that the section answers.
    pub subject: String,
    pub claims: Vec<&'a Claim>,
    /// The sentences of the answer, once that is written.
    pub already_said: Vec<String>,
}

type Checked = Result<Sentence, Rejection>;

pub async fn compose(
    job: &Job,
    ledger: &Ledger,
    commission: &Commission<'_>,
    claims: &[&Claim],
) -> Result<Composed, Halt> {
    if claims.is_empty() {
        return Ok(Composed::default());
    }
    let Commission { step, kind, subject, already_said, .. } = commission;
    let brief = |rewrite| WriteBrief {
        contract: ledger.contract.clone(),
        kind: *kind,
        subject: subject.clone(),
        claims: published(claims.iter().copied()),
        already_said: already_said.clone(),
        rewrite,
    };
    let drafted = job.run(format!("{step}/draft"), brief(Vec::new())).await?.output;
    let task_failed = drafted.is_none();
    let drafts = drafted.unwrap_or_default();
    let mut checked =
        check(job, &format!("{step}/draft-check"), ledger, *kind, drafts.concat()).await?;

    let mut rejections: Vec<Rejection> =
        checked.iter().filter_map(|outcome| outcome.clone().err()).collect();
    if !rejections.is_empty() {
        let mut again = job
            .run(format!("{step}/rewrite"), brief(rejections.clone()))
            .await?
            .output
            .unwrap_or_default()
            .concat();
        again.truncate(rejections.len());
        let mended = check(job, &format!("{step}/rewrite-check"), ledger, *kind, again).await?;
        rejections.extend(
            mended
                .iter()
                .filter_map(|outcome| outcome.clone().err())
                .filter(|again| !again.sentence.text.is_empty()),
        );
        checked
            .iter_mut()
            .filter(|outcome| outcome.is_err())
            .zip(mended)
            .for_each(|(slot, outcome)| *slot = outcome);
    }

    let mut said = already_said.clone();
    let mut is_new = |sentence: &Sentence| {
        !said.contains(&sentence.text) && {
            said.push(sentence.text.clone());
            true
        }
    };
    let mut checked = checked.into_iter();
    let paragraphs = drafts.iter().map(|paragraph| {
        checked.by_ref().take(paragraph.len()).flatten().filter(&mut is_new).collect()
    });
    let paragraphs: Vec<Vec<Sentence>> =
        paragraphs.filter(|paragraph: &Vec<Sentence>| !paragraph.is_empty()).collect();
    let failed = task_failed || paragraphs.is_empty() && !rejections.is_empty();
    Ok(Composed { paragraphs, rejections, failed })
}

/// Code checks ids, figures and names; a Citation task checks the meaning of what is left.
async fn check(
    job: &Job,
    step: &str,
    ledger: &Ledger,
    kind: SectionKind,
    drafts: Vec<DraftSentence>,
) -> Result<Vec<Checked>, Halt> {
    let by_code: Vec<_> = drafts
        .iter()
        .map(|draft| sentences::check(draft, kind, &ledger.claims, &ledger.contract))
        .collect();
    let passed = drafts.iter().zip(&by_code).filter(|(_, outcome)| outcome.is_ok());
    let statements: Vec<CitedStatement> =
        passed.map(|(draft, _)| statement(draft, kind, ledger)).collect();
    let mut findings = cite::check(job, step, &statements, false).await?.into_iter();
    let outcomes = drafts.into_iter().zip(by_code).map(|(draft, outcome)| {
        let outcome = outcome.and_then(|sentence| match findings.next() {
            Some(finding) if finding.support != Support::Full => {
                Err(format!("its support is {}: {}", finding.support, finding.reason))
            }
            _ => Ok(sentence),
        });
        outcome.map_err(|reason| Rejection { sentence: draft, reason })
    });
    Ok(outcomes.collect())
}

/// A sentence with the quotes that its citations will open, leaving out word-for-word copies.
fn statement(draft: &DraftSentence, kind: SectionKind, ledger: &Ledger) -> CitedStatement {
    let mut quotes: Vec<tercet_proto::Passage> = Vec::new();
    for claim in ledger.claims.iter().filter(|claim| draft.claims.contains(&claim.id)) {
        for (_, quote) in claim.quotes(Stance::Supports).chain(claim.quotes(Stance::Contradicts)) {
            if !quotes.iter().any(|known| known.text() == quote.text()) {
                quotes.push(quote.clone());
            }
        }
    }
    CitedStatement {
        text: draft.text.clone(),
        quotes,
        inference: kind == SectionKind::Implications,
    }
}
