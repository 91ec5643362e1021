//! Finding the files that `--docs` names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tercet_proto::FailedSource;
use walkdir::WalkDir;

/// A folder that holds this file is one of our own dossiers. A report is not a source.
const DOSSIER_MARKER: &str = "04_evidence_ledger.csv";

#[derive(Debug, thiserror::Error)]
#[error("cannot open the documents at {}: {cause}. Check the path given to --docs.", path.display())]
pub struct FolderError {
    path: PathBuf,
    cause: std::io::Error,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    pub unreadable: Vec<FailedSource>,
}

/// Every file under `roots`, once each and in a fixed order, leaving out hidden ones.
pub fn list_files(roots: &[PathBuf]) -> Result<Listing, FolderError> {
    let mut listing = Listing::default();
    let mut seen = BTreeSet::new();
    for root in roots {
        root.metadata().map_err(|cause| FolderError { path: root.clone(), cause })?;
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry.path()))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let real =
                        entry.path().canonicalize().unwrap_or_else(|_| entry.path().to_owned());
                    if seen.insert(real) {
                        listing.files.push(entry.into_path());
                    }
                }
                Ok(_) => {}
                Err(error) => listing.unreadable.push(FailedSource {
                    locator: error.path().unwrap_or(root).display().to_string(),
                    reason: error
                        .io_error()
                        .map_or_else(|| "its links form a loop".to_owned(), ToString::to_string),
                }),
            }
        }
    }
    Ok(listing)
}

fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name.starts_with("~$")
        || matches!(&*name, "Thumbs.db" | "desktop.ini" | "__MACOSX")
        || path.join(DOSSIER_MARKER).exists()
}
