//! Rechecking a dossier from its own files, with no model and no network.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tercet_method::text::{one_line, shorten};
use tercet_method::votes::{self, Count};
use tercet_method::{passages, pattern};
use tercet_proto::{Conclusion, Digest, SectionKind, Span, Stance, Verdict, Vote};

use crate::json::{Claim, FORMAT, Report, Section, Sentence, snapshot_path};
use crate::publish::{MANIFEST, Manifest};
use crate::{html, markdown, sheets};

const REPORT: &str = "report.json";

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("{} is not a dossier: it has no {REPORT}. Give the folder that `tercet research` wrote.", .0.display())]
    NotADossier(PathBuf),
    #[error("this dossier is in format {0}, from a later version of Tercet. Upgrade to audit it.")]
    TooNew(u64),
}

/// One fault, and where it is.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub place: String,
    pub problem: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.problem)
    }
}

/// What was checked, and what was wrong.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub files: usize,
    pub quotes: usize,
    pub citations: usize,
    pub verdicts: usize,
    pub findings: Vec<Finding>,
}

pub fn audit(folder: &Path) -> Result<Audit, AuditError> {
    if !folder.join(REPORT).exists() && !folder.join(MANIFEST).exists() {
        return Err(AuditError::NotADossier(folder.to_owned()));
    }
    let mut auditor = Auditor { folder, audit: Audit::default() };
    let format = auditor
        .json::<serde_json::Value>(REPORT)
        .map(|report| report["format"].as_u64().unwrap_or(0));
    if let Some(format) = format.filter(|format| *format > u64::from(FORMAT)) {
        return Err(AuditError::TooNew(format));
    }
    if let Some(report) = format.and_then(|_| auditor.json::<Report>(REPORT)) {
        let snapshots = auditor.snapshots(&report);
        for claim in &report.claims {
            auditor.quotes(&report, claim, &snapshots);
            auditor.verdict(&report, claim);
        }
        auditor.citations(&report);
        auditor.ledger(&report);
        auditor.markdown(&report);
        auditor.html(&report);
    }
    auditor.manifest();
    Ok(auditor.audit)
}

struct Auditor<'a> {
    folder: &'a Path,
    audit: Audit,
}

/// Each sentence of a section, with its place in words.
fn placed(section: &Section) -> impl Iterator<Item = (String, &Sentence)> {
    (1..).zip(section.sentences()).map(|(number, sentence)| {
        (format!("section “{}”, sentence {number}", section.title), sentence)
    })
}

fn may_appear(verdict: Verdict, section: SectionKind) -> bool {
    match verdict {
        Verdict::Supported | Verdict::Disputed => true,
        Verdict::Unverified => section == SectionKind::Unconfirmed,
        Verdict::Refuted => false,
    }
}

impl Auditor<'_> {
    fn fault(&mut self, place: impl AsRef<str>, problem: impl AsRef<str>) {
        self.audit
            .findings
            .push(Finding { place: one_line(place.as_ref()), problem: one_line(problem.as_ref()) });
    }

    fn is_faulted(&self, file: &str) -> bool {
        self.audit.findings.iter().any(|finding| finding.place.starts_with(file))
    }

    /// A file of the dossier. A path that leads outside it is a fault, and is not opened.
    fn read(&mut self, name: &str) -> Option<String> {
        let path = self.folder.join(name);
        let outcome =
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                Err("the path leads outside the dossier".to_owned())
            } else if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
                Err("it is not a plain file".to_owned())
            } else {
                std::fs::read_to_string(path).map_err(|error| format!("it cannot be read: {error}"))
            };
        outcome.map_err(|problem| self.fault(name, problem)).ok()
    }

    fn json<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        let text = self.read(name)?;
        serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| self.fault(name, format!("it is damaged: {error}")))
            .ok()
    }

    fn changed(text: &str, is_original: impl Fn(&str) -> bool) -> &'static str {
        if is_original(&text.replace("\r\n", "\n")) {
            "its line ends were converted to CRLF; copy the dossier again without converting them"
        } else {
            "it has changed since it was written: its SHA-256 differs"
        }
    }

    fn snapshots(&mut self, report: &Report) -> BTreeMap<String, String> {
        let mut snapshots = BTreeMap::new();
        for source in &report.sources {
            let Some(text) = self.read(&source.snapshot) else { continue };
            let is_original = |text: &str| snapshot_path(&Digest::of(text)) == source.snapshot;
            if !is_original(&text) {
                self.fault(
                    format!(
                        "{}, the snapshot of {} ({})",
                        source.snapshot, source.id, source.locator
                    ),
                    Self::changed(&text, is_original),
                );
            }
            snapshots.insert(source.snapshot.clone(), text);
        }
        snapshots
    }

    fn quotes(&mut self, report: &Report, claim: &Claim, snapshots: &BTreeMap<String, String>) {
        for (number, evidence) in (1..).zip(&claim.evidence) {
            self.audit.quotes += 1;
            let place = format!("{REPORT}, claim {}, quote {number}", claim.id);
            let Some(source) = report
                .source(&evidence.source_id)
                .filter(|source| source.locator == evidence.source)
            else {
                self.fault(
                    place,
                    format!(
                        "its source {} is not {} of the catalog",
                        evidence.source, evidence.source_id
                    ),
                );
                continue;
            };
            let Some(snapshot) = snapshots.get(&source.snapshot) else { continue };
            let own =
                Span { quote: evidence.quote.clone(), start: evidence.start, end: evidence.end };
            if let Some(span) = [&own]
                .into_iter()
                .chain(&evidence.context)
                .find(|span| span.quote.is_empty() || !span.stands_in(snapshot))
            {
                self.fault(
                    place,
                    format!(
                        "“{}” is not at bytes {}-{} of {}",
                        shorten(&span.quote, 60),
                        span.start,
                        span.end,
                        source.snapshot
                    ),
                );
            } else if evidence.page != passages::page_at(snapshot, evidence.start) {
                self.fault(place, "it is not on the page given");
            } else if source.hostile {
                self.fault(place, "it comes from a hostile source");
            }
        }
    }

    fn verdict(&mut self, report: &Report, claim: &Claim) {
        self.audit.verdicts += 1;
        let place = format!("{REPORT}, claim {}", claim.id);
        let sources = |stance| {
            claim
                .evidence
                .iter()
                .filter(|found| found.stance == stance)
                .map(|found| &found.source_id)
                .collect::<BTreeSet<_>>()
                .len()
        };
        let fits =
            |origins: usize, sources: usize| origins <= sources && (origins == 0) == (sources == 0);
        if !fits(claim.origins, sources(Stance::Supports))
            || !fits(claim.opposing_origins, sources(Stance::Contradicts))
            || claim.identified_origins > claim.origins
        {
            self.fault(&place, "its count of origins does not fit its quotes");
        }
        if claim.opposing_origins == 0 && claim.paths.iter().any(|path| path.vote == Vote::Oppose) {
            self.fault(&place, "a path opposes it without a quote");
        }
        let count = Count {
            origins: claim.origins,
            identified_origins: claim.identified_origins,
            opposing_origins: claim.opposing_origins,
            origins_needed: report.origins_needed,
        };
        let due = votes::rule(claim.kind, &claim.paths, count);
        if (due.verdict, due.status, due.confidence)
            != (claim.verdict, claim.status, claim.confidence)
        {
            let problem = format!(
                "it is marked {} ({}, {}), but its votes and origins give {} ({}, {})",
                claim.verdict,
                claim.status,
                claim.confidence,
                due.verdict,
                due.status,
                due.confidence
            );
            self.fault(place, problem);
        }
    }

    fn citations(&mut self, report: &Report) {
        let cites_nothing = report.sentences().all(|sentence| sentence.citations.is_empty());
        let all = report
            .sections
            .iter()
            .flat_map(|section| placed(section).map(|found| (section.kind, found)));
        for (kind, (place, sentence)) in all {
            let place = format!("{REPORT}, {place}");
            let is_remark = matches!(kind, SectionKind::Warning | SectionKind::Limitations)
                || cites_nothing && report.conclusion != Conclusion::Answered;
            if sentence.citations.is_empty() && !is_remark {
                self.fault(&place, "it has no citation");
            }
            for citation in &sentence.citations {
                self.audit.citations += 1;
                let source = citation
                    .number
                    .checked_sub(1)
                    .and_then(|position| report.sources.get(position));
                let problem = match report.resolve(citation) {
                    None => "names a quote that is not in the ledger",
                    Some((_, evidence))
                        if source.is_none_or(|source| source.id != evidence.source_id) =>
                    {
                        "is not the source of its quote"
                    }
                    Some((claim, _)) if !may_appear(claim.verdict, kind) => {
                        "rests on a claim that is not supported"
                    }
                    Some((claim, _))
                        if sentence.confidence.is_some_and(|shown| shown > claim.confidence) =>
                    {
                        "is marked surer than its claim"
                    }
                    Some(_) => continue,
                };
                self.fault(
                    &place,
                    format!("citation [{}] of claim {} {problem}", citation.number, citation.claim),
                );
            }
        }
    }

    fn ledger(&mut self, report: &Report) {
        let Some(text) = self.read(sheets::LEDGER) else { return };
        let mut rows = csv::Reader::from_reader(text.as_bytes()).into_records();
        for (number, due) in
            (2..).zip(report.claims.iter().flat_map(|claim| sheets::ledger_rows(report, claim, "")))
        {
            let place = format!("{}, row {number} (claim {})", sheets::LEDGER, due[0]);
            let Some(Ok(row)) = rows.next() else {
                return self.fault(place, "it is missing or damaged");
            };
            let mut cells = sheets::LEDGER_COLUMNS
                .split(',')
                .zip(&due)
                .enumerate()
                .filter(|(_, (column, _))| !matches!(*column, "claim_scope" | "notes"));
            if let Some((_, (column, _))) =
                cells.find(|(position, (_, cell))| row.get(*position) != Some(cell))
            {
                self.fault(place, format!("its {column} differs from {REPORT}"));
            }
        }
        if rows.next().is_some() {
            self.fault(sheets::LEDGER, format!("it has rows that {REPORT} does not"));
        }
    }

    /// Checks that each section of a rendering holds its sentences, with their own citations.
    fn sentences(
        &mut self,
        report: &Report,
        file: &str,
        parts: &[&str],
        render: fn(&Sentence) -> String,
    ) {
        for (position, section) in report.sections.iter().enumerate() {
            let part = parts.get(position).copied().unwrap_or_default();
            for (place, sentence) in
                placed(section).filter(|(_, sentence)| !part.contains(&render(sentence)))
            {
                self.fault(
                    format!("{file}, {place}"),
                    format!(
                        "“{}” or its citations differ from {REPORT}",
                        shorten(&sentence.text, 60)
                    ),
                );
            }
        }
    }

    fn markdown(&mut self, report: &Report) {
        pattern!(MARK = r"\[\d+\]");
        const FILE: &str = "report.md";
        let Some(page) = self.read(FILE) else { return };
        self.sentences(
            report,
            FILE,
            &page.split("\n## ").skip(1).collect::<Vec<_>>(),
            markdown::sentence,
        );
        let mut marks_due: usize =
            report.sentences().map(|sentence| sentence.numbers().len()).sum();
        for (number, source) in report.references() {
            let reference = markdown::reference(number, source);
            marks_due += MARK.find_iter(&reference).count();
            if !page.contains(&reference) {
                self.fault(
                    format!("{FILE}, reference [{number}]"),
                    format!("it is not {}", source.locator),
                );
            }
        }
        if MARK.find_iter(&page).count() > marks_due {
            self.fault(FILE, "it has a citation mark with no quote behind it");
        }
    }

    fn html(&mut self, report: &Report) {
        const FILE: &str = "report.html";
        let Some(page) = self.read(FILE) else { return };
        self.sentences(
            report,
            FILE,
            &page.split("<section ").skip(1).collect::<Vec<_>>(),
            html::sentence,
        );
        for (number, id, citations) in report.sentences().flat_map(html::panels) {
            let panel = page
                .split_once(&format!("<aside popover id=\"{id}\">"))
                .and_then(|(_, rest)| rest.split("</aside>").next());
            for (claim, evidence) in
                citations.into_iter().filter_map(|citation| report.resolve(citation))
            {
                let place = format!("{FILE}, citation [{number}] of claim {}", claim.id);
                if !panel.is_some_and(|panel| panel.contains(&html::marked(evidence)))
                    && !self.is_faulted(&place)
                {
                    self.fault(place, format!("the quote that it opens differs from {REPORT}"));
                }
            }
        }
    }

    /// Catches any change that the checks above did not already place more exactly.
    fn manifest(&mut self) {
        let Some(manifest) = self.json::<Manifest>(MANIFEST) else { return };
        self.audit.files = manifest.files.len();
        for (name, digest) in manifest.files {
            let is_original = |text: &str| Digest::of(text) == digest;
            if !self.is_faulted(&name)
                && let Some(text) = self.read(&name).filter(|text| !is_original(text))
            {
                self.fault(&name, Self::changed(&text, is_original));
            }
        }
    }
}
