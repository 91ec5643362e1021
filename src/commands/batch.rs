//! `tercet research --questions`: a dossier for each row, and a table of them all.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tercet_method::question;
use tercet_method::text::{counted, one_line, shorten};
use tercet_proto::{Conclusion, Digest, Progress};
use tercet_report::{BatchRow, Report, published_report};
use tercet_sources::Row;
use tokio::sync::watch;

use super::App;
use super::deliver::{self, slug};
use super::venue::{Order, Plan, Venue};
use crate::cli::{Format, Research};
use crate::exit::{Exit, Failure};
use crate::output;
use crate::progress::Display;

const MARKER: &str = "batch.json";
const SUMMARY: &str = "summary.csv";

/// Ties a folder to its jobs, so that running the batch again finds them.
#[derive(Serialize, Deserialize)]
struct Marker {
    batch: String,
}

/// A row of the table, and the job behind it unless the row is bad or already done.
struct Entry {
    row: BatchRow,
    order: Option<Order>,
}

pub async fn research(
    app: &App,
    arguments: &Research,
    plan: Plan<'_>,
    file: &Path,
) -> Result<Exit, Failure> {
    let rows = tercet_sources::read_rows(file, "question").map_err(|error| {
        Failure::usage(format!("cannot read the questions in {}: {error}.", file.display()))
    })?;
    let listing = plan.listing()?;
    let named = || {
        Path::new("RESEARCH").join(slug(&file.file_stem().unwrap_or_default().to_string_lossy()))
    };
    let folder = deliver::absolute(&arguments.out.clone().unwrap_or_else(named))?;
    let marker = marker_of(&folder)?;
    let mut entries = entries(rows, &marker.batch, &folder, plan.only_english());

    let mut stop = None;
    if entries.iter().any(|entry| entry.order.is_some()) {
        let display = Display::new();
        let venue = plan.open(listing, &display).await?;
        save(&folder, MARKER, &serde_json::to_string(&marker)?)?;
        place(&venue, &mut entries).await;
        if !arguments.running.detach {
            stop = finish(&venue, &mut entries, &display).await.err();
        }
        venue.close().await;
    }
    let rows: Vec<BatchRow> = entries.into_iter().map(|entry| entry.row).collect();
    save(&folder, MARKER, &serde_json::to_string(&marker)?)?;
    save(&folder, SUMMARY, &tercet_report::batch_sheet(&rows))?;
    if let Some(stop) = stop {
        let servers = &arguments.servers;
        return Err(stop.with_hint(if servers.server.is_empty() {
            "Finished work is kept. Run the same command to carry on.".to_owned()
        } else {
            let (folder, flags) = (output::short_path(&folder), servers.flags());
            format!("The jobs go on. Run the same command to collect them, or stop them all: tercet cancel {folder}{flags}")
        }));
    }
    announce(&rows, &folder, arguments.running.detach, app.options.format)
}

/// The batch whose folder this is.
pub fn name_in(folder: &Path) -> Option<String> {
    let marker: Marker = serde_json::from_slice(&fs::read(folder.join(MARKER)).ok()?).ok()?;
    Some(marker.batch)
}

fn marker_of(folder: &Path) -> Result<Marker, Failure> {
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if is_empty || !folder.exists() {
        return Ok(Marker { batch: tercet_cluster::random_secret() });
    }
    name_in(folder).map(|batch| Marker { batch }).ok_or_else(|| {
        Failure::usage(format!(
            "{} already exists and is not a batch's folder. Choose another with --out.",
            folder.display()
        ))
    })
}

fn save(folder: &Path, name: &str, content: &str) -> Result<(), Failure> {
    let draft = folder.join(format!(".{name}"));
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(&draft, content))
        .and_then(|()| fs::rename(&draft, folder.join(name)));
    written.map_err(|error| {
        let path = folder.join(name);
        Failure::new(
            Exit::Failed,
            format!(
                "cannot write {}: {error}. Close it if it is open, or choose another --out.",
                path.display()
            ),
        )
    })
}

fn entries(rows: Vec<Row>, batch: &str, folder: &Path, only_english: bool) -> Vec<Entry> {
    let (mut places, mut claimed) = (HashMap::new(), HashSet::new());
    let entry = |(number, Row { place, id, text }): (usize, Row)| {
        let id = id.map(|id| one_line(&id));
        let mut row = BatchRow {
            id: id.clone().unwrap_or_else(|| number.to_string()),
            ..BatchRow::default()
        };
        row.question =
            text.as_ref().ok().map(|text| shorten(&one_line(text), question::MAX_QUESTION_CHARS));
        let checked =
            |text: String| question::checked(&text, only_english).map_err(|why| why.to_string());
        let order = text.and_then(checked).and_then(|question| {
            // A row's position is not part of it, so rows can be added or moved between runs.
            let key = Digest::of_json(&(batch, &id, &question)).0;
            if let Some(first) = places.get(&key) {
                return Err(format!("it repeats {first}"));
            }
            places.insert(key.clone(), place.clone());
            let name = slug(&id.unwrap_or_else(|| question::keywords(&question)));
            let mut order =
                Order { key, question, out: folder.join(&name), batch: Some(batch.to_owned()) };
            order.out = folder_for(&order, &name, &claimed);
            claimed.insert(order.out.clone());
            Ok(order)
        });
        let order = order.map_err(|why| row.error = Some(format!("{place}: {why}"))).ok();
        let order = order.filter(|order| {
            row.job = Some(order.id());
            let report = published_report(&order.out, &order.id());
            let done = report.filter(|report| report.outline().tasks_failed == 0);
            done.inspect(|report| record(&mut row, order, report)).is_none()
        });
        Entry { row, order }
    };
    (1..).zip(rows).map(entry).collect()
}

/// The folder with the row's name, unless that is another job's.
fn folder_for(order: &Order, name: &str, claimed: &HashSet<PathBuf>) -> PathBuf {
    let (id, plain) = (order.id(), &order.out);
    let own = plain.with_file_name(format!("{name}-{id}"));
    let is_foreign = plain.exists() && published_report(plain, &id).is_none();
    if own.exists() || claimed.contains(plain) || is_foreign { own } else { plain.clone() }
}

fn record(row: &mut BatchRow, order: &Order, report: &Report) {
    row.state = Some(report.state());
    row.out = Some(order.out.display().to_string());
    row.outline = Some(report.outline());
}

/// Leaves every job with the cluster first, so that none depends on this process staying alive.
async fn place(venue: &Venue<'_>, entries: &mut [Entry]) {
    let mut outage: Option<String> = None;
    for Entry { row, order } in entries {
        let Some(wanted) = order else { continue };
        let placed = match &outage {
            Some(why) => Err(Failure::new(Exit::Failed, why)),
            None => venue.place(wanted).await,
        };
        match placed {
            Ok(job) => row.state = job.map(|job| job.state),
            Err(failure) => {
                outage = (failure.exit == Exit::Failed).then(|| failure.message.clone());
                (row.job, row.error, *order) = (None, Some(failure.message), None);
            }
        }
    }
}

/// Fails only when it is interrupted.
async fn finish(
    venue: &Venue<'_>,
    entries: &mut [Entry],
    display: &Display,
) -> Result<(), Failure> {
    let total = entries.len();
    let open: Vec<_> = entries
        .iter_mut()
        .filter_map(|Entry { row, order }| Some((row, order.as_ref()?)))
        .collect();
    let mut done = total - open.len();
    let progress = watch::Sender::new(None);
    let run = |(row, order)| {
        let (own, mut changes) = watch::channel(Progress::default());
        let waiting = &progress;
        async move {
            let work = async { venue.finish(order, own).await?.publish(&order.out).await };
            let relay = async {
                while changes.changed().await.is_ok() {
                    waiting.send_replace(changes.borrow_and_update().waiting.clone());
                }
            };
            (row, order, tokio::join!(work, relay).0)
        }
    };
    let mut runs = stream::iter(open).map(run).buffer_unordered(venue.jobs_at_once());
    let mut waiting = progress.subscribe();
    loop {
        display.batch(done, total, waiting.borrow_and_update().as_deref());
        let (row, order, outcome): (&mut BatchRow, &Order, _) = tokio::select! {
            ended = runs.next() => match ended { Some(ended) => ended, None => return Ok(()) },
            _ = waiting.changed() => continue,
        };
        match outcome {
            Ok(report) => record(row, order, &report),
            Err(failure) if failure.exit == Exit::Interrupted => return Err(failure),
            Err(failure) => (row.state, row.error) = (None, Some(failure.message)),
        }
        done += 1;
    }
}

fn as_line(row: &BatchRow) -> String {
    let (result, detail) = match (&row.error, &row.outline) {
        (Some(error), _) => ("error".to_owned(), one_line(error)),
        (None, Some(outline)) => {
            let mark = if outline.tasks_failed > 0 { "*" } else { "" };
            (outline.conclusion.name().replace('_', " ") + mark, shorten(&outline.answer, 100))
        }
        (None, None) => (
            row.state.map(|state| state.to_string()).unwrap_or_default(),
            row.job.as_ref().map(|job| format!("job {job}")).unwrap_or_default(),
        ),
    };
    format!("{:12}  {result:14}  {detail}", shorten(&row.id, 12))
}

fn announce(
    rows: &[BatchRow],
    folder: &Path,
    detached: bool,
    format: Format,
) -> Result<Exit, Failure> {
    let answered = |row: &&BatchRow| {
        row.outline.as_ref().is_some_and(|outline| outline.conclusion == Conclusion::Answered)
    };
    let (answered, errors) = (
        rows.iter().filter(answered).count(),
        rows.iter().filter(|row| row.error.is_some()).count(),
    );
    let total = format!(
        "{answered} of {} answered, {}. Table: {}",
        counted(rows.len(), "question"),
        counted(errors, "error"),
        output::short_path(&folder.join(SUMMARY))
    );
    match format {
        Format::Json => output::result(format, &rows, String::new)?,
        Format::Jsonl => {
            rows.iter().try_for_each(|row| output::result(format, row, String::new))?;
        }
        Format::Summary => output::print(&total),
        Format::Text => {
            let lines: Vec<_> = rows.iter().map(as_line).collect();
            output::print(&format!(
                "{:12}  {:14}  ANSWER\n{}\n\n{total}",
                "ID",
                "RESULT",
                lines.join("\n")
            ));
        }
    }
    let flawed = rows.iter().flat_map(|row| &row.outline).filter(|it| it.tasks_failed > 0).count();
    if flawed > 0 {
        output::note(&format!(
            "* In {}, some tasks failed or met a cap. Run the batch again to retry them.",
            counted(flawed, "job")
        ));
    }
    if detached {
        output::note(
            "To wait for them and write their dossiers, run the same command without --detach.",
        );
    }
    let is_whole = if detached { errors == 0 } else { answered == rows.len() };
    Ok(if is_whole { Exit::Done } else { Exit::Incomplete })
}
