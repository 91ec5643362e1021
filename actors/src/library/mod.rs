//! The Library: holds each source's text once, caches pages, and searches a job's documents.

mod ingest;
mod shelf;

use std::sync::Arc;

use async_trait::async_trait;
use dashmap::DashMap;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tercet_proto::{Digest, Document, LibraryReply, LibraryRequest, TaskError};
use tercet_sources::IndexError;
use tercet_store::{Store, StoreError};
use tokio::sync::OnceCell;

use crate::address::Address;
pub use ingest::{Ingested, ingest};
use shelf::Shelf;

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error("the list of documents is damaged: {0}")]
    Listing(#[from] serde_json::Error),
    #[error("reading the documents crashed: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}

/// How a role reaches the Library, wherever that runs.
#[async_trait]
pub trait Library: Send + Sync {
    async fn call(&self, request: LibraryRequest) -> Result<LibraryReply, TaskError>;
}

pub struct LibraryMsg(LibraryRequest, RpcReplyPort<Result<LibraryReply, TaskError>>);

#[async_trait]
impl Library for Address<LibraryMsg> {
    async fn call(&self, request: LibraryRequest) -> Result<LibraryReply, TaskError> {
        let reply = Address::call(self, |reply| LibraryMsg(request.clone(), reply)).await;
        reply.unwrap_or_else(|| Err(TaskError::Failed("the library stopped".to_owned())))
    }
}

#[derive(Clone)]
pub struct LibraryActor {
    store: Store,
    shelves: Arc<DashMap<Digest, Arc<OnceCell<Arc<Shelf>>>>>,
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl LibraryActor {
    pub fn new(store: Store) -> Self {
        Self { store, shelves: Arc::default() }
    }

    async fn serve(&self, request: LibraryRequest) -> Result<LibraryReply, LibraryError> {
        let store = &self.store;
        Ok(match request {
            LibraryRequest::Search { listing, date, query, limit } => {
                let slot = self.shelves.entry(listing.clone()).or_default().clone();
                let shelf = slot.get_or_try_init(|| Shelf::open(store, &listing)).await?;
                LibraryReply::Passages(shelf.search(store, query, limit, &date).await?)
            }
            LibraryRequest::Text(digest) => LibraryReply::Text(store.snapshot(&digest).await?),
            LibraryRequest::CachedPage { key, max_age_hours } => {
                let not_before =
                    now().saturating_sub_unsigned(max_age_hours.saturating_mul(3600)) + 1;
                match store.cached::<Document>(&key, not_before).await? {
                    Some(document) => {
                        let text = store.snapshot(&document.snapshot).await?;
                        LibraryReply::Page(document, text)
                    }
                    None => LibraryReply::Nothing,
                }
            }
            LibraryRequest::PutPage { key, document, text } => {
                store.put_snapshots(&[&text]).await?;
                store.cache(&key, &document, now()).await?;
                LibraryReply::Nothing
            }
        })
    }
}

impl Actor for LibraryActor {
    type Msg = LibraryMsg;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<LibraryMsg>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<LibraryMsg>,
        LibraryMsg(request, reply): LibraryMsg,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        let library = self.clone();
        tokio::spawn(async move {
            let _ = reply.send(
                library.serve(request).await.map_err(|error| TaskError::Failed(error.to_string())),
            );
        });
        Ok(())
    }
}
