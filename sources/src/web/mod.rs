pub mod fetch;
mod guard;
pub mod searxng;

use std::time::Duration;

const USER_AGENT: &str = concat!("tercet/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A failure, and how long to wait before trying again if that could help.
struct Failure<E> {
    error: E,
    retry_after: Option<Duration>,
}

impl<E> Failure<E> {
    fn lasting(error: E) -> Self {
        Self { error, retry_after: None }
    }

    fn passing(error: E) -> Self {
        Self { error, retry_after: Some(FIRST_PAUSE) }
    }

    fn of_status(error: E, response: &reqwest::Response) -> Self {
        let status = response.status();
        let header = response.headers().get(reqwest::header::RETRY_AFTER);
        let asked =
            header.and_then(|value| value.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        let passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        Self { error, retry_after: passing.then(|| asked.unwrap_or(FIRST_PAUSE)) }
    }
}

async fn with_retries<T, E, F>(attempt: impl Fn() -> F) -> Result<T, E>
where
    F: Future<Output = Result<T, Failure<E>>>,
{
    let mut tries = 1;
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(Failure { retry_after: Some(pause), .. })
                if tries < ATTEMPTS && pause <= LONGEST_PAUSE =>
            {
                tokio::time::sleep(pause * tries).await;
            }
            Err(failure) => return Err(failure.error),
        }
        tries += 1;
    }
}

/// The innermost cause of a network error, which is the one that a person can act on.
fn root_cause(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "it did not answer in time".to_owned();
    }
    let first: &dyn std::error::Error = error;
    std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
}

/// A response's body, unless it is longer than `limit` once decompressed.
async fn bounded_body(
    mut response: reqwest::Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
