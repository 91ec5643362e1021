//! A lasting full-text index over the passages of one set of documents.
//!
//! An index is never changed once built: a changed file makes a new set, and so a new index. That
//! keeps its ranking the same for a job that resumes, and needs no lock between processes.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tantivy::collector::TopDocs;
use tantivy::query::{BooleanQuery, Query, TermQuery};
use tantivy::schema::{
    Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value,
};
use tantivy::{Index, IndexReader, ReloadPolicy, TantivyDocument, Term, doc};
use tercet_method::{passages, text};
use tercet_proto::{Excerpt, Passage};

const WRITER_MEMORY_BYTES: usize = 200_000_000;
/// Older indexes are removed, and rebuilt from the store if a job needs one again.
const INDEXES_KEPT: usize = 8;
/// However many there are, one this young may be half built, or serving a job.
const IN_USE_FOR: Duration = Duration::from_hours(1);
const LAST_USED: &str = "last-used";

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("the document index failed: {0}")]
    Index(#[from] tantivy::TantivyError),
    #[error("the document index could not be written: {0}")]
    Io(#[from] std::io::Error),
    #[error("the document index is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

pub struct DocumentIndex {
    reader: IndexReader,
    terms: Field,
    entry: Field,
}

impl DocumentIndex {
    pub fn open(folder: &Path) -> Result<Self, IndexError> {
        let index = Index::open_in_dir(folder)?;
        let schema = index.schema();
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        fs::write(folder.join(LAST_USED), "")?;
        Ok(Self { reader, terms: schema.get_field("terms")?, entry: schema.get_field("entry")? })
    }

    /// Indexes passages, each with the position of its document in the set.
    pub fn build(
        folder: &Path,
        passages: impl Iterator<Item = (usize, Passage)>,
    ) -> Result<Self, IndexError> {
        let parent = folder.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        let draft = tempfile::tempdir_in(parent)?;

        let mut schema = Schema::builder();
        // The method's own stemming feeds the index, so that every ranking agrees on what a word is.
        let stems = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        let terms =
            schema.add_text_field("terms", TextOptions::default().set_indexing_options(stems));
        let entry = schema.add_text_field("entry", STORED);
        let index = Index::create_in_dir(draft.path(), schema.build())?;
        // One thread gives one order of passages, and so one way to break ties.
        let mut writer = index.writer_with_num_threads(1, WRITER_MEMORY_BYTES)?;
        for (document, passage) in passages {
            writer.add_document(doc!(
                terms => passages::search_terms(&passage).join(" "),
                entry => serde_json::to_string(&(document, &passage.excerpt))?,
            ))?;
        }
        writer.commit()?;
        writer.wait_merging_threads()?;

        // Another process may have finished the same index first, which serves as well.
        if Self::open(folder).is_err() {
            let _ = fs::remove_dir_all(folder);
            fs::rename(draft.path(), folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        }
        let built = Self::open(folder)?;
        remove_stale(parent);
        Ok(built)
    }

    /// The best matches by BM25, each with the position of its document.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<(usize, Excerpt)>, IndexError> {
        let clause = |stem: String| -> Box<dyn Query> {
            Box::new(TermQuery::new(
                Term::from_field_text(self.terms, &stem),
                IndexRecordOption::WithFreqs,
            ))
        };
        let query = BooleanQuery::union(text::terms(query).into_iter().map(clause).collect());
        let searcher = self.reader.searcher();
        let best = searcher.search(&query, &TopDocs::with_limit(limit.max(1)).order_by_score())?;
        best.into_iter()
            .map(|(_, address)| {
                let stored: TantivyDocument = searcher.doc(address)?;
                let entry = stored.get_first(self.entry).and_then(|value| value.as_str());
                Ok(serde_json::from_str(entry.unwrap_or_default())?)
            })
            .collect()
    }
}

/// Best effort: an index left behind only takes up room.
fn remove_stale(parent: &Path) {
    let last_used = |folder: &Path| {
        folder
            .join(LAST_USED)
            .metadata()
            .or_else(|_| folder.metadata())
            .and_then(|m| m.modified())
            .ok()
    };
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut indexes: Vec<(Option<SystemTime>, _)> =
        entries.map(|e| (last_used(&e.path()), e.path())).collect();
    indexes.sort();
    for (used, folder) in indexes.iter().rev().skip(INDEXES_KEPT) {
        if used.and_then(|used| used.elapsed().ok()).is_some_and(|idle| idle > IN_USE_FOR) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_indexes_beyond_the_number_kept_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let folder = |number: usize| parent.path().join(number.to_string());
        for number in 0..INDEXES_KEPT + 2 {
            DocumentIndex::build(&folder(number), std::iter::empty()).unwrap();
        }
        let mark = fs::File::create(folder(3).join(LAST_USED)).unwrap();
        mark.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        remove_stale(parent.path());
        let gone: Vec<_> =
            (0..INDEXES_KEPT + 2).filter(|number| !folder(*number).exists()).collect();
        assert_eq!(gone, [3]);
    }
}
