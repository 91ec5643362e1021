//! Where new jobs run: here, or on a cluster.

use std::path::PathBuf;

use tercet_proto::{FailedSource, JobId, JobKind, JobSpec, JobState, ModelChoice, Progress, Setup};
use tercet_server::{Client, JobView, Submission};
use tercet_sources::Listing;
use tokio::sync::watch;

use super::deliver::Finished;
use super::here::{self, Here};
use super::remote::{self, refused};
use super::{App, documents};
use crate::cli::Research;
use crate::exit::Failure;
use crate::progress::Display;

/// How many of a cluster's jobs a client watches at once.
const WATCHED_AT_ONCE: usize = 8;

/// One question, ready to become a job.
pub struct Order {
    /// The same key always gives the same job.
    pub key: String,
    pub question: String,
    pub out: PathBuf,
    pub batch: Option<String>,
}

impl Order {
    pub fn id(&self) -> JobId {
        JobId::from_key(&self.key)
    }
}

/// A venue whose options are checked. Nothing has been read or spent yet.
pub struct Plan<'a> {
    app: &'a App,
    arguments: &'a Research,
    site: PlannedSite,
}

enum PlannedSite {
    Here(Box<Setup>),
    Cluster { client: Client, only_english: bool },
}

pub struct Venue<'a> {
    app: &'a App,
    arguments: &'a Research,
    unread: Vec<FailedSource>,
    site: Site,
}

enum Site {
    Here(Box<(Here, Setup)>),
    Cluster { client: Client, documents: Option<tercet_proto::Digest> },
}

impl<'a> Plan<'a> {
    pub async fn new(app: &'a App, arguments: &'a Research) -> Result<Self, Failure> {
        let site = if let Some(client) = app.client(&arguments.servers)? {
            let defaults = client.defaults().await.map_err(refused)?;
            remote::check_services(&arguments.services, &defaults)?;
            PlannedSite::Cluster { client, only_english: defaults.model_url.is_none() }
        } else {
            let setup = app.settings.setup(&arguments.services, !arguments.docs.is_empty())?;
            tercet_server::check_caps(arguments.running.caps(), &setup.model)
                .map_err(Failure::usage)?;
            PlannedSite::Here(Box::new(setup))
        };
        Ok(Self { app, arguments, site })
    }

    pub fn only_english(&self) -> bool {
        match &self.site {
            PlannedSite::Here(setup) => setup.model.is_local(),
            PlannedSite::Cluster { only_english, .. } => *only_english,
        }
    }

    /// The files to read, if there is anything to research in.
    pub fn listing(&self) -> Result<Option<Listing>, Failure> {
        if !self.arguments.docs.is_empty() {
            return tercet_sources::list_files(&self.arguments.docs)
                .map(Some)
                .map_err(Failure::usage);
        }
        if matches!(&self.site, PlannedSite::Here(setup) if setup.search.is_empty()) {
            return Err(Failure::usage(
                "there is nothing to research in. Give documents with --docs PATH, or the web with --search searxng=URL.",
            ));
        }
        Ok(None)
    }

    /// Reads the documents, and gets the services ready.
    pub async fn open(
        self,
        listing: Option<Listing>,
        display: &Display,
    ) -> Result<Venue<'a>, Failure> {
        let (app, arguments, store) = (self.app, self.arguments, self.app.store().await?);
        let mut documents = None;
        if let Some(listing) = listing {
            documents = Some(documents::take(&store, listing, self.only_english(), display).await?);
            if !arguments.services.search.is_empty() {
                display.note("Note: words from your documents may enter web queries.");
            }
        }
        let corpus = documents.as_ref().map(|documents| documents.corpus.clone());
        let site = match self.site {
            PlannedSite::Cluster { client, .. } => {
                if let Some(documents) = &documents {
                    remote::upload(&client, &store, documents).await?;
                }
                Site::Cluster { client, documents: corpus.map(|corpus| corpus.listing) }
            }
            PlannedSite::Here(setup) => {
                if let Some(corpus) = &corpus {
                    tercet_actors::index(&store, corpus).await?;
                }
                let setup = Setup { corpus, ..*setup };
                let here =
                    Here::start(app, store, &setup, arguments.running.workers, display).await?;
                hint_at_key(&setup.model, arguments, display);
                Site::Here(Box::new((here, setup)))
            }
        };
        let unread = documents.map(|documents| documents.unread).unwrap_or_default();
        Ok(Venue { app, arguments, unread, site })
    }
}

fn hint_at_key(model: &ModelChoice, arguments: &Research, display: &Display) {
    let has_key = std::env::var_os("OPENAI_API_KEY").is_some_and(|key| !key.is_empty());
    if model.is_local() && arguments.services.model.is_none() && has_key {
        display.note("Hint: using local models. OPENAI_API_KEY is set, so --model openai:NAME would give a written report, at a cost.");
    }
}

impl Venue<'_> {
    /// How many jobs to have in hand at once.
    pub fn jobs_at_once(&self) -> usize {
        match &self.site {
            Site::Here(site) => tercet_actors::jobs_at_once(site.0.slots),
            Site::Cluster { .. } => WATCHED_AT_ONCE,
        }
    }

    /// On a cluster, leaves the job there, or resumes it. `None` for a job that is to run here.
    pub async fn place(&self, order: &Order) -> Result<Option<JobView>, Failure> {
        let (Site::Cluster { client, documents }, arguments) = (&self.site, self.arguments) else {
            return Ok(None);
        };
        let submission = Submission {
            question: order.question.clone(),
            depth: arguments.depth,
            priority: Some(arguments.priority),
            batch: order.batch.clone(),
            caps: arguments.running.caps(),
            documents: documents.clone(),
            unread: self.unread.clone(),
            web: Some(documents.is_none() || !arguments.services.search.is_empty()),
        };
        let mut job = client.submit(&order.key, &submission).await.map_err(refused)?;
        remote::remember_destination(&order.id(), &order.out)?;
        if !job.state.is_open() && (job.state != JobState::Done || job.progress.tasks_failed > 0) {
            job = client.resume(&job.id, submission.caps).await.map_err(refused)?;
        }
        Ok(Some(job))
    }

    /// Sees a placed job through.
    pub async fn finish(
        &self,
        order: &Order,
        progress: watch::Sender<Progress>,
    ) -> Result<Finished, Failure> {
        let (id, arguments) = (order.id(), self.arguments);
        let (here, setup) = match &self.site {
            Site::Here(site) => &**site,
            Site::Cluster { client, .. } => {
                return remote::collect(client, &arguments.servers, &id, progress).await;
            }
        };
        let (store, caps) = (&here.store, arguments.running.caps());
        let lock = store.lock_job(&id).await?;
        let out = Some(order.out.display().to_string());
        if let Some(known) = store.jobs(id.as_str()).await?.pop() {
            if let Some(finished) = here::whole_result(store, &id).await? {
                return Ok(finished);
            }
            let spec = here::renewed(known.spec, self.app, &arguments.services.access, caps)?;
            return here.run(&JobSpec { out, ..spec }, lock, progress).await;
        }
        let spec = JobSpec {
            trace: tercet_actors::trace::accept(&id),
            id,
            kind: JobKind::Research,
            question: order.question.clone(),
            depth: arguments.depth,
            unread: self.unread.clone(),
            out,
            setup: setup.clone(),
            priority: arguments.priority,
            batch: order.batch.clone(),
            caps,
        };
        store.create_job(&spec, &format!("{:.3}", jiff::Timestamp::now())).await?;
        here.run(&spec, lock, progress).await
    }

    pub async fn close(self) {
        if let Site::Here(site) = self.site {
            site.0.close().await;
        }
    }
}
