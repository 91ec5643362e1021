//! A batch's file: JSON Lines, CSV, or one entry a line.

use std::path::Path;

use serde_json::Value;

use super::{ReadError, decode_text, jsonl};

const MAX_BYTES: u64 = 16 * 1024 * 1024;
const MAX_ROWS: usize = 10_000;
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

#[derive(Debug, thiserror::Error)]
pub enum RowsError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("it is over {} MiB or {MAX_ROWS} rows; split it", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it has no column named \"{0}\"; name one so in its first row")]
    NoColumn(String),
    #[error("a quotation mark in {0} is never closed; close it")]
    OpenQuote(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// Such as `line 3`.
    pub place: String,
    pub id: Option<String>,
    /// The wanted column, or what is wrong with the row.
    pub text: Result<String, String>,
}

/// Each row's `id` and its `column`. Other columns are ignored.
pub fn read_rows(path: &Path, column: &str) -> Result<Vec<Row>, RowsError> {
    let io = |error: std::io::Error| ReadError::Io(error.to_string());
    if path.metadata().map_err(io)?.len() > MAX_BYTES {
        return Err(RowsError::TooLarge);
    }
    let source = decode_text(&std::fs::read(path).map_err(io)?)?;
    let kind = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let rows = parse(&source.replace("\r\n", "\n").replace('\r', "\n"), &kind, column)?;
    match rows.len() {
        0 => Err(ReadError::Empty.into()),
        1..=MAX_ROWS => Ok(rows),
        _ => Err(RowsError::TooLarge),
    }
}

fn parse(source: &str, kind: &str, column: &str) -> Result<Vec<Row>, RowsError> {
    let start = source.trim_start().trim_start_matches('[').trim_start();
    if matches!(kind, "jsonl" | "ndjson" | "json") || start.starts_with('{') {
        return Ok(jsonl::values(source).into_iter().map(|row| from_json(row, column)).collect());
    }
    // Spreadsheets may announce their delimiter on a line of its own.
    let table = source.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
    let table = table.map_or(source, |(_, table)| table);
    if let Some(rows) = DELIMITERS.iter().find_map(|mark| from_table(table, *mark, column)) {
        return rows;
    }
    if matches!(kind, "csv" | "tsv") {
        return Err(RowsError::NoColumn(column.to_owned()));
    }
    let lines = (1..).zip(source.lines()).filter(|(_, line)| !line.trim().is_empty());
    let row = |(number, line): (usize, &str)| Row {
        place: format!("line {number}"),
        id: None,
        text: Ok(line.to_owned()),
    };
    Ok(lines.map(row).collect())
}

fn from_json((place, value): (String, Result<Value, String>), column: &str) -> Row {
    match value {
        Ok(Value::Object(record)) => Row {
            place,
            id: jsonl::field(&record, "id").or_else(|| jsonl::field(&record, "_id")),
            text: jsonl::field(&record, column).ok_or(format!("it has no \"{column}\" field")),
        },
        Ok(Value::String(text)) => Row { place, id: None, text: Ok(text) },
        Ok(_) => Row { place, id: None, text: Err("it is not a JSON object".to_owned()) },
        Err(why) => Row { place, id: None, text: Err(why) },
    }
}

/// `None` if, split at `delimiter`, the first row does not name the column.
fn from_table(source: &str, delimiter: u8, column: &str) -> Option<Result<Vec<Row>, RowsError>> {
    // An open quotation mark would swallow the rows after it, and this last one with them.
    const END: &str = "\u{0}";
    let source = format!("{source}\n{END}");
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut records: Vec<_> = reader.from_reader(source.as_bytes()).records().flatten().collect();
    records.retain(|record| record.iter().any(|cell| !cell.is_empty()));
    let (header, records) = records.split_first()?;
    let named = |name: &str| {
        header.iter().position(|cell| cell.trim_matches('"').eq_ignore_ascii_case(name))
    };
    let (wanted, id) = (named(column)?, named("id"));
    let place = |record: &csv::StringRecord| {
        format!("line {}", record.position().map_or(0, csv::Position::line))
    };
    let (last, records) = records.split_last()?;
    if last.get(0) != Some(END) {
        return Some(Err(RowsError::OpenQuote(place(last))));
    }
    let row = |record: &csv::StringRecord| {
        let cell = |position| record.get(position).filter(|cell| !cell.is_empty());
        let text = if record.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            Err(format!("it has more cells than the header; put the {column} in quotation marks"))
        } else {
            cell(wanted).map(str::to_owned).ok_or(format!("its {column} is empty"))
        };
        Row { place: place(record), id: id.and_then(cell).map(str::to_owned), text }
    };
    Some(Ok(records.iter().map(row).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str, kind: &str) -> Vec<(Option<String>, Result<String, String>)> {
        parse(source, kind, "question").unwrap().into_iter().map(|row| (row.id, row.text)).collect()
    }

    #[test]
    fn every_format_gives_the_same_rows() {
        let expected = [(Some("7".to_owned()), Ok("Why, and when?".to_owned()))];
        for (source, kind) in [
            ("{\"id\": 7, \"question\": \"Why, and when?\", \"gold\": 1}\n", "jsonl"),
            ("[\n {\"id\": \"7\",\n \"Question\": \"Why, and when?\"}\n]", "txt"),
            ("id,question\n7,\"Why, and when?\"\n,\n", "csv"),
            ("sep=;\nQuestion; ID\nWhy, and when?;7", "csv"),
            ("id\tquestion\n7\tWhy, and when?\n", "txt"),
        ] {
            assert_eq!(read(source, kind), expected, "{source}");
        }
        assert_eq!(read("\nWhy, and when?\n\n", "txt"), [(None, expected[0].1.clone())]);
    }

    #[test]
    fn a_bad_row_costs_only_itself() {
        for (source, kind) in [
            ("{\"question\": \"A?\"}\n{oops\n{\"question\": \"B?\"}", "jsonl"),
            ("id,question\n1,A?\n2,Why, and when?\n3,B?", "csv"),
        ] {
            let rows: Vec<_> = read(source, kind).into_iter().map(|row| row.1.is_ok()).collect();
            assert_eq!(rows, [true, false, true], "{source}");
        }
    }

    #[test]
    fn a_table_that_cannot_be_read_whole_is_refused() {
        assert!(matches!(parse("a,b\n1,2", "csv", "question"), Err(RowsError::NoColumn(_))));
        let open = parse("id,question\n1,\"A?\n2,B?\n", "csv", "question");
        assert!(matches!(open, Err(RowsError::OpenQuote(place)) if place == "line 2"));
    }
}
