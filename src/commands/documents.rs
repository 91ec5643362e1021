//! Reading what `--docs` names into the store.

use std::sync::atomic::{AtomicUsize, Ordering};

use tercet_actors::Ingested;
use tercet_method::question::ONLY_ENGLISH;
use tercet_method::text::{self, counted};
use tercet_proto::FailedSource;
use tercet_sources::Listing;
use tercet_store::Store;

use crate::exit::Failure;
use crate::progress::Display;

pub async fn take(
    store: &Store,
    Listing { files, unreadable }: Listing,
    only_english: bool,
    display: &Display,
) -> Result<Ingested, Failure> {
    if files.is_empty() {
        return Err(Failure::usage("there are no files in what --docs names. Check the path."));
    }
    let (total, done) = (files.len(), AtomicUsize::new(0));
    display.reading(0, total);
    let mut ingested = tercet_actors::ingest(store, files, &|| {
        display.reading(done.fetch_add(1, Ordering::Relaxed) + 1, total);
    })
    .await?;
    let Ingested { documents, unread, .. } = &mut ingested;
    unread.splice(..0, unreadable);
    let foreign: Vec<_> =
        documents.iter().filter(|document| only_english && document.foreign).collect();
    unread.extend(foreign.iter().map(|document| FailedSource {
        locator: document.locator.clone(),
        reason: format!("it is in another language, and {ONLY_ENGLISH}"),
    }));

    if let Some(first) = unread.first() {
        let example = text::one_line(&format!("{}: {}", first.locator, first.reason));
        if foreign.len() == documents.len() {
            return Err(Failure::usage(format!("none of the documents can be read. {example}.")));
        }
        display.note(&format!(
            "Warning: {} in the documents, listed in the report. {example}.",
            counted(unread.len(), "problem")
        ));
    }
    Ok(ingested)
}
