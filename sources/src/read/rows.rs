//! A batch's file: JSON Lines, CSV, or one entry a line.

use std::path::Path;

use serde_json::Value;

use super::{ReadError, decode_text, jsonl};

const MAX_BYTES: u64 = 16 * 1024 * 1024;
const MAX_ROWS: usize = 10_000;
const DELIMITERS: [char; 3] = [',', ';', '\t'];
const NO_DELIMITER: char = '\u{1f}';
const TITLE_ROWS: usize = 5;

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
    let is_table = matches!(kind, "csv" | "tsv");
    // Above its header, a spreadsheet may have a title, or a line that announces the delimiter.
    let header_within = if is_table { TITLE_ROWS + 1 } else { 1 };
    let read = |delimiter| Table::read(source, delimiter, column, header_within);
    // With one column, a comma is part of the text.
    let table = DELIMITERS.into_iter().filter_map(read).find(|table| table.width > 1);
    if let Some(table) = table.or_else(|| read(NO_DELIMITER)) {
        return table.rows(column);
    }
    if is_table {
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

struct Table {
    source: String,
    /// Those below the header.
    records: Vec<csv::StringRecord>,
    width: usize,
    wanted: usize,
    id: Option<usize>,
}

impl Table {
    /// `None` if, split at `delimiter`, none of the first rows names the column.
    fn read(source: &str, delimiter: char, column: &str, header_within: usize) -> Option<Self> {
        // People type a space between a delimiter and the quotation mark that opens a cell.
        let spaced = regex::Regex::new(&format!("({delimiter}) +(\"[^\"])")).ok()?;
        let source = spaced.replace_all(source, "$1$2").into_owned();
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter as u8).has_headers(false).flexible(true);
        let records = reader.from_reader(source.as_bytes()).into_records().flatten();
        let mut records =
            records.filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
        let named = |header: &csv::StringRecord, name: &str| {
            header.iter().position(|cell| cell.trim().eq_ignore_ascii_case(name))
        };
        let mut first = records.by_ref().take(header_within);
        let (wanted, header) = first.find_map(|header| Some((named(&header, column)?, header)))?;
        let records = records.collect();
        Some(Self { source, records, width: header.len(), wanted, id: named(&header, "id") })
    }

    fn rows(&self, column: &str) -> Result<Vec<Row>, RowsError> {
        let row = |record: &csv::StringRecord| {
            let start = record.position().cloned().unwrap_or_else(csv::Position::new);
            let rest = self.source.get(start.byte() as usize..).unwrap_or_default();
            let blank_lines = rest.bytes().take_while(|byte| *byte == b'\n').count();
            let place = format!("line {}", start.line() as usize + blank_lines);
            // A stray quotation mark swallows the rows after it, and leaves a cell that is not closed.
            let is_closed =
                |cell: &str| rest.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
            if record.iter().any(|cell| cell.trim_end().contains('\n') && !is_closed(cell)) {
                return Err(RowsError::OpenQuote(place));
            }
            let cell =
                |position| record.get(position).map(str::trim).filter(|cell| !cell.is_empty());
            let text = if (self.width..record.len()).any(|position| cell(position).is_some()) {
                Err(format!(
                    "it has more cells than the header; put the {column} in quotation marks"
                ))
            } else {
                cell(self.wanted).map(str::to_owned).ok_or(format!("its {column} is empty"))
            };
            Ok(Row { place, id: self.id.and_then(cell).map(str::to_owned), text })
        };
        self.records.iter().map(row).collect()
    }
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
            ("Night run,\n\nid, question\n7, \"Why, and when?\"", "csv"),
            ("id\tquestion\n7\tWhy, and when?\n", "txt"),
        ] {
            assert_eq!(read(source, kind), expected, "{source}");
        }
        for (source, kind) in [("\nWhy, and when?\n\n", "txt"), ("question\nWhy, and when?", "csv")]
        {
            assert_eq!(read(source, kind), [(None, expected[0].1.clone())]);
        }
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
        for rest in ["2,B?\n", "2,B?\n3,\"C, or D?\"\n"] {
            let open = parse(&format!("id,question\n\n1,\"A?\n{rest}"), "csv", "question");
            assert!(matches!(open, Err(RowsError::OpenQuote(place)) if place == "line 3"));
        }
        assert_eq!(read("id,question\n1,\"A\n\"\"B\"\"?\"", "csv")[0].1, Ok("A\n\"B\"?".into()));
    }
}
