//! `tercet research`: checks all that can be known before anything is spent, then accepts the job.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use tercet_method::question::MAX_QUESTION_CHARS;
use tercet_method::text::{self, counted};
use tercet_proto::{Corpus, Digest, FailedSource, JobId, JobKind, JobSpec, ModelChoice, Setup};
use tercet_sources::Listing;
use tercet_store::Store;

use super::open_store;
use super::run::Runner;
use crate::cli::{Format, Research};
use crate::exit::{Exit, Failure};
use crate::progress::Display;
use crate::settings::Settings;

const NAME_CHARS: usize = 48;
const ONLY_ENGLISH: &str =
    "the local models read only English. Use a chat model, with --model openai:NAME";

pub async fn research(
    arguments: Research,
    settings: &Settings,
    format: Format,
) -> Result<Exit, Failure> {
    let model = settings.model(arguments.model.as_deref(), &arguments.access)?;
    let is_local = matches!(model, ModelChoice::Local(_));
    let question = checked_question(&arguments.question, is_local)?;
    let has_documents = !arguments.docs.is_empty();
    let search = settings.search(&arguments.search, has_documents)?;
    if !has_documents && search.is_empty() {
        return Err(Failure::usage(
            "there is nothing to research in. Give documents with --docs PATH, or the web with --search searxng=URL.",
        ));
    }
    let listing = tercet_sources::list_files(&arguments.docs).map_err(Failure::usage)?;

    let now = jiff::Timestamp::now();
    let id =
        JobId(Digest::of(format!("{now} {} {question}", std::process::id())).0[..8].to_owned());
    let store = open_store().await?;
    let out = match &arguments.out {
        Some(out) => std::path::absolute(out)
            .map_err(|error| Failure::usage(format!("--out is not a usable path: {error}")))?,
        None => free_folder(&store, &question).await?,
    };
    tercet_report::check_destination(&out, &id).map_err(Failure::usage)?;
    let out = out.into_os_string().into_string().map_err(|_| {
        Failure::usage("the dossier's path is not valid Unicode. Choose another with --out.")
    })?;

    let runner = Runner::new(store, settings, format);
    let (corpus, unread) = if has_documents {
        take_documents(&runner.store, listing, is_local, &runner.display).await?
    } else {
        (None, Vec::new())
    };
    let setup = Setup {
        date: now.strftime("%Y-%m-%d").to_string(),
        model,
        corpus,
        search,
        fetch: settings.fetch_policy(&arguments.access),
    };
    runner.prepare(&setup).await?;
    if has_documents && !setup.search.is_empty() {
        runner.display.note("Note: words from your documents may enter web queries.");
    }
    if is_local && arguments.model.is_none() && std::env::var_os("OPENAI_API_KEY").is_some() {
        runner.display.note("Hint: using local models. OPENAI_API_KEY is set, so --model openai:NAME would give a written report, at a cost.");
    }

    let spec = JobSpec {
        id,
        kind: JobKind::Research,
        question,
        depth: arguments.depth,
        unread,
        out,
        setup,
    };
    let lock = runner.store.lock_job(&spec.id).await?;
    runner.store.create_job(&spec, &format!("{now:.3}")).await?;
    runner.run(spec, lock).await
}

fn checked_question(raw: &str, is_local: bool) -> Result<String, Failure> {
    let question = text::one_line(raw);
    if !question.contains(char::is_alphanumeric) {
        return Err(Failure::usage(
            "the question is empty. Say what you want to know, in quotation marks.",
        ));
    }
    if question.chars().count() > MAX_QUESTION_CHARS {
        return Err(Failure::usage(format!(
            "the question is over {MAX_QUESTION_CHARS} characters. Shorten it, and give background with --docs."
        )));
    }
    if is_local && text::is_foreign(&question) {
        return Err(Failure::usage(format!(
            "the question does not look English, and {ONLY_ENGLISH}."
        )));
    }
    Ok(question)
}

/// `RESEARCH/<name>`, numbered if a dossier is there or another job is bound for it.
async fn free_folder(store: &Store, question: &str) -> Result<PathBuf, Failure> {
    let keywords =
        text::shorten(&tercet_method::question::keywords(question), NAME_CHARS).to_lowercase();
    let name = keywords
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let unfinished: Vec<_> = store
        .jobs("")
        .await?
        .into_iter()
        .filter(|job| job.state != tercet_proto::JobState::Done)
        .collect();
    let parent = std::path::absolute("RESEARCH")?;
    let mut folder = parent.join(&name);
    let mut number = 1;
    while folder.exists() || unfinished.iter().any(|job| Path::new(&job.spec.out) == folder) {
        number += 1;
        folder = parent.join(format!("{name}-{number}"));
    }
    Ok(folder)
}

async fn take_documents(
    store: &Store,
    listing: Listing,
    is_local: bool,
    display: &Display,
) -> Result<(Option<Corpus>, Vec<FailedSource>), Failure> {
    let Listing { files, unreadable: mut unread } = listing;
    if files.is_empty() {
        return Err(Failure::usage("there are no files in what --docs names. Check the path."));
    }
    let (total, done) = (files.len(), AtomicUsize::new(0));
    display.reading(0, total);
    let ingested = tercet_actors::ingest(store, files, &|| {
        display.reading(done.fetch_add(1, Ordering::Relaxed) + 1, total);
    })
    .await?;
    unread.extend(ingested.unread);
    let foreign: Vec<_> =
        ingested.documents.iter().filter(|document| is_local && document.foreign).collect();
    unread.extend(foreign.iter().map(|document| FailedSource {
        locator: document.locator.clone(),
        reason: format!("it is in another language, and {ONLY_ENGLISH}"),
    }));

    let Some(first) = unread.first() else { return Ok((Some(ingested.corpus), unread)) };
    let example = text::one_line(&format!("{}: {}", first.locator, first.reason));
    if foreign.len() == ingested.documents.len() {
        return Err(Failure::usage(format!("none of the documents can be read. {example}.")));
    }
    display.note(&format!(
        "Warning: {} in the documents, listed in the report. {example}.",
        counted(unread.len(), "problem")
    ));
    Ok((Some(ingested.corpus), unread))
}
