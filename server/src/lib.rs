//! The HTTP API, and its client.
//!
//! Every route works from the store alone, so a standby coordinator serves them as well as the
//! leader does.

mod api;
mod client;
mod error;
mod guard;
mod jobs;
mod metrics;
mod texts;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use tercet_proto::Setup;
use tercet_store::Store;
use tokio::net::TcpListener;
use tokio::sync::watch;

pub use api::{ClusterView, Defaults, JobView, Submission};
pub use client::{Client, ClientError};
use error::ApiError;
pub use jobs::{Refusal, bundle, check_caps};

const BODY_BYTES: usize = 4 * 1024 * 1024;
const UPLOAD_BYTES: usize = 128 * 1024 * 1024;
const READY_WITHIN: Duration = Duration::from_secs(2);

pub struct Service {
    pub store: Store,
    /// This coordinator's name in the lease.
    pub name: String,
    /// What every job gets. A request can name no model, address, path or key of its own.
    pub setup: Setup,
    /// Without one, only requests addressed to loopback are served.
    pub token: Option<String>,
    /// How many unfinished jobs the cluster takes.
    pub max_queued: u64,
}

type Shared = State<Arc<Service>>;

impl Service {
    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let service = Arc::new(self);
        let routes = Router::new()
            .route("/v1/jobs", post(jobs::submit).get(jobs::list))
            .route("/v1/jobs/{id}", get(jobs::show))
            .route("/v1/jobs/{id}/cancel", post(jobs::cancel))
            .route("/v1/jobs/{id}/resume", post(jobs::resume))
            .route("/v1/jobs/{id}/dossier", get(jobs::dossier))
            .route("/v1/texts", post(texts::upload).layer(DefaultBodyLimit::max(UPLOAD_BYTES)))
            .route("/v1/texts/missing", post(texts::missing))
            .route("/v1/defaults", get(defaults))
            .route("/v1/cluster", get(cluster))
            .route("/metrics", get(metrics::scrape))
            .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route"))
            .method_not_allowed_fallback(async || {
                ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "the route takes another method")
            })
            .layer(DefaultBodyLimit::max(BODY_BYTES))
            .layer(middleware::from_fn_with_state(service.clone(), guard::guard))
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(ready))
            .with_state(service);
        axum::serve(listener, routes).await
    }
}

async fn defaults(State(service): Shared) -> Json<Defaults> {
    Json(Defaults::of(&service.setup))
}

async fn cluster(State(service): Shared) -> Result<Json<ClusterView>, ApiError> {
    Ok(Json(ClusterView::read(&service.store).await?))
}

fn readiness(is_ready: bool, why_not: &'static str) -> (StatusCode, &'static str) {
    if is_ready { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, why_not) }
}

async fn ready(State(service): Shared) -> (StatusCode, &'static str) {
    let answer = tokio::time::timeout(READY_WITHIN, service.store.leader()).await;
    readiness(matches!(answer, Ok(Ok(_))), "the job store does not answer\n")
}

/// A worker's probes. It is ready while it is joined to a coordinator.
pub async fn serve_probes(
    listener: TcpListener,
    joined: watch::Receiver<bool>,
) -> std::io::Result<()> {
    let ready =
        move || std::future::ready(readiness(*joined.borrow(), "not joined to a coordinator\n"));
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready));
    axum::serve(listener, routes).await
}
