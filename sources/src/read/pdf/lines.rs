//! From positioned fragments to lines in reading order. Distances are in ems.

use pdf_oxide::layout::TextSpan;
use tercet_method::{pattern, text};

const SAME_LINE: f32 = 0.5;
const WORD_GAP: f32 = 0.12;
const NUMBER_GAP: f32 = 0.45;
const CELL_GAP: f32 = 1.0;
/// A page has two columns when this many lines of prose stand on each side of its middle.
const COLUMN_LINES: usize = 6;
const PROSE_CHARS: usize = 30;

pattern!(
    NUMBER = r"^[$£€¥]?\s?[(+−–-]?[$£€¥]?\d[\d,.]*\s?\)?\s?(?:%|pts?|bps|x)?\)?$|^[$£€¥]?\s?[—–-]{1,2}\s?%?$"
);

/// Text with a wide gap on either side.
#[derive(Debug, Clone)]
pub struct Cell {
    pub text: String,
    pub left: f32,
    pub right: f32,
}

impl Cell {
    pub fn is_number(&self) -> bool {
        NUMBER.is_match(self.text.trim())
    }

    pub fn centre(&self) -> f32 {
        f32::midpoint(self.left, self.right)
    }

    fn is_currency_sign(&self) -> bool {
        matches!(self.text.trim(), "$" | "£" | "€" | "¥")
    }
}

/// Never empty. `y` grows towards the top of the page.
#[derive(Debug, Clone)]
pub struct Line {
    pub cells: Vec<Cell>,
    pub y: f32,
    pub size: f32,
    pub emphasised: bool,
}

impl Line {
    pub fn text(&self) -> String {
        self.cells.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn left(&self) -> f32 {
        self.cells[0].left
    }

    pub fn right(&self) -> f32 {
        self.cells[self.cells.len() - 1].right
    }
}

pub fn in_reading_order(spans: &[TextSpan]) -> Vec<Line> {
    let legible = |span: &&TextSpan| {
        !text::one_line(&span.text).is_empty() && span.rotation_degrees.abs() < 1.0
    };
    let rows = rows(spans.iter().filter(legible).collect());
    let lines: Vec<Line> = rows.iter().map(|row| line(row)).collect();
    let Some(middle) = gutter(&lines) else { return lines };

    // Columns are read one after the other, between any lines that run across both.
    let crosses = |row: &[&TextSpan]| {
        row.iter().any(|s| s.bbox.x < middle - 2.0 && s.bbox.x + s.bbox.width > middle + 2.0)
    };
    let mut ordered = Vec::new();
    for band in rows.chunk_by(|a, b| crosses(a) == crosses(b)) {
        let is_left =
            |span: &&TextSpan| crosses(&band[0]) || span.bbox.x + span.bbox.width / 2.0 < middle;
        let (left, right) = band.iter().flatten().copied().partition(is_left);
        ordered.extend([left, right].into_iter().flat_map(self::rows).map(|row| line(&row)));
    }
    ordered
}

fn rows(mut spans: Vec<&TextSpan>) -> Vec<Vec<&TextSpan>> {
    // The largest type fixes each baseline, so that raised footnote marks join it.
    spans.sort_by(|a, b| b.font_size.total_cmp(&a.font_size).then(b.bbox.y.total_cmp(&a.bbox.y)));
    let mut rows: Vec<Vec<&TextSpan>> = Vec::new();
    for span in spans {
        let reaches = |anchor: &TextSpan| {
            (anchor.bbox.y - span.bbox.y).abs()
                <= SAME_LINE * anchor.font_size.min(1.6 * span.font_size)
        };
        match rows.iter_mut().find(|row| reaches(row[0])) {
            Some(row) => row.push(span),
            None => rows.push(vec![span]),
        }
    }
    rows.sort_by(|a, b| b[0].bbox.y.total_cmp(&a[0].bbox.y));
    for row in &mut rows {
        row.sort_by(|a, b| a.bbox.x.total_cmp(&b.bbox.x));
    }
    rows
}

fn line(row: &[&TextSpan]) -> Line {
    let main = row.iter().max_by_key(|span| span.text.len()).unwrap_or(&row[0]);
    let size = main.font_size.max(1.0);
    let mut cells: Vec<Cell> = Vec::new();
    for span in row {
        let next = Cell {
            text: span.text.clone(),
            left: span.bbox.x,
            right: span.bbox.x + span.bbox.width,
        };
        let Some(cell) = cells.last_mut() else {
            cells.push(next);
            continue;
        };
        let gap = (next.left - cell.right) / size;
        let between_numbers = cell.is_number() && (next.is_number() || next.is_currency_sign());
        let belongs = cell.is_currency_sign() || matches!(next.text.trim(), "%" | ")" | ")%");
        if !belongs && gap > if between_numbers { NUMBER_GAP } else { CELL_GAP } {
            cells.push(next);
            continue;
        }
        // A raised footnote mark must not join the number before it.
        let raised_digit =
            span.font_size < 0.8 * size && cell.text.ends_with(|c: char| c.is_ascii_digit());
        if !belongs && (gap > WORD_GAP || raised_digit) {
            cell.text.push(' ');
        }
        cell.text.push_str(&next.text);
        cell.right = cell.right.max(next.right);
    }
    for cell in &mut cells {
        cell.text = text::one_line(&cell.text);
        if cell.is_number() {
            cell.text.retain(|c| c != ' ');
        }
    }
    let emphasised = row.iter().all(|span| span.font_weight.is_bold() || span.is_italic);
    Line { cells, y: main.bbox.y, size, emphasised }
}

/// The middle of a page that is set in two columns.
fn gutter(lines: &[Line]) -> Option<f32> {
    let left = lines.iter().map(Line::left).reduce(f32::min)?;
    let right = lines.iter().map(Line::right).reduce(f32::max)?;
    let middle = f32::midpoint(left, right);
    let prose =
        || lines.iter().flat_map(|line| &line.cells).filter(|cell| cell.text.len() >= PROSE_CHARS);
    let near = (right - left) / 12.0;
    let on_left =
        prose().filter(|cell| (middle - near..middle + 2.0).contains(&cell.right)).count();
    let on_right =
        prose().filter(|cell| (middle - 2.0..middle + near).contains(&cell.left)).count();
    (on_left.min(on_right) >= COLUMN_LINES).then_some(middle)
}
