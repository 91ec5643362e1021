//! Web search through a SearXNG instance.

use std::time::Duration;

use reqwest::{Client, StatusCode, redirect};
use serde::Deserialize;
use tercet_method::text;
use tercet_proto::SearchHit;

use super::{CONNECT_TIMEOUT, Failure, USER_AGENT, bounded_body, root_cause, with_retries};
use crate::read::parse_date;

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_QUERY_CHARS: usize = 400;
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("cannot reach SearXNG at {url}: {cause}. Start it, or correct --search.")]
    Unreachable { url: String, cause: String },
    #[error(
        "SearXNG at {0} refuses JSON requests. Add `json` to search.formats in its settings.yml."
    )]
    JsonDisabled(String),
    #[error("{0} does not answer as SearXNG does. Give --search the address of its front page.")]
    NotSearxng(String),
    #[error("SearXNG failed: {0}")]
    Failed(String),
}

#[derive(Deserialize)]
struct Reply {
    results: Vec<Hit>,
    #[serde(default)]
    unresponsive_engines: Vec<serde_json::Value>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
    #[serde(rename = "publishedDate")]
    published: Option<String>,
}

pub struct Searxng {
    client: Client,
    base: String,
}

impl Searxng {
    pub fn new(url: &str, timeout: Duration) -> Result<Self, SearchError> {
        let builder = Client::builder().user_agent(USER_AGENT).redirect(redirect::Policy::none());
        let client = builder.connect_timeout(CONNECT_TIMEOUT).timeout(timeout).build();
        Ok(Self {
            client: client.map_err(|error| SearchError::Failed(root_cause(&error)))?,
            base: url.trim_end_matches('/').trim_end_matches("/search").to_owned(),
        })
    }

    /// Fails only for what waiting would not mend.
    pub async fn probe(&self) -> Result<(), SearchError> {
        match tokio::time::timeout(PROBE_TIMEOUT, self.request("tercet")).await {
            Ok(Err(Failure { error, .. })) if !matches!(error, SearchError::Failed(_)) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    pub async fn search(&self, query: &str) -> Result<Vec<SearchHit>, SearchError> {
        // Words that open with these are commands, and one of them redirects to another site.
        let words: Vec<&str> =
            query.split_whitespace().map(|word| word.trim_start_matches(['!', ':', '<'])).collect();
        let query = text::shorten(&words.join(" "), MAX_QUERY_CHARS);
        with_retries(|| self.request(&query)).await
    }

    async fn request(&self, query: &str) -> Result<Vec<SearchHit>, Failure<SearchError>> {
        let broken = |error: reqwest::Error| {
            let cause = root_cause(&error);
            Failure::passing(if error.is_connect() || error.is_builder() {
                SearchError::Unreachable { url: self.base.clone(), cause }
            } else {
                SearchError::Failed(cause)
            })
        };
        let not_searxng = || Failure::lasting(SearchError::NotSearxng(self.base.clone()));
        let request = self
            .client
            .get(format!("{}/search", self.base))
            .query(&[("q", query), ("format", "json")]);
        let response = request.send().await.map_err(broken)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::FORBIDDEN => {
                return Err(Failure::lasting(SearchError::JsonDisabled(self.base.clone())));
            }
            status if status == StatusCode::NOT_FOUND || status.is_redirection() => {
                return Err(not_searxng());
            }
            status => {
                return Err(Failure::of_status(
                    SearchError::Failed(format!("it answered {status}")),
                    &response,
                ));
            }
        }
        let body = bounded_body(response, MAX_REPLY_BYTES).await.map_err(broken)?;
        let reply: Reply =
            body.and_then(|body| serde_json::from_slice(&body).ok()).ok_or_else(not_searxng)?;
        if reply.results.is_empty() && !reply.unresponsive_engines.is_empty() {
            return Err(Failure::passing(SearchError::Failed(
                "none of its engines answered".to_owned(),
            )));
        }
        let hits = reply.results.into_iter().filter_map(|hit| {
            Some(SearchHit {
                url: hit.url?,
                title: hit.title.unwrap_or_default(),
                snippet: hit.content.unwrap_or_default(),
                date: hit.published.as_deref().and_then(parse_date),
            })
        });
        Ok(hits.collect())
    }
}
