//! The Editor's sentence check, and the citations that code attaches to what passes it.

use std::collections::BTreeSet;

use tercet_proto::{
    Citation, Claim, Contract, DraftSentence, Passage, SectionKind, Sentence, Stance, Verdict,
};

use crate::claims::Grounds;
use crate::{origins, text};

/// The claims that a sentence names, if it may name them all.
fn named<'a>(draft: &DraftSentence, ledger: &'a [Claim]) -> Result<Vec<&'a Claim>, String> {
    let mut claims: Vec<&Claim> = Vec::new();
    for id in &draft.claims {
        let claim = ledger.iter().find(|claim| claim.id == *id && claim.is_reportable());
        let claim = claim.ok_or_else(|| {
            format!("{} is not one of the claims given", text::model_prose(id.as_str()))
        })?;
        if !claims.iter().any(|seen| seen.id == claim.id) {
            claims.push(claim);
        }
    }
    if claims.is_empty() { Err("it names no claim".to_owned()) } else { Ok(claims) }
}

/// Checks a drafted sentence against the claims that it names, and cites them.
pub fn check(
    draft: &DraftSentence,
    section: SectionKind,
    ledger: &[Claim],
    contract: &Contract,
) -> Result<Sentence, String> {
    let claims = named(draft, ledger)?;
    let mut grounds = Grounds::default();
    grounds.add_setting(&contract.question);
    for claim in &claims {
        grounds.add_setting(claim.text());
        claim.evidence.iter().for_each(|evidence| grounds.add_quote(&evidence.passage));
    }
    let is_inference = section == SectionKind::Implications;
    if is_inference {
        grounds.check_inference(&draft.text)?;
    } else {
        grounds.check(&draft.text)?;
    }
    let mut sentence = cited(&draft.text, &claims);
    if is_inference {
        if claims.iter().any(|claim| claim.verdict != Verdict::Supported) {
            return Err("an inference may rest only on supported claims".to_owned());
        }
        (sentence.confidence, sentence.caveat) = (None, Some("inference".to_owned()));
    }
    Ok(sentence)
}

/// A sentence with the citations, mark and caveat that its claims have earned.
pub fn cited(text: &str, claims: &[&Claim]) -> Sentence {
    let citations = claims.iter().flat_map(|claim| {
        (0..claim.evidence.len()).map(|evidence| Citation { claim: claim.id.clone(), evidence })
    });
    let disputed = claims.iter().any(|claim| claim.verdict == Verdict::Disputed);
    let caveat = match claims {
        _ if disputed => Some("disputed".to_owned()),
        _ => claims.iter().find_map(|claim| copies_caveat(claim)),
    };
    Sentence {
        speaker: None,
        text: text.to_owned(),
        citations: citations.collect(),
        confidence: claims.iter().map(|claim| claim.confidence).min(),
        caveat,
    }
}

/// Says so where a claim has more sources than origins.
pub fn copies_caveat(claim: &Claim) -> Option<String> {
    let support: Vec<&Passage> = claim.quotes(Stance::Supports).map(|(_, quote)| quote).collect();
    let sources: BTreeSet<_> = support.iter().map(|quote| &quote.source.document.locator).collect();
    let origins = origins::count(&support).count;
    (sources.len() > origins)
        .then(|| format!("{} sources, {}", sources.len(), text::counted(origins, "origin")))
}
