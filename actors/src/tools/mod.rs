//! The tools that a role can be handed, and the record of what it did with them.

mod fetch;
mod search;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dashmap::DashMap;
use tercet_models::{Gate, Judgement, Meter, Models};
use tercet_proto::{FetchPolicy, Provider, SearchService, Setup, TaskError, Trail};
use tercet_sources::{Fetcher, Searxng};

use crate::library::Library;
use crate::locked;
pub use fetch::Fetch;
pub use search::{Gathered, Search};

/// A worker's long-lived clients, from which each task is equipped.
pub struct Workshop {
    models: Arc<Models>,
    library: Arc<dyn Library>,
    fetchers: DashMap<FetchPolicy, Arc<Fetcher>>,
    services: DashMap<(String, u64), Arc<Searxng>>,
}

/// What one task has spent and looked at.
#[derive(Clone)]
pub struct Record {
    pub meter: Meter,
    trail: Arc<Mutex<Trail>>,
}

impl Record {
    pub fn behind(gate: Arc<dyn Gate>) -> Self {
        Self { meter: Meter::behind(gate), trail: Arc::default() }
    }

    fn note(&self, change: impl FnOnce(&mut Trail)) {
        change(&mut locked(&self.trail));
    }

    pub fn trail(&self) -> Trail {
        locked(&self.trail).clone()
    }
}

fn blocked(error: impl std::error::Error) -> TaskError {
    TaskError::Blocked(error.to_string())
}

impl Workshop {
    pub fn new(models: Arc<Models>, library: Arc<dyn Library>) -> Self {
        Self { models, library, fetchers: DashMap::new(), services: DashMap::new() }
    }

    pub fn model(&self, setup: &Setup, record: &Record) -> Result<Box<dyn Judgement>, TaskError> {
        Ok(self.models.open(&setup.model, record.meter.clone())?)
    }

    pub fn search(&self, setup: &Setup, record: &Record) -> Result<Search, TaskError> {
        let seconds = setup.fetch.timeout_secs;
        let services = setup.search.iter().map(|SearchService::Searxng { url }| {
            let connect = || Searxng::new(url, Duration::from_secs(seconds)).map(Arc::new);
            let service = self.services.entry((url.clone(), seconds)).or_try_insert_with(connect);
            Ok((Provider::Search(url.clone()), service.map_err(blocked)?.clone()))
        });
        Ok(Search {
            services: services.collect::<Result<_, TaskError>>()?,
            library: self.library.clone(),
            corpus: setup.corpus.clone(),
            date: setup.date.clone(),
            record: record.clone(),
        })
    }

    pub fn fetch(&self, setup: &Setup, record: &Record) -> Result<Fetch, TaskError> {
        let fetcher = self
            .fetchers
            .entry(setup.fetch)
            .or_try_insert_with(|| Fetcher::new(setup.fetch).map(Arc::new));
        Ok(Fetch {
            fetcher: fetcher.map_err(blocked)?.clone(),
            library: self.library.clone(),
            policy: setup.fetch,
            record: record.clone(),
        })
    }
}

fn unexpected_reply() -> TaskError {
    TaskError::Failed("the library answered another question".to_owned())
}
