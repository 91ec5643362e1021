//! Results go to stdout and everything else to stderr. A closed pipe is no error.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use tercet_method::text::counted;
use tercet_proto::Usage;

use crate::cli::Format;

pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{text}");
}

/// Prints `value` in a JSON format, and otherwise what `text` makes.
pub fn result(
    format: Format,
    value: &impl Serialize,
    text: impl FnOnce() -> String,
) -> serde_json::Result<()> {
    print(&match format {
        Format::Json => serde_json::to_string_pretty(value)?,
        Format::Jsonl => serde_json::to_string(value)?,
        Format::Text | Format::Summary => text(),
    });
    Ok(())
}

/// A path from the current folder, where it is inside it.
pub fn short_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let inside = path.strip_prefix(here).ok().filter(|rest| !rest.as_os_str().is_empty());
    tercet_method::text::one_line(&inside.unwrap_or(path).display().to_string())
}

pub fn spend(usage: Usage) -> String {
    let tokens = match usage.input_tokens + usage.output_tokens {
        tokens @ ..10_000 => tokens.to_string(),
        tokens => format!("{}k", tokens / 1000),
    };
    let mut parts =
        vec![counted(usage.model_calls as usize, "model call"), format!("{tokens} tokens")];
    parts.extend(usage.cost_usd.map(|cost| format!("${cost:.2}")));
    if usage.searches > 0 {
        parts.extend([
            counted(usage.searches as usize, "search"),
            counted(usage.fetches as usize, "fetch"),
        ]);
    }
    parts.join(", ")
}
