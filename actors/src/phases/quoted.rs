//! Laying out claims in their own words: the whole of a local report, every dispute, and any
//! section that the Editor could not write.

use tercet_method::{claims, names, sentences, standalone, tables, text};
use tercet_proto::{
    Block, Citation, Claim, Confidence, Layout, Passage, Path, Section, SectionKind, Sentence,
    Stance, Verdict, Vote,
};

const SPEAKER_CHARS: usize = 70;

fn own_quote(claim: &Claim) -> Option<&Passage> {
    claim.quotes(Stance::Supports).next().map(|(_, quote)| quote)
}

/// Whether `claim`'s citations already show the words that `other` was drawn from, or its dispute.
fn shows(claim: &Claim, other: &Claim) -> bool {
    let is_shown =
        |quote: &Passage| claim.evidence.iter().any(|evidence| evidence.passage.overlaps(quote));
    if other.verdict == Verdict::Disputed {
        claim.verdict == Verdict::Disputed
            && other.quotes(Stance::Contradicts).any(|(_, quote)| is_shown(quote))
    } else {
        own_quote(other).is_some_and(is_shown)
    }
}

/// The next claim of `ranked` that would tell the reader something new, marked as shown. Where a
/// later claim says the same on more origins, that one is taken.
pub fn take_next<'a>(ranked: &[&'a Claim], shown: &mut Vec<&'a Claim>) -> Option<&'a Claim> {
    let is_new = |claim: &&&Claim| {
        !shown.iter().any(|earlier| earlier.id == claim.id || shows(earlier, claim))
    };
    let first = *ranked.iter().find(is_new)?;
    let stronger = ranked.iter().filter(is_new).find(|other| {
        other.verdict == Verdict::Supported
            && first.verdict == Verdict::Supported
            && other.origins > first.origins
            && shows(other, first)
    });
    let next = stronger.copied().unwrap_or(first);
    shown.push(next);
    Some(next)
}

/// `lead`, and if it is a table row, the same row from other documents, all in order of date.
pub fn series<'a>(
    lead: &'a Claim,
    ranked: &[&'a Claim],
    shown: &mut Vec<&'a Claim>,
) -> Vec<&'a Claim> {
    let label = |claim: &Claim| own_quote(claim).and_then(tables::row_label);
    let mut series = vec![lead];
    let alike: Vec<&Claim> = ranked
        .iter()
        .copied()
        .filter(|claim| label(lead).is_some() && label(claim) == label(lead))
        .collect();
    series.extend(std::iter::from_fn(|| take_next(&alike, shown)));
    series.sort_by_key(|claim| own_quote(claim).map(|quote| &quote.source.document.date));
    series
}

fn speaker(name: &str, quote: &Passage) -> String {
    let name = text::shorten(name, SPEAKER_CHARS);
    match quote.excerpt.page {
        Some(page) => format!("{name}, p. {page}"),
        None => name,
    }
}

/// Names the source before a sentence that does not say whom it is about.
fn attributed(mut sentence: Sentence, claim: &Claim) -> Sentence {
    let terms = text::terms(claim.text());
    let about = &claim.assertion.about;
    let unnamed = about.iter().any(|name| !names::is_among(name, &terms));
    let needed = |quote: &&Passage| {
        claim.assertion.tabular
            || standalone::needs_speaker(claim.text())
            || unnamed && quote.excerpt.page.is_some()
    };
    sentence.speaker =
        own_quote(claim).filter(needed).map(|quote| speaker(&quote.source.document.title, quote));
    sentence
}

/// A claim's quotes in their sources' own words: one sentence for it, and one for each against.
fn sides(claim: &Claim) -> Vec<Sentence> {
    let mut sides: Vec<Sentence> = Vec::new();
    for (position, quote) in claim.quotes(Stance::Supports).chain(claim.quotes(Stance::Contradicts))
    {
        let said = claims::without_citation_marks(&tables::statement(quote));
        let citation = Citation { claim: claim.id.clone(), evidence: position };
        let document = &quote.source.document;
        let agrees = claim.evidence[position].stance == Stance::Supports;
        let same_side = if agrees {
            sides.first_mut()
        } else {
            sides.iter_mut().skip(1).find(|side| claims::is_repeat(&side.text, &said))
        };
        match same_side {
            Some(side) => side.citations.push(citation),
            None => sides.push(Sentence {
                speaker: Some(speaker(document.author.as_ref().unwrap_or(&document.title), quote)),
                text: said,
                citations: vec![citation],
                confidence: Some(Confidence::Low),
                caveat: agrees.then(|| sentences::copies_caveat(claim)).flatten(),
            }),
        }
    }
    sides
}

/// Claims that a source does make, but that neither other path would stand behind. A reader may
/// well meet them elsewhere, and should know that they are in doubt.
pub fn unconfirmed(ledger: &[Claim]) -> Section {
    let is_doubted = |claim: &&Claim| {
        let is_stated =
            claim.paths.iter().any(|path| path.path == Path::Direct && path.vote == Vote::Support);
        claim.verdict == Verdict::Unverified && is_stated && claim.origins > 0
    };
    let sentences: Vec<Sentence> = ledger.iter().filter(is_doubted).flat_map(sides).collect();
    let blocks = (!sentences.is_empty()).then_some(Block { layout: Layout::List, sentences });
    Section {
        kind: SectionKind::Unconfirmed,
        title: "Reported, but not confirmed".to_owned(),
        blocks: blocks.into_iter().collect(),
    }
}

/// `claims` in order: disputed ones as their two sides, and the rest as `wording` gives them.
pub fn blocks(claims: &[&Claim], wording: impl Fn(&Claim) -> Option<Sentence>) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for claim in claims {
        if claim.verdict == Verdict::Disputed {
            blocks.push(Block { layout: Layout::Dispute, sentences: sides(claim) });
        } else if let Some(sentence) = wording(claim).map(|sentence| attributed(sentence, claim)) {
            match blocks.last_mut() {
                Some(block) if block.layout == Layout::List => block.sentences.push(sentence),
                _ => blocks.push(Block { layout: Layout::List, sentences: vec![sentence] }),
            }
        }
    }
    if let [only] = blocks.as_mut_slice()
        && only.sentences.len() == 1
    {
        only.layout = Layout::Paragraph;
    }
    blocks
}
