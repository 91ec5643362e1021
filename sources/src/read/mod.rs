//! Turning bytes into snapshots: plain text in the layout that `method::passages` cuts.

mod charset;
mod dates;
mod html;
mod jsonl;
mod markdown;
mod markup;
mod pdf;
mod plain;
pub mod rows;
mod snapshot;

use std::path::Path;

use serde::{Deserialize, Serialize};
use tercet_method::{hostile, text};
use tercet_proto::{Digest, Document, FailedSource, Hostility, SourceKind};

pub(crate) use dates::parse as parse_date;

/// Raise this when a reader or the cutting of passages changes, so that files are read again.
pub const READER_VERSION: u32 = 1;
const LANGUAGE_SAMPLE_BYTES: usize = 8000;
const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ReadError {
    #[error("its format is not read; save it as text, Markdown, HTML, PDF or JSON Lines")]
    Unsupported,
    #[error("it is larger than {} MiB; split it", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it holds no text")]
    Empty,
    #[error("it is not text, whatever its name says")]
    Binary,
    #[error("it has no text layer; if it is a scan, run it through OCR first")]
    Scanned,
    #[error("it is protected by a password; save an unprotected copy")]
    Encrypted,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Io(String),
}

/// A document with its snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub document: Document,
    pub text: String,
}

/// What one file gave. A bad page or line costs only itself, and is named in `problems`.
#[derive(Debug, Default)]
pub struct Reading {
    pub texts: Vec<Text>,
    pub problems: Vec<FailedSource>,
}

/// What a reader finds, before it is given a locator.
#[derive(Debug, Default)]
struct Content {
    text: String,
    title: Option<String>,
    author: Option<String>,
    date: Option<String>,
    url: Option<String>,
    /// Text that a person would not see. It is searched for orders to a model, then dropped.
    unseen: String,
    problems: Vec<String>,
}

impl Content {
    fn into_text(
        self,
        locator: &str,
        kind: SourceKind,
        fallback_title: &str,
    ) -> Result<Text, ReadError> {
        if !self.text.contains(char::is_alphanumeric) {
            return Err(ReadError::Empty);
        }
        let tidy = |field: Option<String>| {
            field
                .map(|value| text::shorten(&text::one_line(&value), 250))
                .filter(|value| !value.is_empty())
        };
        let (mut title, mut author) = (tidy(self.title), tidy(self.author));
        let labels = [&title, &author].map(|label| label.as_deref().unwrap_or_default()).join("\n");
        let hostile_labels = hostile::addresses_model(&labels);
        let hostile = if hostile_labels || hostile::addresses_model(&self.text) {
            Some(Hostility::Visible)
        } else {
            hostile::addresses_model(&self.unseen).then_some(Hostility::Hidden)
        };
        if hostile_labels {
            (title, author) = (None, None);
        }
        let document = Document {
            locator: locator.to_owned(),
            kind,
            title: title.unwrap_or_else(|| text::one_line(fallback_title)),
            author,
            date: self.date.as_deref().and_then(dates::parse),
            url: if kind == SourceKind::Web { Some(locator.to_owned()) } else { self.url },
            snapshot: Digest::of(&self.text),
            hostile,
            foreign: text::is_foreign(
                &self.text[..self.text.floor_char_boundary(LANGUAGE_SAMPLE_BYTES)],
            ),
        };
        Ok(Text { document, text: self.text })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Plain,
    Markdown,
    Html,
    Pdf,
    JsonLines,
}

impl Format {
    fn of_path(path: &Path) -> Result<Self, ReadError> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "txt" | "text" | "rst" | "" => Ok(Self::Plain),
            "md" | "markdown" => Ok(Self::Markdown),
            "html" | "htm" | "xhtml" => Ok(Self::Html),
            "pdf" => Ok(Self::Pdf),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            _ => Err(ReadError::Unsupported),
        }
    }

    fn of_media_type(content_type: &str) -> Result<Self, ReadError> {
        match content_type.split(';').next().unwrap_or_default().trim().to_lowercase().as_str() {
            "text/html" | "application/xhtml+xml" | "" => Ok(Self::Html),
            "text/markdown" => Ok(Self::Markdown),
            "text/plain" => Ok(Self::Plain),
            "application/pdf" | "application/octet-stream" => Ok(Self::Pdf),
            _ => Err(ReadError::Unsupported),
        }
    }

    fn read(self, bytes: &[u8], content_type: Option<&str>) -> Result<Content, ReadError> {
        if self == Self::Pdf || bytes.starts_with(b"%PDF-") {
            return guarded(|| pdf::read(bytes));
        }
        let text = charset::decode(bytes, content_type, self == Self::Html)?;
        guarded(|| match self {
            Self::Html => html::read(&text),
            Self::Markdown => markdown::read(&text),
            _ => Ok(plain::read(&text)),
        })
    }
}

/// Parsers of untrusted bytes do panic, and one bad file must not stop a folder.
fn guarded<T>(parse: impl FnOnce() -> Result<T, ReadError>) -> Result<T, ReadError> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(ReadError::Damaged("its parser gave up".to_owned())))
}

/// A file's bytes, if its format and size allow it to be read.
pub fn load_file(path: &Path) -> Result<Vec<u8>, ReadError> {
    let io = |error: std::io::Error| ReadError::Io(error.to_string());
    Format::of_path(path)?;
    if path.metadata().map_err(io)?.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    std::fs::read(path).map_err(io)
}

pub fn read_file(path: &Path, bytes: &[u8]) -> Result<Reading, ReadError> {
    let locator = path.display().to_string();
    let (texts, problems) = match Format::of_path(path)? {
        Format::JsonLines => jsonl::read(&decode_text(bytes)?, &locator)?,
        format => {
            let mut content = format.read(bytes, None)?;
            let problems = std::mem::take(&mut content.problems);
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            (vec![content.into_text(&locator, SourceKind::File, &name)?], problems)
        }
    };
    let problems =
        problems.into_iter().map(|reason| FailedSource { locator: locator.clone(), reason });
    Ok(Reading { texts, problems: problems.collect() })
}

/// The characters of a text file, in whatever encoding it was saved.
pub fn decode_text(bytes: &[u8]) -> Result<String, ReadError> {
    charset::decode(bytes, None, false)
}

pub(crate) fn read_page(url: &str, content_type: &str, bytes: &[u8]) -> Result<Text, ReadError> {
    Format::of_media_type(content_type)?.read(bytes, Some(content_type))?.into_text(
        url,
        SourceKind::Web,
        url,
    )
}

#[cfg(test)]
mod tests;
