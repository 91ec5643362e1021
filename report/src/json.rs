//! `report.json`, format 1. Every other rendering of the report is made from this.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tercet_proto::{
    self as proto, ClaimId, ClaimType, Conclusion, Confidence, Depth, Digest, Dossier,
    FailedSource, Grade, JobState, Layout, LedgerStatus, OriginId, PathRecord, RowContext,
    SectionKind, SourceId, Span, Stance, Usage, Verdict,
};

pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub(crate) format: u32,
    pub(crate) question: String,
    pub(crate) state: JobState,
    pub(crate) conclusion: Conclusion,
    pub(crate) date: String,
    pub(crate) depth: Depth,
    pub(crate) model: String,
    pub(crate) origins_needed: usize,
    pub(crate) sections: Vec<Section>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) sources: Vec<Source>,
    pub(crate) failed_sources: Vec<FailedSource>,
    pub(crate) usage: Usage,
    /// Tasks that failed for good or met a cap. Resuming the job tries them again.
    pub(crate) tasks_failed: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Section {
    pub kind: SectionKind,
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Block {
    pub layout: Layout,
    pub sentences: Vec<Sentence>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sentence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    pub text: String,
    pub citations: Vec<Citation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Citation {
    /// The source's place in `sources`, counted from 1.
    pub number: usize,
    pub claim: ClaimId,
    pub evidence: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    #[serde(rename = "type")]
    pub kind: ClaimType,
    pub text: String,
    pub verdict: Verdict,
    pub status: LedgerStatus,
    pub confidence: Confidence,
    pub origins: usize,
    pub identified_origins: usize,
    pub opposing_origins: usize,
    pub score: f64,
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathRecord>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub source: String,
    pub source_id: SourceId,
    pub quote: String,
    pub start: usize,
    pub end: usize,
    pub stance: Stance,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<Span>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub id: SourceId,
    pub locator: String,
    pub title: String,
    pub author: Option<String>,
    pub date: Option<String>,
    pub grade: Grade,
    pub origin: OriginId,
    /// Why it shares its origin with other sources.
    pub lineage: Vec<String>,
    pub hostile: bool,
    pub snapshot: String,
}

pub fn snapshot_path(digest: &Digest) -> String {
    format!("sources/{digest}.txt")
}

fn position(dossier: &Dossier, quote: &proto::Passage) -> usize {
    let document = &quote.source.document;
    let found = dossier
        .catalog
        .iter()
        .position(|entry| entry.source.is(&document.locator, &document.snapshot));
    // The audit that precedes publishing refuses a citation that leads nowhere.
    found.unwrap_or(dossier.catalog.len())
}

fn claim(dossier: &Dossier, claim: &proto::Claim) -> Claim {
    let evidence = claim.evidence.iter().map(|evidence| {
        let excerpt = &evidence.passage.excerpt;
        Evidence {
            source: evidence.passage.source.document.locator.clone(),
            source_id: SourceId(format!("S{}", position(dossier, &evidence.passage) + 1)),
            quote: excerpt.span.quote.clone(),
            start: excerpt.span.start,
            end: excerpt.span.end,
            stance: evidence.stance,
            page: excerpt.page,
            context: excerpt.row.iter().flat_map(RowContext::spans).cloned().collect(),
        }
    });
    Claim {
        id: claim.id.clone(),
        kind: claim.kind,
        text: claim.text().to_owned(),
        verdict: claim.verdict,
        status: claim.status,
        confidence: claim.confidence,
        origins: claim.origins,
        identified_origins: claim.identified_origins,
        opposing_origins: claim.opposing_origins,
        score: claim.score,
        evidence: evidence.collect(),
        paths: claim.paths.clone(),
        notes: claim.notes.clone(),
    }
}

fn sentence(dossier: &Dossier, sentence: &proto::Sentence) -> Sentence {
    let citations = sentence.citations.iter().map(|proto::Citation { claim, evidence }| {
        let cited = dossier
            .claims
            .iter()
            .find(|known| known.id == *claim)
            .and_then(|known| known.evidence.get(*evidence));
        Citation {
            number: cited.map_or(0, |found| position(dossier, &found.passage) + 1),
            claim: claim.clone(),
            evidence: *evidence,
        }
    });
    Sentence {
        speaker: sentence.speaker.clone(),
        text: sentence.text.clone(),
        citations: citations.collect(),
        confidence: sentence.confidence,
        caveat: sentence.caveat.clone(),
    }
}

fn source(entry: &proto::CatalogEntry) -> Source {
    let document = &entry.source.document;
    Source {
        id: entry.id.clone(),
        locator: document.locator.clone(),
        title: document.title.clone(),
        author: document.author.clone(),
        date: document.date.clone(),
        grade: entry.source.grade,
        origin: entry.origin.clone(),
        lineage: entry
            .lineage
            .iter()
            .map(|(_, reason)| reason.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        hostile: document.hostile.is_some(),
        snapshot: snapshot_path(&document.snapshot),
    }
}

impl Report {
    pub fn of(dossier: &Dossier) -> Self {
        let block = |block: &proto::Block| Block {
            layout: block.layout,
            sentences: block.sentences.iter().map(|one| sentence(dossier, one)).collect(),
        };
        let sections = dossier.sections.iter().map(|section| Section {
            kind: section.kind,
            title: section.title.clone(),
            blocks: section.blocks.iter().map(block).collect(),
        });
        Self {
            format: FORMAT,
            question: dossier.contract.question.clone(),
            state: dossier.state(),
            conclusion: dossier.conclusion,
            date: dossier.contract.as_of.clone(),
            depth: dossier.contract.depth,
            model: dossier.model.clone(),
            origins_needed: dossier.contract.origins_needed,
            sections: sections.collect(),
            claims: dossier.claims.iter().map(|one| claim(dossier, one)).collect(),
            sources: dossier.catalog.iter().map(source).collect(),
            failed_sources: dossier.failed_sources.clone(),
            usage: dossier.usage(),
            tasks_failed: dossier.tasks.iter().filter(|task| task.failure.is_some()).count(),
        }
    }

    pub(crate) fn sentences(&self) -> impl Iterator<Item = &Sentence> {
        self.sections.iter().flat_map(Section::sentences)
    }

    pub(crate) fn source(&self, id: &SourceId) -> Option<&Source> {
        self.sources.iter().find(|source| source.id == *id)
    }

    pub(crate) fn resolve(&self, citation: &Citation) -> Option<(&Claim, &Evidence)> {
        let claim = self.claims.iter().find(|claim| claim.id == citation.claim)?;
        Some((claim, claim.evidence.get(citation.evidence)?))
    }

    /// The sources that the report cites, each with its number.
    pub(crate) fn references(&self) -> Vec<(usize, &Source)> {
        let cited: BTreeSet<usize> = self.sentences().flat_map(Sentence::numbers).collect();
        (1..).zip(&self.sources).filter(|(number, _)| cited.contains(number)).collect()
    }

    /// For a reference that is not independent of the others: which, and why.
    pub(crate) fn origin_note(&self, source: &Source) -> Option<String> {
        let kin = self
            .references()
            .into_iter()
            .filter(|(_, other)| other.origin == source.origin && other.id != source.id);
        let numbers: Vec<String> = kin.map(|(number, _)| number.to_string()).collect();
        let plural = if numbers.len() > 1 { "s" } else { "" };
        (!numbers.is_empty()).then(|| {
            format!(
                "One origin with source{plural} {}: {}.",
                numbers.join(", "),
                source.lineage.join(", ")
            )
        })
    }

    /// "25 June 2031 · 12 sources read..." under the title.
    pub(crate) fn byline(&self) -> String {
        let references = self.references();
        let origins: BTreeSet<_> = references.iter().map(|(_, source)| &source.origin).collect();
        let counted = tercet_method::text::counted;
        let mut parts =
            vec![self.date.clone(), format!("{} read", counted(self.sources.len(), "source"))];
        if !references.is_empty() {
            parts.push(format!(
                "{} cited, from {}",
                references.len(),
                counted(origins.len(), "origin")
            ));
        }
        parts.push(format!("model: {}", self.model));
        parts.join(" · ")
    }
}

impl Section {
    pub fn sentences(&self) -> impl Iterator<Item = &Sentence> {
        self.blocks.iter().flat_map(|block| &block.sentences)
    }
}

impl Sentence {
    pub fn numbers(&self) -> BTreeSet<usize> {
        self.citations.iter().map(|citation| citation.number).collect()
    }

    pub fn mark(&self) -> Option<&'static str> {
        self.confidence.map(|confidence| match confidence {
            Confidence::High => "✓✓",
            Confidence::Medium => "✓",
            Confidence::Low => "⚠",
        })
    }

    /// What follows the words in plain text: ` [1][2] ✓ (2 sources, 1 origin)`.
    pub fn suffix(&self) -> String {
        let numbers: Vec<String> =
            self.numbers().iter().map(|number| format!("[{number}]")).collect();
        let parts = [
            Some(numbers.concat()),
            self.mark().map(str::to_owned),
            self.caveat.as_ref().map(|caveat| format!("({caveat})")),
        ];
        parts
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .flat_map(|part| [" ".to_owned(), part])
            .collect()
    }
}

impl Evidence {
    pub fn location(&self) -> String {
        let page = self.page.map(|page| format!("page {page}, ")).unwrap_or_default();
        format!("{page}bytes {}-{}", self.start, self.end)
    }
}

impl Source {
    pub fn is_web(&self) -> bool {
        ["http://", "https://"].iter().any(|scheme| self.locator.starts_with(scheme))
    }

    /// "Author, date", as far as they are known.
    pub fn credit(&self) -> Option<String> {
        let parts: Vec<&str> = self.author.iter().chain(&self.date).map(String::as_str).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

pub const LEGEND: &str = "“Supported” means supported by the sources read. ✓✓ all three verification paths agree, on independent origins; ✓ supported, on less than that; ⚠ disputed or unconfirmed. Copies of one text count as one origin.";
