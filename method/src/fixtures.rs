use std::sync::Arc;

use tercet_proto::{Digest, Document, Passage, Source, SourceKind};

use crate::{grading, passages};

pub fn document(locator: &str, text: &str) -> Document {
    let web = locator.starts_with("http");
    Document {
        locator: locator.to_owned(),
        kind: if web { SourceKind::Web } else { SourceKind::File },
        title: "Notes".to_owned(),
        author: None,
        date: None,
        url: web.then(|| locator.to_owned()),
        snapshot: Digest::of(text),
        hostile: None,
        foreign: false,
    }
}

pub fn source(locator: &str, author: Option<&str>, text: &str) -> Arc<Source> {
    let document = Document { author: author.map(str::to_owned), ..document(locator, text) };
    Arc::new(grading::assess(document, text, "2030-01-01"))
}

/// The last passage of `text`.
pub fn passage(locator: &str, author: Option<&str>, text: &str) -> Passage {
    Passage { source: source(locator, author, text), excerpt: passages::cut(text).pop().unwrap() }
}
