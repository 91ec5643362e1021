//! JSON Lines: one document a line, with `_id` (or `id`), `title` and `text`.

use serde_json::{Map, Value};
use tercet_proto::SourceKind;

use super::snapshot::Snapshot;
use super::{Content, ReadError, Text};

const PROBLEMS_NAMED: usize = 5;

/// The documents, and what was wrong with the lines that gave none.
pub fn read(source: &str, file: &str) -> Result<(Vec<Text>, Vec<String>), ReadError> {
    let mut texts = Vec::new();
    let mut problems = Vec::new();
    for (place, value) in values(source) {
        match value.and_then(|value| record(&value, &format!("{file}#{}", place.replace(' ', "-"))))
        {
            Ok(text) => texts.push(text),
            Err(why) => problems.push(format!("{place} was skipped: {why}")),
        }
    }
    if texts.is_empty() {
        return Err(problems.into_iter().next().map_or(ReadError::Empty, ReadError::Damaged));
    }
    if problems.len() > PROBLEMS_NAMED {
        let more = problems.split_off(PROBLEMS_NAMED).len();
        problems.push(format!("{more} more lines were skipped"));
    }
    Ok((texts, problems))
}

/// Each value with its place. People also save these files as one array, or pretty-printed.
pub fn values(source: &str) -> Vec<(String, Result<Value, String>)> {
    let lines = || (1..).zip(source.lines()).filter(|(_, line)| !line.trim().is_empty());
    let parse = |line: &str| serde_json::from_str::<Value>(line.trim().trim_end_matches(','));
    let by_line =
        lines().next().is_some_and(|(_, line)| parse(line).is_ok_and(|value| value.is_object()));
    let whole = || {
        serde_json::Deserializer::from_str(source)
            .into_iter::<Value>()
            .collect::<Result<Vec<_>, _>>()
    };
    if !by_line && let Ok(values) = whole() {
        let records = values.into_iter().flat_map(|value| match value {
            Value::Array(items) => items,
            other => vec![other],
        });
        return (1..)
            .zip(records)
            .map(|(number, value)| (format!("record {number}"), Ok(value)))
            .collect();
    }
    let explain =
        |error: serde_json::Error| format!("it is not valid JSON (column {})", error.column());
    lines().map(|(number, line)| (format!("line {number}"), parse(line).map_err(explain))).collect()
}

pub fn field(record: &Map<String, Value>, name: &str) -> Option<String> {
    match record.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?.1 {
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn record(value: &Value, place: &str) -> Result<Text, String> {
    let record = value.as_object().ok_or("it is not a JSON object")?;
    let body = field(record, "text").ok_or("it has no \"text\" field")?;
    let id =
        field(record, "_id").or_else(|| field(record, "id")).unwrap_or_else(|| place.to_owned());
    let title = field(record, "title");
    let mut snapshot = Snapshot::default();
    snapshot.heading(title.as_deref().unwrap_or_default());
    body.lines().for_each(|line| snapshot.paragraph(line));
    let content = Content {
        text: snapshot.finish(),
        title,
        author: field(record, "author"),
        date: field(record, "date"),
        url: field(record, "url"),
        ..Content::default()
    };
    content.into_text(&id, SourceKind::Record, &id).map_err(|error| error.to_string())
}
