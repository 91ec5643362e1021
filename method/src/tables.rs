//! Table rows as evidence.

use tercet_proto::{Passage, RowContext};

use crate::{periods, text};

/// The line between a table's column headings and its rows.
pub fn is_rule(line: &str) -> bool {
    line.starts_with("|-") && line.trim_end().chars().all(|c| matches!(c, '|' | '-'))
}

pub fn cells(row: &str) -> Vec<&str> {
    let inner = row.strip_prefix('|').unwrap_or(row);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(str::trim).collect()
}

/// A passage's text, after the caption, unit and headings that a table row needs.
pub fn with_context(passage: &Passage) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for span in passage.excerpt.row.iter().flat_map(RowContext::spans) {
        if !lines.iter().any(|line| line.contains(&span.quote)) {
            lines.push(&span.quote);
        }
    }
    lines.push(passage.text());
    lines.join("\n")
}

/// What a row is about: its first cell, after the label of its group.
pub fn row_label(passage: &Passage) -> Option<String> {
    let row = passage.excerpt.row.as_ref()?;
    let label = cells(passage.text()).first()?.trim_end_matches(':').to_owned();
    let group = row.group.as_ref().and_then(|group| cells(&group.quote).first().copied());
    Some(match group.map(|group| group.trim_end_matches(':')) {
        Some(group) if !label.is_empty() && !label.to_lowercase().starts_with("total") => {
            format!("{group}, {label}")
        }
        _ => label,
    })
}

/// A heading without the phrase that spans both it and the heading before.
fn without_shared_start<'a>(heading: &'a str, before: &str) -> &'a str {
    let is_phrase = |word: &str| {
        word.chars().all(char::is_alphabetic) && !periods::is_calendar_word(&word.to_lowercase())
    };
    let shared = heading
        .split(' ')
        .zip(before.split(' '))
        .take_while(|(a, b)| a == b && is_phrase(a))
        .count();
    heading.splitn(shared + 1, ' ').nth(shared).filter(|_| shared > 1).unwrap_or(heading)
}

/// A row restated so that it can be read alone; `None` for prose, or a row with no headings.
pub fn row_statement(passage: &Passage) -> Option<String> {
    let row = passage.excerpt.row.as_ref()?;
    let (columns, values) = (cells(&row.columns.as_ref()?.quote), cells(passage.text()));
    let label = row_label(passage).filter(|label| !label.is_empty())?;
    let filled: Vec<_> =
        columns.iter().zip(&values).skip(1).filter(|(_, value)| !value.is_empty()).collect();
    if filled.is_empty()
        || columns.len() != values.len()
        || filled.iter().any(|(column, _)| column.is_empty())
    {
        return None;
    }
    let before = std::iter::once("").chain(filled.iter().map(|(column, _)| **column));
    let entries: Vec<String> = filled
        .iter()
        .zip(before)
        .map(|((column, value), before)| {
            format!("{}: {value}", without_shared_start(column, before))
        })
        .collect();
    let has_amounts = filled.iter().any(|(_, value)| !value.ends_with('%'));
    let unit = row
        .unit
        .as_ref()
        .filter(|_| has_amounts)
        .map(|unit| format!(" {}", unit.quote))
        .unwrap_or_default();
    let label = match columns[0] {
        // A bare "2031" or "B" means little without its column's heading.
        corner
            if corner.starts_with(char::is_alphabetic) && !label.contains(char::is_lowercase) =>
        {
            format!("{corner} {label}")
        }
        _ => label,
    };
    Some(format!("{label}{unit} — {}.", entries.join("; ")))
}

/// What a passage says, on one line.
pub fn statement(passage: &Passage) -> String {
    row_statement(passage).unwrap_or_else(|| text::one_line(&with_context(passage)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn a_row_is_restated_with_its_headings() {
        let table =
            "(in millions)\n\n| | 2030 | 2031 |\n|---|---|---|\n| Sales: | | |\n| North | 5 | 7 |";
        let statement_of = |table| row_statement(&passage("a", None, table)).unwrap();
        assert_eq!(statement_of(table), "Sales, North (in millions) — 2030: 5; 2031: 7.");
        let spanned =
            "| | Year to June 2030 | Year to June 2031 |\n|---|---|---|\n| Growth | 5% | 7% |";
        assert_eq!(statement_of(spanned), "Growth — Year to June 2030: 5%; June 2031: 7%.");
        assert_eq!(row_statement(&passage("a", None, "| North | 5 | 7 |")), None);
    }
}
