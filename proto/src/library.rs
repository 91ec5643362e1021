//! Messages between roles and the Library, which holds the text of every source.

use serde::{Deserialize, Serialize};

use crate::{Digest, Document, Passage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum LibraryRequest {
    /// The passages of a job's documents that best match a query.
    Search {
        listing: Digest,
        date: String,
        query: String,
        limit: usize,
    },
    Text(Digest),
    CachedPage {
        key: String,
        max_age_hours: u64,
    },
    PutPage {
        key: String,
        document: Document,
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum LibraryReply {
    Passages(Vec<Passage>),
    Text(String),
    Page(Document, String),
    Nothing,
}
