//! Searching the user's documents and the web.

use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use tercet_method::{choose, grading, passages};
use tercet_proto::{
    Allowance, Corpus, FailedSource, LibraryReply, LibraryRequest, Passage, Provider, QueryRecord,
    SearchHit, TaskError, Tokens, Usage,
};
use tercet_sources::{Searxng, Text};
use tracing::Instrument;

use super::{Fetch, Record, unexpected_reply};
use crate::library::Library;

const PAGES_A_ROUND: usize = 7;
const BYTES_A_SOURCE: usize = 8000;
const RESULTS_LOGGED: usize = 5;

pub struct Search {
    pub(super) services: Vec<(Provider, Arc<Searxng>)>,
    pub(super) library: Arc<dyn Library>,
    pub(super) corpus: Option<Corpus>,
    pub(super) date: String,
    pub(super) record: Record,
}

pub struct Gathered {
    /// The most relevant first. None is from a hostile source.
    pub passages: Vec<Passage>,
    /// Why the web went unread, if it did. Finding nothing then means nothing.
    pub failure: Option<String>,
}

impl Search {
    fn log<'a>(
        &self,
        tool: &str,
        query: &str,
        found: impl Iterator<Item = &'a String>,
        error: Option<String>,
    ) {
        let mut results: Vec<String> = Vec::new();
        for locator in found {
            if results.len() < RESULTS_LOGGED && !results.contains(locator) {
                results.push(locator.clone());
            }
        }
        let at = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        self.record.note(|trail| {
            trail.queries.push(QueryRecord {
                at,
                tool: tool.to_owned(),
                query: query.to_owned(),
                results,
                error,
            });
        });
    }

    /// Passages of the user's documents, the best first.
    pub async fn documents(&self, query: &str, limit: usize) -> Result<Vec<Passage>, TaskError> {
        let Some(corpus) = &self.corpus else { return Ok(Vec::new()) };
        let request = LibraryRequest::Search {
            listing: corpus.listing.clone(),
            date: self.date.clone(),
            query: query.to_owned(),
            limit,
        };
        let LibraryReply::Passages(found) = self.library.call(request).await? else {
            return Err(unexpected_reply());
        };
        self.log(
            "documents",
            query,
            found.iter().map(|passage| &passage.source.document.locator),
            None,
        );
        Ok(found)
    }

    /// Results from every service for every query. It fails only if every search did.
    pub async fn web(&self, queries: &[String]) -> Result<Vec<SearchHit>, String> {
        let searches: Vec<_> = queries
            .iter()
            .flat_map(|query| self.services.iter().map(move |service| (query, service)))
            .collect();
        let replies = join_all(searches.iter().map(|(query, (provider, service))| async {
            let permit = self.record.meter.permit(provider.clone(), Tokens::default()).await;
            let _permit = permit.map_err(|refusal| refusal.to_string())?;
            let span = tracing::info_span!("search", otel.kind = "client");
            service.search(query).instrument(span).await.map_err(|error| error.to_string())
        }))
        .await;
        self.record.meter.add(Usage { searches: searches.len() as u64, ..Usage::default() });
        for ((query, _), reply) in searches.iter().zip(&replies) {
            let urls = reply.iter().flatten().map(|hit| &hit.url);
            self.log("searxng", query, urls, reply.as_ref().err().cloned());
        }
        match replies.first() {
            Some(Err(error)) if replies.iter().all(Result::is_err) => Err(error.clone()),
            _ => Ok(replies.into_iter().flatten().flatten().collect()),
        }
    }

    /// One round: search, choose, fetch, and rank the passages. The first query is the main one.
    pub async fn gather(
        &self,
        fetch: &Fetch,
        queries: &[String],
        allowance: Allowance,
        limit: usize,
    ) -> Result<Gathered, TaskError> {
        let mut rankings = Vec::new();
        for query in queries {
            rankings.push(self.documents(query, limit).await?);
        }
        let (pages, failure) =
            match self.web(&queries[..queries.len().min(allowance.searches)]).await {
                Ok(hits) => {
                    let main = queries.first().map_or("", String::as_str);
                    self.read(
                        fetch,
                        choose::pick(hits, main, &self.date, allowance.fetches.min(PAGES_A_ROUND)),
                    )
                    .await?
                }
                Err(failure) => (Vec::new(), Some(failure)),
            };
        rankings.extend(queries.iter().map(|query| passages::rank(pages.clone(), query)));

        let mut ranked =
            passages::ration(passages::vary(passages::fuse(rankings, limit)), BYTES_A_SOURCE);
        ranked.truncate(limit);
        self.record.note(|trail| {
            for source in pages.iter().chain(&ranked).map(|passage| &passage.source) {
                if !trail
                    .sources
                    .iter()
                    .any(|seen| seen.is(&source.document.locator, &source.document.snapshot))
                {
                    trail.sources.push(source.clone());
                }
            }
        });
        ranked.retain(|passage| grading::is_usable(&passage.source));
        Ok(Gathered { passages: ranked, failure })
    }

    /// The passages of the pages that could be fetched, and why there are none if all failed.
    async fn read(
        &self,
        fetch: &Fetch,
        hits: Vec<SearchHit>,
    ) -> Result<(Vec<Passage>, Option<String>), TaskError> {
        let pages = try_join_all(hits.iter().map(|hit| fetch.page(&hit.url))).await?;
        let (mut all, mut failure) = (Vec::new(), None);
        for (hit, page) in hits.into_iter().zip(pages) {
            match page {
                Ok(Text { document, text }) => {
                    let source = Arc::new(grading::assess(document, &text, &self.date));
                    all.extend(
                        passages::cut(&text)
                            .into_iter()
                            .map(|excerpt| Passage { source: source.clone(), excerpt }),
                    );
                }
                Err(error) => {
                    failure.get_or_insert_with(|| {
                        format!("no page could be fetched; for {}, {error}", hit.url)
                    });
                    self.record.note(|trail| {
                        trail
                            .failed
                            .push(FailedSource { locator: hit.url, reason: error.to_string() });
                    });
                }
            }
        }
        failure.take_if(|_| !all.is_empty());
        Ok((all, failure))
    }
}
