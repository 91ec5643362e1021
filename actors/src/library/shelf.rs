//! One set of the user's documents, with its index.

use std::sync::Arc;

use dashmap::DashMap;
use tercet_method::{grading, passages};
use tercet_proto::{Digest, Document, Passage, Source};
use tercet_sources::{DocumentIndex, READER_VERSION};
use tercet_store::Store;
use tokio::task::spawn_blocking;

use super::LibraryError;

pub struct Shelf {
    documents: Vec<Document>,
    index: DocumentIndex,
    /// By position and date, since freshness depends on the day.
    assessed: DashMap<(usize, String), Arc<Source>>,
}

impl Shelf {
    /// Opens the index of a set, and builds it from the stored snapshots if it is missing.
    pub async fn open(store: &Store, listing: &Digest) -> Result<Arc<Self>, LibraryError> {
        let documents: Vec<Document> = serde_json::from_str(&store.snapshot(listing).await?)?;
        let folder = store.home().join("indexes").join(format!("{READER_VERSION}-{listing}"));
        let index = if let Ok(index) = DocumentIndex::open(&folder) {
            index
        } else {
            let mut texts = Vec::new();
            for document in &documents {
                texts.push((document.clone(), store.snapshot(&document.snapshot).await?));
            }
            let all = texts.into_iter().enumerate().flat_map(|(position, (document, text))| {
                let source = Arc::new(grading::assess(document, &text, ""));
                passages::cut(&text)
                    .into_iter()
                    .map(move |excerpt| (position, Passage { source: source.clone(), excerpt }))
            });
            spawn_blocking(move || DocumentIndex::build(&folder, all)).await??
        };
        Ok(Arc::new(Self { documents, index, assessed: DashMap::new() }))
    }

    pub async fn search(
        self: &Arc<Self>,
        store: &Store,
        query: String,
        limit: usize,
        date: &str,
    ) -> Result<Vec<Passage>, LibraryError> {
        let shelf = self.clone();
        let mut found = Vec::new();
        for (position, excerpt) in
            spawn_blocking(move || shelf.index.search(&query, limit)).await??
        {
            let Some(document) = self.documents.get(position) else { continue };
            let key = (position, date.to_owned());
            let known = self.assessed.get(&key).map(|source| source.clone());
            let source = if let Some(source) = known {
                source
            } else {
                let text = store.snapshot(&document.snapshot).await?;
                self.assessed
                    .entry(key)
                    .or_insert(Arc::new(grading::assess(document.clone(), &text, date)))
                    .clone()
            };
            found.push(Passage { source, excerpt });
        }
        Ok(found)
    }
}
