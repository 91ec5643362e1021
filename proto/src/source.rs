use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Digest, named_enum};

named_enum! {
    SourceKind {
        File = "file",
        /// One line of a JSON Lines file.
        Record = "record",
        Web = "web",
    }
}

named_enum! {
    /// The strength of a kind of source. `A` is the best, and sorts first.
    Grade { A = "A", B = "B", C = "C", D = "D", E = "E" }
}

named_enum! {
    /// Where a source addresses the model that reads it.
    Hostility { Visible = "visible text", Hidden = "hidden text" }
}

/// What is known of a text from reading it. The text itself is stored under `snapshot`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// A URL, a file's path, or the id of a line.
    pub locator: String,
    pub kind: SourceKind,
    pub title: String,
    pub author: Option<String>,
    /// `YYYY-MM-DD`.
    pub date: Option<String>,
    /// Where it was published: the address fetched, or the one that a saved copy declares.
    pub url: Option<String>,
    pub snapshot: Digest,
    pub hostile: Option<Hostility>,
    /// Whether it is in a language other than English.
    pub foreign: bool,
}

/// A document with what the method's rules make of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub document: Document,
    pub grade: Grade,
    pub credibility: Credibility,
    /// The proper names in its title and opening: what it is about.
    pub subjects: Vec<String>,
    /// The smallest hashes of its runs of words, for finding copies.
    pub sketch: Vec<u32>,
}

impl Source {
    /// Whether this is the text that `locator` and `snapshot` name.
    pub fn is(&self, locator: &str, snapshot: &Digest) -> bool {
        self.document.locator == locator && self.document.snapshot == *snapshot
    }
}

/// Each part runs from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Credibility {
    pub site: f64,
    pub freshness: f64,
    pub authority: f64,
    pub content: f64,
}

/// A snapshot's own characters, with their byte offsets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub quote: String,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn stands_in(&self, snapshot: &str) -> bool {
        snapshot.get(self.start..self.end) == Some(self.quote.as_str())
    }

    pub fn overlaps(&self, other: &Span) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// A few sentences of a snapshot, or one row of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub span: Span,
    pub page: Option<u32>,
    pub heading: Option<String>,
    pub row: Option<RowContext>,
    /// The words just before a quote, which may say what it is about.
    pub lead_in: Option<String>,
}

/// What a table row needs in order to be understood.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RowContext {
    pub caption: Option<Span>,
    pub unit: Option<Span>,
    pub columns: Option<Span>,
    /// The label above a group of rows.
    pub group: Option<Span>,
}

impl RowContext {
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        [&self.caption, &self.unit, &self.columns, &self.group].into_iter().flatten()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub source: Arc<Source>,
    pub excerpt: Excerpt,
}

impl Passage {
    pub fn text(&self) -> &str {
        &self.excerpt.span.quote
    }

    pub fn overlaps(&self, other: &Passage) -> bool {
        self.source.is(&other.source.document.locator, &other.source.document.snapshot)
            && self.excerpt.span.overlaps(&other.excerpt.span)
    }
}

/// A file, page or search that could not be read, and why.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FailedSource {
    pub locator: String,
    pub reason: String,
}

/// One result of a web search. Its snippet helps to choose pages and is never evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SearchHit {
    pub url: String,
    pub title: String,
    pub snippet: String,
    pub date: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueryRecord {
    pub at: String,
    pub tool: String,
    pub query: String,
    pub results: Vec<String>,
    pub error: Option<String>,
}

/// What a task looked at on the way to its result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub queries: Vec<QueryRecord>,
    pub sources: Vec<Arc<Source>>,
    pub failed: Vec<FailedSource>,
}
