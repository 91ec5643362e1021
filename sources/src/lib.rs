//! The outside world: file readers, the document index, web search and fetching.
//!
//! This crate never calls a model, and stores nothing but the index.

mod folder;
mod index;
mod read;
mod web;

pub use folder::{FolderError, Listing, list_files};
pub use index::{DocumentIndex, IndexError};
pub use read::rows::{Row, RowsError, read_rows};
pub use read::{READER_VERSION, ReadError, Reading, Text, decode_text, load_file, read_file};
pub use web::fetch::{FetchError, Fetched, Fetcher};
pub use web::searxng::{SearchError, Searxng};
