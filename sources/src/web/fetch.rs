//! Fetching one page, within a deadline and a size limit.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, StatusCode, redirect};
use tercet_proto::FetchPolicy;
use url::Url;

use super::guard::{self, PrivateHost, PublicOnly};
use super::{CONNECT_TIMEOUT, Failure, USER_AGENT, bounded_body, root_cause, with_retries};
use crate::read::{ReadError, Text, read_page};

const MAX_REDIRECTS: usize = 6;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    Private(#[from] PrivateHost),
    #[error("it is not an HTTP address")]
    BadUrl,
    #[error("the site answered {0}")]
    Status(StatusCode),
    #[error("{0}")]
    Network(String),
    #[error("it redirects more than {MAX_REDIRECTS} times")]
    TooManyRedirects,
    #[error("it is larger than {0} bytes; raise fetch.max_bytes to read it")]
    TooLarge(usize),
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

impl FetchError {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status.as_u16()),
            _ => None,
        }
    }
}

pub struct Fetched {
    /// Its locator is the address at which any redirects ended.
    pub page: Text,
    pub redirected: bool,
}

pub struct Fetcher {
    client: Client,
    policy: FetchPolicy,
}

enum Hop {
    Redirect(Url),
    Body { content_type: String, bytes: Vec<u8> },
}

impl Fetcher {
    pub fn new(policy: FetchPolicy) -> Result<Self, FetchError> {
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(Duration::from_secs(policy.timeout_secs));
        if !policy.allow_private_hosts {
            // A proxy would resolve names itself, out of the guard's sight.
            builder = builder.dns_resolver(PublicOnly).no_proxy();
        }
        let client = builder.build().map_err(|error| FetchError::Network(root_cause(&error)))?;
        Ok(Self { client, policy })
    }

    pub async fn fetch(&self, address: &str) -> Result<Fetched, FetchError> {
        let mut url = Url::parse(address).map_err(|_| FetchError::BadUrl)?;
        for redirects in 0..=MAX_REDIRECTS {
            if !matches!(url.scheme(), "http" | "https") {
                return Err(FetchError::BadUrl);
            }
            if !self.policy.allow_private_hosts {
                guard::check_literal(&url)?;
            }
            match with_retries(|| self.request(&url)).await? {
                Hop::Redirect(next) => url = next,
                Hop::Body { content_type, bytes } => {
                    let reading = tokio::task::spawn_blocking(move || {
                        read_page(url.as_str(), &content_type, &bytes)
                    });
                    let page =
                        reading.await.map_err(|error| ReadError::Damaged(error.to_string()))??;
                    return Ok(Fetched { page, redirected: redirects > 0 });
                }
            }
        }
        Err(FetchError::TooManyRedirects)
    }

    async fn request(&self, url: &Url) -> Result<Hop, Failure<FetchError>> {
        let broken = |error: reqwest::Error| {
            let cause = FetchError::Network(root_cause(&error));
            // A site that stalled or cannot be reached would only use up the time again.
            if error.is_timeout() || error.is_connect() {
                Failure::lasting(cause)
            } else {
                Failure::passing(cause)
            }
        };
        let request =
            self.client.get(url.clone()).header(ACCEPT, "text/html, application/pdf, text/*;q=0.8");
        let response = request.send().await.map_err(broken)?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if response.status().is_redirection()
            && let Some(location) = header(LOCATION)
        {
            return url
                .join(location)
                .map(Hop::Redirect)
                .map_err(|_| Failure::lasting(FetchError::BadUrl));
        }
        if !response.status().is_success() {
            return Err(Failure::of_status(FetchError::Status(response.status()), &response));
        }
        let content_type = header(CONTENT_TYPE).unwrap_or_default().to_owned();
        let body = bounded_body(response, self.policy.max_bytes).await.map_err(broken)?;
        let bytes = body.ok_or(Failure::lasting(FetchError::TooLarge(self.policy.max_bytes)))?;
        Ok(Hop::Body { content_type, bytes })
    }
}
