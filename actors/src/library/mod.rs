//! The Library: holds each source's text once, caches pages, and searches a job's documents.

mod ingest;
mod shelf;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tercet_proto::{Digest, Document, LibraryReply, LibraryRequest, TaskError};
use tercet_sources::IndexError;
use tercet_store::{Store, StoreError};
use tokio::sync::OnceCell;

use crate::address::Address;
use crate::locked;
pub use ingest::{Ingested, index, ingest};
use shelf::Shelf;

/// How many sets of documents stay open between searches.
const OPEN_SHELVES: usize = 16;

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

impl ractor::Message for LibraryMsg {}

#[async_trait]
impl Library for Address<LibraryMsg> {
    async fn call(&self, request: LibraryRequest) -> Result<LibraryReply, TaskError> {
        let reply = Address::call(self, |reply| LibraryMsg(request.clone(), reply)).await;
        reply.unwrap_or_else(|| Err(TaskError::Failed("the library stopped".to_owned())))
    }
}

type ShelfSlot = Arc<OnceCell<Arc<Shelf>>>;

#[derive(Clone)]
pub struct LibraryActor {
    store: Store,
    /// The most recently used last.
    shelves: Arc<Mutex<Vec<(Digest, ShelfSlot)>>>,
}

impl From<LibraryError> for TaskError {
    fn from(error: LibraryError) -> Self {
        match &error {
            LibraryError::Store(cause) if cause.is_outage() => Self::Outage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl LibraryActor {
    pub fn new(store: Store) -> Self {
        Self { store, shelves: Arc::default() }
    }

    fn slot(&self, listing: &Digest) -> ShelfSlot {
        let mut shelves = locked(&self.shelves);
        let known = shelves.extract_if(.., |(digest, _)| digest == listing).next();
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        shelves.push((listing.clone(), slot.clone()));
        if shelves.len() > OPEN_SHELVES {
            shelves.remove(0);
        }
        slot
    }

    async fn serve(&self, request: LibraryRequest) -> Result<LibraryReply, LibraryError> {
        let store = &self.store;
        Ok(match request {
            LibraryRequest::Search { listing, date, query, limit } => {
                let slot = self.slot(&listing);
                let shelf = slot.get_or_try_init(|| Shelf::open(store, &listing)).await?;
                LibraryReply::Passages(shelf.search(store, query, limit, &date).await?)
            }
            LibraryRequest::Text(digest) => LibraryReply::Text(store.snapshot(&digest).await?),
            LibraryRequest::CachedPage { key, max_age_hours } => {
                let max_age = Duration::from_secs(max_age_hours.saturating_mul(3600));
                match store.cached::<Document>(&key, max_age).await? {
                    Some(document) => {
                        let text = store.snapshot(&document.snapshot).await?;
                        LibraryReply::Page(document, text)
                    }
                    None => LibraryReply::Nothing,
                }
            }
            LibraryRequest::PutPage { key, document, text } => {
                store.put_snapshots(&[&text]).await?;
                store.cache(&key, &document).await?;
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
            let _ = reply.send(library.serve(request).await.map_err(TaskError::from));
        });
        Ok(())
    }
}
