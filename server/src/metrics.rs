//! The cluster's state for Prometheus. Every coordinator reports the same figures, from the store.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tercet_proto::WorkerStatus;

use crate::Shared;
use crate::api::ClusterView;
use crate::error::ApiError;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

fn registry(view: &ClusterView, is_leading: bool) -> Registry {
    let (mut registry, status) = (Registry::with_prefix("tercet"), &view.status);
    let total = |of: fn(&WorkerStatus) -> usize| status.workers.iter().map(of).sum::<usize>();
    let running = total(|worker| worker.running);
    for (name, help, value) in [
        ("leading", "1 if this coordinator leads", usize::from(is_leading)),
        ("has_leader", "1 if any coordinator leads", usize::from(view.leader.is_some())),
        ("workers", "Workers that are joined", status.workers.len()),
        ("slots", "Slots on the joined workers", total(|worker| worker.slots)),
        ("tasks_running", "Tasks in a slot", running),
        ("tasks_queued", "Tasks that wait for a slot", status.tasks_queued),
        ("slots_wanted", "Tasks that run or wait", running + status.tasks_queued),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    for (name, help, value) in [
        ("tasks_done", "Attempts that gave a result", status.tasks_done),
        ("tasks_failed", "Attempts that gave an error", status.tasks_failed),
        ("tasks_lost", "Attempts whose worker was lost", status.tasks_lost),
        ("tasks_adopted", "Tasks kept across a broken connection", status.tasks_adopted),
        ("stale_results", "Results that came too late to count", status.stale_results),
        ("workers_lost", "Workers that left without draining", status.workers_lost),
        ("actor_restarts", "Restarts of the leader's actors", status.actor_restarts),
        ("model_calls", "Calls to models", status.model_calls),
        ("input_tokens", "Tokens sent to models", status.input_tokens),
        ("output_tokens", "Tokens that models wrote", status.output_tokens),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    let jobs = Family::<[(&str, &str); 1], Gauge>::default();
    for (state, count) in &view.jobs {
        jobs.get_or_create(&[("state", state.name())]).set(*count as i64);
    }
    registry.register("jobs", "Jobs in the store", jobs);
    registry
}

pub async fn scrape(State(service): Shared) -> Result<impl IntoResponse, ApiError> {
    let view = ClusterView::read(&service.store).await?;
    let mut text = String::new();
    encode(&mut text, &registry(&view, view.leader.as_ref() == Some(&service.name)))
        .map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text))
}
