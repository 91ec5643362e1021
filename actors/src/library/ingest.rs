//! Taking the user's files into the Library when a job is accepted.

use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tercet_proto::{Corpus, Digest, Document, FailedSource};
use tercet_sources::{READER_VERSION, ReadError, load_file, read_file};
use tercet_store::Store;
use tokio::task::spawn_blocking;

use super::LibraryError;
use super::shelf::Shelf;

pub struct Ingested {
    pub corpus: Corpus,
    pub documents: Vec<Document>,
    /// The files, pages and lines that could not be read.
    pub unread: Vec<FailedSource>,
}

type FileResult = (Vec<Document>, Vec<FailedSource>);

/// Stores the text of `files`. A file whose bytes are unchanged is not parsed again.
pub async fn ingest(
    store: &Store,
    files: Vec<PathBuf>,
    on_file_read: &(dyn Fn() + Sync),
) -> Result<Ingested, LibraryError> {
    let side_by_side = std::thread::available_parallelism().map_or(1, usize::from);
    let readings = stream::iter(files).map(|path| take_file(store, path)).buffered(side_by_side);
    let results: Vec<FileResult> = readings.inspect(|_| on_file_read()).try_collect().await?;
    let (documents, unread): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let documents = documents.concat();

    let listing = serde_json::to_string(&documents)?;
    store.put_snapshots(&[&listing]).await?;
    let corpus = Corpus { listing: Digest::of(&listing), documents: documents.len() };
    Ok(Ingested { corpus, documents, unread: unread.concat() })
}

/// Builds the index of a set now, rather than at its first search.
pub async fn index(store: &Store, corpus: &Corpus) -> Result<(), LibraryError> {
    Shelf::open(store, &corpus.listing).await.map(drop)
}

async fn take_file(store: &Store, path: PathBuf) -> Result<FileResult, LibraryError> {
    let locator = path.display().to_string();
    let unread = |error: ReadError| {
        (Vec::new(), vec![FailedSource { locator: locator.clone(), reason: error.to_string() }])
    };
    let loading =
        spawn_blocking(move || load_file(&path).map(|bytes| (Digest::of(&bytes), bytes, path)));
    let (hash, bytes, path) = match loading.await? {
        Ok(loaded) => loaded,
        Err(error) => return Ok(unread(error)),
    };
    let key = format!("file/{READER_VERSION}/{hash}/{locator}");
    if let Some(known) = store.cached(&key, Duration::MAX).await? {
        return Ok(known);
    }
    let reading = match spawn_blocking(move || read_file(&path, &bytes)).await? {
        Ok(reading) => reading,
        Err(error) => return Ok(unread(error)),
    };
    store
        .put_snapshots(&reading.texts.iter().map(|text| text.text.as_str()).collect::<Vec<_>>())
        .await?;
    let result: FileResult =
        (reading.texts.into_iter().map(|text| text.document).collect(), reading.problems);
    store.cache(&key, &result).await?;
    Ok(result)
}
