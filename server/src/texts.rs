//! Uploading texts by hash, so that each crosses the network once.

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use tercet_proto::Digest;

use crate::Shared;
use crate::api::{Digests, Texts};
use crate::error::ApiError;

pub async fn upload(
    State(service): Shared,
    body: Result<Json<Texts>, JsonRejection>,
) -> Result<Json<Digests>, ApiError> {
    let Json(Texts { texts }) = body?;
    service.store.put_snapshots(&texts.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    Ok(Json(Digests { digests: texts.iter().map(Digest::of).collect() }))
}

pub async fn missing(
    State(service): Shared,
    body: Result<Json<Digests>, JsonRejection>,
) -> Result<Json<Digests>, ApiError> {
    Ok(Json(Digests { digests: service.store.missing_snapshots(&body?.digests).await? }))
}
