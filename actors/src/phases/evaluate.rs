//! Evaluate: an outsider reads the report, and the sentences that would mislead are removed.

use tercet_proto::{
    Claim, DraftSentence, Evaluation, EvaluationBrief, FaultCode, Layout, Rejection, Section,
    Sentence,
};

use super::ledger::{Ledger, published};
use super::limitations;
use super::synthesise::Draft;
use crate::job::{Halt, Job};

/// The claims that a report cites.
pub fn cited<'a>(ledger: &'a Ledger, sections: &[Section]) -> Vec<&'a Claim> {
    let citations =
        || sections.iter().flat_map(Section::sentences).flat_map(|sentence| &sentence.citations);
    ledger
        .claims
        .iter()
        .filter(|claim| citations().any(|citation| citation.claim == claim.id))
        .collect()
}

pub async fn evaluate(
    job: &Job,
    ledger: &Ledger,
    draft: &mut Draft,
) -> Result<Option<Evaluation>, Halt> {
    if draft.sections.is_empty() {
        return Ok(None);
    }
    let mut sections = draft.sections.clone();
    sections.push(limitations::section(limitations::of_evidence(ledger, &draft.sections)));
    let brief = EvaluationBrief {
        contract: ledger.contract.clone(),
        cited: published(cited(ledger, &sections)),
        sections,
    };
    let Some(mut evaluation) = job.run("evaluate", brief).await?.output else { return Ok(None) };

    let mut position = 0;
    for block in draft.sections.iter_mut().flat_map(|section| &mut section.blocks) {
        // A dispute's sides are the sources' own words, and one side alone would mislead more.
        let removable = block.layout != Layout::Dispute;
        block.sentences.retain(|sentence| {
            let rejection = judge(sentence, position, removable, &mut evaluation);
            position += 1;
            let stays = rejection.is_none();
            draft.rejections.extend(rejection);
            stays
        });
    }
    let is_condemned = |text: &String| {
        evaluation.faults.iter().any(|fault| fault.mended && fault.subject.as_ref() == Some(text))
    };
    for section in &mut draft.sections {
        for block in section.blocks.iter_mut().filter(|block| block.layout != Layout::Dispute) {
            block.sentences.retain(|sentence| !is_condemned(&sentence.text));
        }
        section.blocks.retain(|block| !block.sentences.is_empty());
    }
    draft.sections.retain(|section| !section.blocks.is_empty());
    Ok(Some(evaluation))
}

/// Why a sentence must go, if it must. Faults that its removal mends are marked so.
fn judge(
    sentence: &Sentence,
    position: usize,
    removable: bool,
    evaluation: &mut Evaluation,
) -> Option<Rejection> {
    let mut own: Vec<_> =
        evaluation.faults.iter_mut().filter(|fault| fault.sentence == Some(position)).collect();
    let fatal = own.iter().find(|fault| {
        fault.red && !matches!(fault.code, FaultCode::Contradiction | FaultCode::ScopeGap)
    });
    let reason = fatal
        .filter(|_| removable)
        .map(|fault| format!("the Evaluator found a fault ({}): {}", fault.code, fault.problem));
    for fault in &mut own {
        (fault.mended, fault.subject) = (reason.is_some(), Some(sentence.text.clone()));
    }
    let mut claims: Vec<_> =
        sentence.citations.iter().map(|citation| citation.claim.clone()).collect();
    claims.dedup();
    Some(Rejection {
        sentence: DraftSentence { text: sentence.text.clone(), claims },
        reason: reason?,
    })
}
