//! Reading a page or a stored snapshot.

use std::sync::Arc;

use tercet_proto::{Digest, FetchPolicy, LibraryReply, LibraryRequest, TaskError, Usage};
use tercet_sources::{FetchError, Fetched, Fetcher, READER_VERSION, Text};
use tracing::Instrument;

use super::{Record, unexpected_reply};
use crate::library::Library;

pub struct Fetch {
    pub(super) fetcher: Arc<Fetcher>,
    pub(super) library: Arc<dyn Library>,
    pub(super) policy: FetchPolicy,
    pub(super) record: Record,
}

impl Fetch {
    /// A page, from the cache or the web. It is stored before it is returned, so that whatever
    /// cites it can be checked.
    pub(super) async fn page(&self, url: &str) -> Result<Result<Text, FetchError>, TaskError> {
        // A page from a private network must not reach a job that may not go there.
        let key = format!("page/{READER_VERSION}/{}/{url}", self.policy.allow_private_hosts);
        let lookup =
            LibraryRequest::CachedPage { key: key.clone(), max_age_hours: self.policy.cache_hours };
        if let LibraryReply::Page(document, text) = self.library.call(lookup).await? {
            self.record.meter.add(Usage { fetches: 1, ..Usage::default() });
            return Ok(Ok(Text { document, text }));
        }
        let page = self.revisit(url).await.map(|fetched| fetched.page);
        if let Ok(Text { document, text }) = &page {
            self.library
                .call(LibraryRequest::PutPage {
                    key,
                    document: document.clone(),
                    text: text.clone(),
                })
                .await?;
        }
        Ok(page)
    }

    /// A page as it is now, past the cache.
    pub async fn revisit(&self, url: &str) -> Result<Fetched, FetchError> {
        self.record.meter.add(Usage { fetches: 1, ..Usage::default() });
        self.fetcher.fetch(url).instrument(tracing::info_span!("fetch", otel.kind = "client")).await
    }

    pub async fn snapshot(&self, digest: &Digest) -> Result<String, TaskError> {
        match self.library.call(LibraryRequest::Text(digest.clone())).await? {
            LibraryReply::Text(text) => Ok(text),
            _ => Err(unexpected_reply()),
        }
    }
}
