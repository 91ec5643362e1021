//! A client that turns to another coordinator when one does not answer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use tercet_proto::{Caps, Digest, JobId};
use tercet_report::Bundle;

use crate::api::{
    ClusterView, Defaults, Digests, ErrorBody, JobList, JobView, Resumption, Submission, Texts,
};

const QUICK: Duration = Duration::from_secs(10);
/// For bodies that may be large.
const SLOW: Duration = Duration::from_mins(2);
const DIGESTS_A_REQUEST: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach {server}: {cause}. Check that `tercet serve` runs there, and --server.")]
    Unreachable { server: String, cause: String },
    #[error("{server} is up, but {cause}. Check its database, and try again.")]
    StoreDown { server: String, cause: String },
    /// The server's own words.
    #[error("{message}")]
    Refused { status: StatusCode, message: String },
    #[error("{0} did not answer as Tercet's API does. Give --server the address in its --listen.")]
    Stranger(String),
}

impl ClientError {
    /// Whether another server, or this one later, may answer.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::StoreDown { .. })
    }

    /// Whether the request itself is at fault, rather than the server or its load.
    pub fn is_misuse(&self) -> bool {
        matches!(self, Self::Refused { status, .. }
            if status.is_client_error() && *status != StatusCode::TOO_MANY_REQUESTS)
    }
}

pub struct Client {
    http: reqwest::Client,
    servers: Vec<String>,
    token: Option<String>,
    /// The server that answered last.
    current: AtomicUsize,
}

fn unreachable(server: &str, error: &reqwest::Error) -> ClientError {
    let first: &dyn std::error::Error = error;
    let root = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
    ClientError::Unreachable { server: server.to_owned(), cause: root.to_string() }
}

fn job_route(id: &str, action: &str) -> String {
    let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
    format!("jobs/{}{action}", id.replace('.', "%252E"))
}

impl Client {
    /// `servers` are the base URLs of one cluster's coordinators.
    pub fn new(servers: Vec<String>, token: Option<String>) -> Result<Self, ClientError> {
        let http = reqwest::Client::builder().connect_timeout(QUICK / 2).build();
        let http = http.map_err(|error| unreachable(&servers.join(", "), &error))?;
        Ok(Self { http, servers, token, current: AtomicUsize::new(0) })
    }

    async fn send<T: DeserializeOwned>(
        server: &str,
        request: RequestBuilder,
    ) -> Result<T, ClientError> {
        let response = request.send().await.map_err(|error| unreachable(server, &error))?;
        let status = response.status();
        let body = response.bytes().await.map_err(|error| unreachable(server, &error))?;
        let stranger = || ClientError::Stranger(server.to_owned());
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(|_| stranger());
        }
        let message = serde_json::from_slice::<ErrorBody>(&body).map(|body| body.error.message);
        Err(match (status.as_u16(), message) {
            (503, Ok(cause)) => ClientError::StoreDown { server: server.to_owned(), cause },
            (502..=504, _) => {
                ClientError::Unreachable { server: server.to_owned(), cause: status.to_string() }
            }
            (_, Ok(message)) => ClientError::Refused { status, message },
            (_, Err(_)) => stranger(),
        })
    }

    /// Tries each server once. Every route may safely be called twice.
    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, ClientError> {
        let first = self.current.load(Ordering::Relaxed);
        let mut outcome = Err(ClientError::Stranger("--server".to_owned()));
        for position in (0..self.servers.len()).map(|step| (first + step) % self.servers.len()) {
            let server = self.servers[position].trim_end_matches('/').trim_end_matches("/v1");
            let request = self.http.request(method.clone(), format!("{server}/v1/{route}"));
            let request =
                self.token.iter().fold(request.timeout(QUICK), RequestBuilder::bearer_auth);
            outcome = Self::send(server, fill(request)).await;
            if !outcome.as_ref().is_err_and(ClientError::is_outage) {
                self.current.store(position, Ordering::Relaxed);
                break;
            }
        }
        outcome
    }

    pub async fn defaults(&self) -> Result<Defaults, ClientError> {
        self.call(Method::GET, "defaults", |request| request).await
    }

    pub async fn cluster(&self) -> Result<ClusterView, ClientError> {
        self.call(Method::GET, "cluster", |request| request).await
    }

    pub async fn missing_texts(&self, digests: &[Digest]) -> Result<Vec<Digest>, ClientError> {
        let mut missing = Vec::new();
        for digests in digests.chunks(DIGESTS_A_REQUEST) {
            let body = Digests { digests: digests.to_vec() };
            let fill = |request: RequestBuilder| request.json(&body);
            missing
                .extend(self.call::<Digests>(Method::POST, "texts/missing", fill).await?.digests);
        }
        Ok(missing)
    }

    pub async fn upload(&self, texts: Vec<String>) -> Result<(), ClientError> {
        let body = Texts { texts };
        let fill = |request: RequestBuilder| request.json(&body).timeout(SLOW);
        self.call::<Digests>(Method::POST, "texts", fill).await.map(drop)
    }

    /// The job is the one that [`JobId::from_key`] names.
    pub async fn submit(&self, key: &str, job: &Submission) -> Result<JobView, ClientError> {
        self.call(Method::POST, "jobs", |request| request.header("idempotency-key", key).json(job))
            .await
    }

    pub async fn jobs(&self) -> Result<Vec<JobView>, ClientError> {
        Ok(self.call::<JobList>(Method::GET, "jobs", |request| request).await?.jobs)
    }

    /// `id` may be just the start of one.
    pub async fn job(&self, id: &str) -> Result<JobView, ClientError> {
        self.call(Method::GET, &job_route(id, ""), |request| request).await
    }

    pub async fn cancel(&self, id: &JobId) -> Result<JobView, ClientError> {
        self.call(Method::POST, &job_route(id.as_str(), "/cancel"), |request| request).await
    }

    pub async fn resume(&self, id: &JobId, caps: Caps) -> Result<JobView, ClientError> {
        let route = job_route(id.as_str(), "/resume");
        self.call(Method::POST, &route, |request| request.json(&Resumption { caps })).await
    }

    pub async fn dossier(&self, id: &JobId) -> Result<Bundle, ClientError> {
        let route = job_route(id.as_str(), "/dossier");
        self.call(Method::GET, &route, |request| request.timeout(SLOW)).await
    }
}
