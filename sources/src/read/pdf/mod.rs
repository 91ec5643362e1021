//! PDF: pages of positioned text, rebuilt into paragraphs and tables.

mod lines;
mod prose;
mod seams;
mod table;

use pdf_oxide::PdfDocument;
use pdf_oxide::editor::DocumentInfo;
use tercet_method::text;

use super::snapshot::Snapshot;
use super::{Content, ReadError, guarded, plain};
use lines::Line;

pub fn read(bytes: &[u8]) -> Result<Content, ReadError> {
    let damaged =
        |error: pdf_oxide::Error| ReadError::Damaged(text::shorten(&error.to_string(), 160));
    if bytes.is_empty() {
        return Err(ReadError::Empty);
    }
    let pdf = PdfDocument::from_bytes(bytes.to_vec()).map_err(damaged)?;
    if pdf.is_encrypted() && !pdf.authenticate(b"").unwrap_or(false) {
        return Err(ReadError::Encrypted);
    }
    let mut problems = Vec::new();
    let pages: Vec<Vec<Line>> = (0..pdf.page_count().map_err(damaged)?)
        .map(|index| {
            let lines = guarded(|| {
                Ok(lines::in_reading_order(&pdf.extract_spans(index).map_err(damaged)?))
            });
            lines.unwrap_or_else(|error| {
                problems.push(format!("page {} was skipped: {error}", index + 1));
                Vec::new()
            })
        })
        .collect();
    if pages.iter().all(Vec::is_empty) {
        return Err(problems.into_iter().next().map_or(ReadError::Scanned, ReadError::Damaged));
    }

    let style = prose::Style::of(&pages);
    let mut snapshot = Snapshot::default();
    for page in &pages {
        let mut rest = page.as_slice();
        while let Some(table) = table::first_in(rest) {
            prose::write(&rest[..table.lines.start], &style, &mut snapshot);
            rest = &rest[table.lines.end..];
            table.write(&mut snapshot);
        }
        prose::write(rest, &style, &mut snapshot);
        snapshot.end_page();
    }

    let info = info(&pdf).unwrap_or_default();
    // Converters fill these fields with their own names and serial numbers. The real ones are
    // also printed on the first page.
    let cover = text::terms(&pages[0].iter().map(Line::text).collect::<Vec<_>>().join(" "));
    let printed = |value: &String| text::coverage(&text::terms(value), &cover) >= 0.8;
    let mut content = plain::with_head_lines(Content {
        text: seams::close(&snapshot.finish()),
        title: info.title.filter(printed),
        author: info.author.filter(printed),
        problems,
        ..Content::default()
    });
    content.date = info.creation_date.or(content.date);
    Ok(content)
}

fn info(pdf: &PdfDocument) -> Option<DocumentInfo> {
    let reference = pdf.trailer().as_dict()?.get("Info")?.as_reference()?;
    Some(DocumentInfo::from_object(&pdf.load_object(reference).ok()?))
}
