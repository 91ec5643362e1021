//! Writing a dossier whole or not at all, and never over another job's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tercet_proto::{Digest, Dossier, JobId, Role, SectionKind};

use crate::json::{FORMAT, Report, snapshot_path};
use crate::{html, markdown, papers, sheets};

pub const MANIFEST: &str = "manifest.json";
const REPORT: &str = "report.json";

/// The text of each source in a dossier's catalog.
pub type Snapshots = BTreeMap<Digest, String>;

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    #[error("{} already exists and is not an empty folder. Choose another with --out.", .0.display())]
    Occupied(PathBuf),
    #[error("cannot write the dossier to {}: {cause}. Choose a writable folder with --out.", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error(
        "the dossier failed its own audit, and was not published: {0}. This is a bug in Tercet."
    )]
    FailedAudit(String),
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub job: JobId,
    /// Tells the results of one job apart.
    pub tasks: Digest,
    pub files: BTreeMap<String, Digest>,
}

fn manifest_of(folder: &Path, job: &JobId) -> Option<Manifest> {
    let manifest: Manifest = serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()?;
    (manifest.job == *job).then_some(manifest)
}

fn holds_dossier_of(folder: &Path, job: &JobId) -> bool {
    manifest_of(folder, job).is_some()
}

/// The report in `folder`, if that is this job's dossier.
pub fn published_report(folder: &Path, job: &JobId) -> Option<Report> {
    manifest_of(folder, job)?;
    serde_json::from_slice(&fs::read(folder.join(REPORT)).ok()?).ok()
}

/// Every file of a dossier, by its path. It may have come from a server.
#[derive(Debug, Serialize, Deserialize)]
pub struct Bundle {
    job: JobId,
    files: BTreeMap<String, String>,
}

impl Bundle {
    pub fn of(dossier: &Dossier, snapshots: &Snapshots) -> Self {
        Self { job: dossier.job.clone(), files: files(dossier, snapshots) }
    }

    fn parsed<T: DeserializeOwned>(&self, name: &str) -> Result<T, PublishError> {
        serde_json::from_str(self.files.get(name).map_or("", String::as_str))
            .map_err(|error| PublishError::FailedAudit(format!("{name}: {error}")))
    }

    pub fn report(&self) -> Result<Report, PublishError> {
        self.parsed(REPORT)
    }

    /// Whether `folder` holds this result, rather than none or an earlier one of the same job.
    pub fn is_published(&self, folder: &Path) -> bool {
        let own = self.parsed::<Manifest>(MANIFEST).ok();
        manifest_of(folder, &self.job).zip(own).is_some_and(|(there, own)| there.tasks == own.tasks)
    }

    fn stays_in_its_folder(&self) -> bool {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        self.job.is_well_formed() && self.files.keys().all(|name| name.split('/').all(is_plain))
    }
}

fn tasks_digest(dossier: &Dossier) -> Digest {
    Digest::of_json(
        &dossier.tasks.iter().map(|task| (&task.brief, task.failure.is_some())).collect::<Vec<_>>(),
    )
}

fn ensure_free(out: &Path, job: &JobId) -> Result<(), PublishError> {
    let is_empty = fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none());
    if out.exists() && !is_empty && !holds_dossier_of(out, job) {
        return Err(PublishError::Occupied(out.to_owned()));
    }
    Ok(())
}

/// A hidden sibling of `out`, so that the last step is a rename within one file system.
fn beside(out: &Path, job: &JobId, purpose: &str) -> PathBuf {
    out.with_file_name(format!(".tercet-{job}-{purpose}"))
}

/// Finds out before any work is done whether a dossier could be written to `out`.
pub fn check_destination(out: &Path, job: &JobId) -> Result<(), PublishError> {
    ensure_free(out, job)?;
    let existing = out.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(out);
    let probe = existing.join(format!(".tercet-{job}-probe"));
    fs::create_dir(&probe)
        .and_then(|()| fs::remove_dir(&probe))
        .map_err(|cause| PublishError::Unwritable { path: out.to_owned(), cause })
}

/// A dossier that is written and audited, but not yet in its place.
pub struct Draft {
    folder: PathBuf,
    out: PathBuf,
    job: JobId,
}

impl Draft {
    pub fn write(bundle: &Bundle, out: &Path) -> Result<Self, PublishError> {
        if !bundle.stays_in_its_folder() {
            return Err(PublishError::FailedAudit("it names a file outside its folder".to_owned()));
        }
        let out = out.canonicalize().unwrap_or_else(|_| out.to_owned());
        let draft =
            Self { folder: beside(&out, &bundle.job, "draft"), out, job: bundle.job.clone() };
        // What a killed process left behind.
        let _ = fs::remove_dir_all(&draft.folder);
        for (name, content) in &bundle.files {
            write_durably(&draft.folder.join(name), content)
                .map_err(|cause| draft.unwritable(cause))?;
        }
        match crate::audit(&draft.folder).map(|audit| audit.findings.into_iter().next()) {
            Ok(None) => Ok(draft),
            Ok(Some(finding)) => Err(PublishError::FailedAudit(finding.to_string())),
            Err(error) => Err(PublishError::FailedAudit(error.to_string())),
        }
    }

    fn unwritable(&self, cause: io::Error) -> PublishError {
        PublishError::Unwritable { path: self.out.clone(), cause }
    }

    /// Moves it into place. An earlier dossier of the same job is kept beside it as `NAME.old-N`,
    /// because its owner may have added to it.
    pub fn publish(self) -> Result<(), PublishError> {
        ensure_free(&self.out, &self.job)?;
        if holds_dossier_of(&self.out, &self.job) {
            let mut names =
                (1..u32::MAX).map(|number| self.out.with_added_extension(format!("old-{number}")));
            let aside = names.find(|name| !name.exists()).unwrap_or_default();
            fs::rename(&self.out, aside).map_err(|cause| self.unwritable(cause))?;
        }
        // Not every system renames over an empty folder.
        let _ = fs::remove_dir(&self.out);
        fs::rename(&self.folder, &self.out).map_err(|cause| self.unwritable(cause))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn write_durably(path: &Path, content: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = fs::File::create(path)?;
    io::Write::write_all(&mut file, content.as_bytes())?;
    file.sync_all()
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our own types have a JSON form") + "\n"
}

fn files(dossier: &Dossier, snapshots: &Snapshots) -> BTreeMap<String, String> {
    let report = Report::of(dossier);
    let sources: BTreeMap<String, &str> =
        snapshots.iter().map(|(digest, text)| (snapshot_path(digest), text.as_str())).collect();
    let fixed = [
        ("README.md", papers::readme(dossier, &report)),
        ("report.md", markdown::report(&report)),
        ("report.html", html::report(&report, &sources)),
        (REPORT, pretty(&report)),
        ("00_research_contract.md", papers::contract(dossier)),
        ("01_research_plan.md", papers::plan(dossier)),
        ("01a_perspectives.md", papers::perspectives(dossier)),
        ("02_query_log.csv", sheets::queries(dossier)),
        ("03_source_catalog.csv", sheets::catalog(dossier, &report)),
        (sheets::LEDGER, sheets::ledger(dossier, &report)),
        ("05_contradictions_log.md", papers::contradictions(&report)),
        ("06_key_metrics.csv", sheets::metrics(&report)),
        ("07_working_notes/evidence_passages.json", pretty(&papers::passages(&report))),
        ("07_working_notes/synthesis_notes.md", papers::synthesis_notes(dossier)),
        ("07_working_notes/contract_deviations.md", papers::deviations(dossier)),
        ("09_qa/qa_report.md", papers::qa(dossier, &report)),
        ("09_qa/citation_audit.md", papers::citation_audit(dossier)),
        ("09_qa/numeric_audit.md", papers::numeric_audit(&report)),
        ("09_qa/independent_evaluation.md", papers::evaluation(dossier)),
        ("09_qa/reflection_log.md", papers::reflections(dossier)),
        ("09_references.md", papers::references(&report)),
        ("10_graph/graph_state.json", pretty(&papers::graph(dossier, &report))),
        ("10_graph/graph_trace.md", papers::trace(&report)),
    ];
    let mut files: BTreeMap<String, String> =
        fixed.into_iter().map(|(name, content)| (name.to_owned(), content)).collect();
    files.extend(sources.into_iter().map(|(name, text)| (name, text.to_owned())));
    for role in Role::ALL {
        files.extend(
            papers::tasks_of(dossier, *role).map(|tasks| {
                (format!("07_working_notes/agent_outputs/{role}.json"), pretty(&tasks))
            }),
        );
    }
    let (summary, rest): (Vec<_>, Vec<_>) =
        report.sections.iter().partition(|section| section.kind <= SectionKind::Answer);
    files.insert(
        "08_report/00_executive_summary.md".to_owned(),
        summary.into_iter().map(markdown::section).collect::<Vec<_>>().join("\n"),
    );
    files.extend((1..).zip(rest).map(|(number, section)| {
        (format!("08_report/{number:02}_{}.md", section.kind), markdown::section(section))
    }));

    let hashes = files.iter().map(|(name, content)| (name.clone(), Digest::of(content))).collect();
    files.insert(
        MANIFEST.to_owned(),
        pretty(&Manifest {
            format: FORMAT,
            job: dossier.job.clone(),
            tasks: tasks_digest(dossier),
            files: hashes,
        }),
    );
    files
}
