//! The routes under `/v1/jobs`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use tercet_method::question;
use tercet_proto::{
    Caps, Corpus, Digest, Document, Dossier, JobId, JobKind, JobSpec, JobState, ModelChoice,
    Priority, Setup,
};
use tercet_report::{Bundle, Snapshots};
use tercet_store::{JobRecord, Store, StoreError};

use crate::api::{JobList, JobView, Resumption, Submission};
use crate::error::ApiError;
use crate::{Service, Shared};

const BATCH_NAME_BYTES: usize = 100;

/// Why a job's caps cannot be kept.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a cap must be more than zero")]
    NotPositive,
    #[error(
        "a cap on money needs the model's prices. Set model.input_price and model.output_price, in dollars a million tokens, or cap the tokens instead."
    )]
    NoPrices,
}

pub fn check_caps(caps: Caps, model: &ModelChoice) -> Result<(), Refusal> {
    let is_amount = |cost: f64| cost.is_finite() && cost > 0.0;
    if caps.tokens == Some(0) || caps.secs == Some(0) || !caps.cost_usd.is_none_or(is_amount) {
        return Err(Refusal::NotPositive);
    }
    if caps.cost_usd.is_some() && model.prices().is_none() {
        return Err(Refusal::NoPrices);
    }
    Ok(())
}

/// A finished job's files.
pub async fn bundle(store: &Store, dossier: &Dossier) -> Result<Bundle, StoreError> {
    let mut snapshots = Snapshots::new();
    for digest in dossier.catalog.iter().map(|entry| &entry.source.document.snapshot) {
        snapshots.insert(digest.clone(), store.snapshot(digest).await?);
    }
    Ok(Bundle::of(dossier, &snapshots))
}

impl Service {
    /// The cluster's own jobs only: a store may also hold those of the command line.
    async fn job(&self, prefix: &str) -> Result<JobRecord, ApiError> {
        let job = Some(self.store.job(prefix).await?).filter(|job| job.spec.is_served());
        Ok(job.ok_or_else(|| StoreError::NoJob(prefix.to_owned()))?)
    }

    async fn view(&self, id: &JobId) -> Result<Json<JobView>, ApiError> {
        Ok(Json(self.job(id.as_str()).await?.into()))
    }

    async fn ensure_room(&self) -> Result<(), ApiError> {
        let counts = self.store.job_counts().await?;
        let open: u64 = counts.iter().filter(|(state, _)| state.is_open()).map(|(_, n)| n).sum();
        if open < self.max_queued {
            return Ok(());
        }
        let message = format!(
            "the queue is full, with {open} unfinished jobs. Try again when some have ended, or raise server.max_queued."
        );
        Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message))
    }

    async fn corpus(&self, listing: Digest) -> Result<Corpus, ApiError> {
        let absent = |digest: &Digest| {
            ApiError::invalid(format!("the text {digest} is not here. Upload it to /v1/texts."))
        };
        let documents: Vec<Document> = match self.store.snapshot(&listing).await {
            Ok(json) => serde_json::from_str(&json).map_err(|error| {
                ApiError::invalid(format!("`documents` does not name a list of documents: {error}"))
            })?,
            Err(StoreError::NoSnapshot(_)) => return Err(absent(&listing)),
            Err(error) => return Err(error.into()),
        };
        let texts: Vec<_> = documents.iter().map(|document| document.snapshot.clone()).collect();
        match self.store.missing_snapshots(&texts).await?.first() {
            Some(digest) => Err(absent(digest)),
            None => Ok(Corpus { listing, documents: documents.len() }),
        }
    }

    async fn setup_for(&self, submission: &Submission, date: String) -> Result<Setup, ApiError> {
        let web = submission.web.unwrap_or(submission.documents.is_none());
        if web && self.setup.search.is_empty() {
            return Err(ApiError::invalid(
                "the server has no search service. Give documents, or start it with --search searxng=URL.",
            ));
        }
        let corpus = match submission.documents.clone() {
            Some(listing) => Some(self.corpus(listing).await?),
            None if web => None,
            None => {
                return Err(ApiError::invalid("there is nothing to research in. Give documents."));
            }
        };
        let search = if web { self.setup.search.clone() } else { Vec::new() };
        Ok(Setup { date, corpus, search, ..self.setup.clone() })
    }
}

pub async fn submit(
    State(service): Shared,
    headers: HeaderMap,
    body: Result<Json<Submission>, JsonRejection>,
) -> Result<(StatusCode, Json<JobView>), ApiError> {
    let Json(submission) = body?;
    let model = &service.setup.model;
    let question = question::checked(&submission.question, model.is_local());
    let question = question.map_err(ApiError::invalid)?;
    check_caps(submission.caps, model).map_err(ApiError::invalid)?;
    let is_name = |name: &str| name.len() <= BATCH_NAME_BYTES && !name.contains(char::is_control);
    if !submission.batch.as_deref().is_none_or(is_name) {
        return Err(ApiError::invalid("a batch's name is one line of at most 100 bytes"));
    }

    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let id = JobId::from_key(&key.map_or_else(|| fastrand::u128(..).to_string(), String::from));
    if let Some(known) = service.store.jobs(id.as_str()).await?.pop() {
        if known.spec.question != question || !known.spec.is_served() {
            let message = "this Idempotency-Key was used for another job. Send a new one.";
            return Err(ApiError::new(StatusCode::CONFLICT, message));
        }
        return Ok((StatusCode::OK, Json(known.into())));
    }
    service.ensure_room().await?;
    let now = jiff::Timestamp::now();
    let spec = JobSpec {
        setup: service.setup_for(&submission, now.strftime("%Y-%m-%d").to_string()).await?,
        trace: tercet_actors::trace::accept(&id),
        id,
        kind: JobKind::Research,
        question,
        depth: submission.depth,
        unread: submission.unread,
        out: None,
        priority: submission.priority.unwrap_or(Priority::Normal),
        batch: submission.batch,
        caps: submission.caps,
    };
    let is_new = service.store.create_job(&spec, &format!("{now:.3}")).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, service.view(&spec.id).await?))
}

pub async fn list(State(service): Shared) -> Result<Json<JobList>, ApiError> {
    let jobs = service.store.jobs("").await?.into_iter().filter(|job| job.spec.is_served());
    Ok(Json(JobList { jobs: jobs.map(JobView::from).collect() }))
}

pub async fn show(
    State(service): Shared,
    Path(id): Path<String>,
) -> Result<Json<JobView>, ApiError> {
    Ok(Json(service.job(&id).await?.into()))
}

pub async fn cancel(
    State(service): Shared,
    Path(id): Path<String>,
) -> Result<Json<JobView>, ApiError> {
    let id = service.job(&id).await?.spec.id;
    service.store.cancel_job(&id).await?;
    service.view(&id).await
}

/// Changes nothing for a job that is on its way, or has nothing left to try.
pub async fn resume(
    State(service): Shared,
    Path(id): Path<String>,
    body: Bytes,
) -> Result<Json<JobView>, ApiError> {
    let json = if body.is_empty() { &b"{}"[..] } else { &body };
    let Resumption { caps } = serde_json::from_slice(json).map_err(ApiError::invalid)?;
    let JobRecord { mut spec, state, progress, .. } = service.job(&id).await?;
    if state.is_open() && caps.or(spec.caps) != spec.caps {
        let message = "a running job keeps its caps. Cancel it, and then resume it with new ones.";
        return Err(ApiError::new(StatusCode::CONFLICT, message));
    }
    let is_whole =
        matches!(state, JobState::Done | JobState::Partial) && progress.tasks_failed == 0;
    if !state.is_open() && !is_whole {
        spec.caps = caps.or(spec.caps);
        spec.setup.reach_as(&service.setup);
        check_caps(spec.caps, &spec.setup.model).map_err(ApiError::invalid)?;
        service.ensure_room().await?;
        service.store.requeue_job(&spec).await?;
    }
    service.view(&spec.id).await
}

pub async fn dossier(
    State(service): Shared,
    Path(id): Path<String>,
) -> Result<Json<Bundle>, ApiError> {
    let JobRecord { spec, state, .. } = service.job(&id).await?;
    let Some(dossier) = service.store.result(&spec.id).await? else {
        let message = format!("job {} has no dossier yet: it is {state}.", spec.id);
        return Err(ApiError::new(StatusCode::CONFLICT, message));
    };
    Ok(Json(bundle(&service.store, &dossier).await?))
}
