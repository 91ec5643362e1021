//! The rules of the research method, as pure functions.
//!
//! This crate has no I/O, clock, randomness or runtime: the same input always gives the same
//! output, which is what lets a resumed job reach the same report.

pub mod asked;
pub mod checklist;
pub mod choose;
pub mod claims;
pub mod figures;
pub mod grading;
pub mod hostile;
pub mod names;
pub mod origins;
pub mod passages;
pub mod periods;
pub mod question;
pub mod quotes;
pub mod ruling;
pub mod sentences;
pub mod standalone;
pub mod tables;
pub mod text;
pub mod votes;

#[cfg(test)]
mod fixtures;

/// Declares a regular expression that is compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($name:ident = $source:expr) => {
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("the pattern is a constant, and valid")
        });
    };
}
