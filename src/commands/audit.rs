//! `tercet audit`.

use std::path::Path;

use tercet_method::text::counted;

use crate::cli::Format;
use crate::exit::{Exit, Failure};
use crate::output;

pub fn audit(folder: &Path, format: Format) -> Result<Exit, Failure> {
    let audit = tercet_report::audit(folder).map_err(Failure::usage)?;
    let passed = audit.findings.is_empty();
    let mut value = serde_json::to_value(&audit)?;
    value["passed"] = passed.into();
    output::result(format, &value, || {
        if passed {
            let checked = [
                (audit.files, "file"),
                (audit.quotes, "quote"),
                (audit.citations, "citation"),
                (audit.verdicts, "verdict"),
            ];
            return format!(
                "Audit passed: {}.",
                checked.map(|(count, noun)| counted(count, noun)).join(", ")
            );
        }
        let details =
            audit.findings.iter().filter(|_| format == Format::Text).map(ToString::to_string);
        details
            .chain([format!("Audit failed: {}.", counted(audit.findings.len(), "fault"))])
            .collect::<Vec<_>>()
            .join("\n")
    })?;
    Ok(if passed { Exit::Done } else { Exit::Failed })
}
