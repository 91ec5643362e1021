//! The Citation actor: is the link live, is the quote there, and does it say the thing?

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use tercet_models::Judgement;
use tercet_proto::{
    CitationBrief, CitationFinding, Digest, Link, Passage, SourceKind, Support, TaskError,
};
use tercet_sources::{FetchError, Fetched};

use super::Performs;
use crate::tools::Fetch;

pub struct Citation {
    pub model: Box<dyn Judgement>,
    pub fetch: Fetch,
}

/// The pages behind `quotes` as they are now, by address.
pub async fn revisit<'a>(
    fetch: &Fetch,
    quotes: impl Iterator<Item = &'a Passage>,
) -> BTreeMap<&'a str, Result<Fetched, FetchError>> {
    let pages = quotes
        .map(|quote| &quote.source.document)
        .filter(|document| document.kind == SourceKind::Web);
    let urls: BTreeSet<&str> = pages.map(|document| document.locator.as_str()).collect();
    let visits = join_all(urls.iter().map(|url| fetch.revisit(url))).await;
    urls.into_iter().zip(visits).collect()
}

fn link(visit: Option<&Result<Fetched, FetchError>>) -> Link {
    match visit {
        None => Link::Stored,
        Some(Ok(fetched)) if fetched.redirected => Link::Redirected,
        Some(Ok(_)) => Link::Live,
        Some(Err(error)) => match error.status() {
            Some(401..=403) => Link::Paywalled,
            Some(404 | 410) => Link::Dead,
            _ => Link::Unreachable,
        },
    }
}

impl Performs<CitationBrief> for Citation {
    async fn perform(
        &self,
        CitationBrief { statements, follow_links }: CitationBrief,
    ) -> Result<Vec<CitationFinding>, TaskError> {
        let quotes: Vec<&Passage> =
            statements.iter().flat_map(|statement| &statement.quotes).collect();
        let mut snapshots: BTreeMap<&Digest, String> = BTreeMap::new();
        for digest in
            quotes.iter().map(|quote| &quote.source.document.snapshot).collect::<BTreeSet<_>>()
        {
            snapshots.insert(digest, self.fetch.snapshot(digest).await?);
        }
        let to_follow = if follow_links { quotes } else { Vec::new() };
        let visits = revisit(&self.fetch, to_follow.into_iter()).await;
        let judged = self.model.check(&statements).await?;
        let findings = statements.iter().zip(judged).map(|(statement, (support, reason))| {
            let link = link(
                statement
                    .quotes
                    .first()
                    .and_then(|quote| visits.get(quote.source.document.locator.as_str())),
            );
            let stands = |quote: &Passage| {
                quote.excerpt.span.stands_in(&snapshots[&quote.source.document.snapshot])
            };
            if statement.quotes.iter().all(stands) {
                CitationFinding { link, support, reason }
            } else {
                CitationFinding {
                    link,
                    support: Support::Mismatched,
                    reason: "the quote is not in its source".to_owned(),
                }
            }
        });
        Ok(findings.collect())
    }
}
