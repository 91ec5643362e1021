//! Tables of numbers: finding their rows, and the headings that stand over each column.

use std::ops::Range;

use super::lines::{Cell, Line};
use crate::read::snapshot::Snapshot;

/// Distances between lines, in ems.
const ROW_GAP: f32 = 4.0;
const HEADING_GAP: f32 = 2.3;
const MAX_HEADING_LINES: usize = 7;
const MAX_LABEL_LINES: usize = 3;

pub struct Table {
    /// The lines that it takes up.
    pub lines: Range<usize>,
    /// Remarks among the headings, such as "(in millions)".
    notes: Vec<String>,
    columns: Option<Vec<String>>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn write(&self, snapshot: &mut Snapshot) {
        for note in &self.notes {
            snapshot.paragraph(note);
        }
        snapshot.table(self.columns.as_deref(), &self.rows);
    }
}

/// A label, then cells that are mostly numbers. A line of years is a heading.
fn is_data(line: &Line) -> bool {
    let is_year =
        |cell: &Cell| cell.text.parse().is_ok_and(|year: u32| (1900..2200).contains(&year));
    let values = &line.cells[1..];
    let numbers = values.iter().filter(|cell| cell.is_number() && !is_year(cell)).count();
    numbers > 0 && numbers * 2 >= values.len()
}

fn gap(above: &Line, below: &Line) -> f32 {
    (above.y - below.y).abs() / above.size
}

pub fn first_in(lines: &[Line]) -> Option<Table> {
    (0..lines.len())
        .filter(|&first| is_data(&lines[first]))
        .find_map(|first| starting_at(lines, first))
}

fn starting_at(lines: &[Line], first: usize) -> Option<Table> {
    let values_left = lines[first].cells[1].left;
    let is_label = |line: &Line| {
        line.cells.len() == 1 && line.right() < values_left && !line.text().ends_with('.')
    };
    let mut last = first;
    for next in first + 1..lines.len() {
        let belongs =
            is_data(&lines[next]) || is_label(&lines[next]) && next - last <= MAX_LABEL_LINES;
        if !belongs || gap(&lines[next - 1], &lines[next]) > ROW_GAP {
            break;
        }
        if is_data(&lines[next]) {
            last = next;
        }
    }
    let bounds = column_bounds(&lines[first..=last]);

    let labels =
        lines[..first].iter().rev().take(MAX_LABEL_LINES).take_while(|line| is_label(line)).count();
    let headings = heading_count(lines, first - labels, &bounds);
    if headings == 0 && last == first {
        return None;
    }
    // With no headings above them, those short lines were the table's title.
    let body = if headings == 0 { first } else { first - labels };
    let (notes, heading_lines): (Vec<&Line>, Vec<&Line>) =
        lines[body - headings..body].iter().partition(|line| is_note(line));
    Some(Table {
        lines: body - headings..last + 1,
        notes: notes.into_iter().map(Line::text).collect(),
        columns: (!heading_lines.is_empty()).then(|| column_headings(&heading_lines, &bounds)),
        rows: rows(&lines[body..=last], &bounds),
    })
}

fn is_note(line: &Line) -> bool {
    line.cells.len() == 1 && line.text().starts_with('(') && line.text().ends_with(')')
}

/// Where the columns of values stand, from left to right.
fn column_bounds(body: &[Line]) -> Vec<Range<f32>> {
    let mut cells: Vec<&Cell> =
        body.iter().filter(|line| is_data(line)).flat_map(|line| &line.cells[1..]).collect();
    cells.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut bounds: Vec<Range<f32>> = Vec::new();
    for cell in cells {
        match bounds.last_mut() {
            Some(column) if cell.left < column.end => column.end = column.end.max(cell.right),
            _ => bounds.push(cell.left..cell.right),
        }
    }
    bounds
}

fn centre(column: &Range<f32>) -> f32 {
    f32::midpoint(column.start, column.end)
}

fn nearest<T>(items: &[T], distance: impl Fn(&T) -> f32) -> usize {
    (0..items.len())
        .min_by(|&a, &b| distance(&items[a]).total_cmp(&distance(&items[b])))
        .unwrap_or(0)
}

/// Whether a cell stands over the labels rather than over the values.
fn is_corner(cell: &Cell, line: &Line, bounds: &[Range<f32>]) -> bool {
    cell.right < bounds[0].start - 2.0 * line.size
}

/// How many of the lines just above `body` are column headings.
fn heading_count(lines: &[Line], body: usize, bounds: &[Range<f32>]) -> usize {
    let is_heading = |index: &usize| {
        let (line, below) = (&lines[*index], &lines[index + 1]);
        let over_values: Vec<&Cell> =
            line.cells.iter().filter(|cell| !is_corner(cell, line, bounds)).collect();
        let limit = if index + 1 == body || is_note(below) { ROW_GAP } else { HEADING_GAP };
        let in_reach =
            over_values.first().is_some_and(|cell| cell.left > bounds[0].start - 7.0 * line.size);
        in_reach && gap(line, below) <= limit && !is_data(line)
    };
    (0..body).rev().take(MAX_HEADING_LINES).take_while(is_heading).count()
}

fn column_headings(lines: &[&Line], bounds: &[Range<f32>]) -> Vec<String> {
    let mut headings = vec![Vec::new(); bounds.len() + 1];
    for line in lines {
        let (corner, cells): (Vec<&Cell>, Vec<&Cell>) =
            line.cells.iter().partition(|cell| is_corner(cell, line, bounds));
        headings[0].extend(corner.iter().map(|cell| cell.text.as_str()));
        for (position, cell) in cells.iter().enumerate() {
            let group: Vec<usize> = (0..bounds.len())
                .filter(|&column| {
                    nearest(&cells, |other| (other.centre() - centre(&bounds[column])).abs())
                        == position
                })
                .collect();
            // A heading centred over several columns belongs to them all.
            let extent = group
                .first()
                .zip(group.last())
                .map(|(first, last)| bounds[*first].start..bounds[*last].end);
            let centred = extent.is_some_and(|all| {
                (centre(&all) - cell.centre()).abs() < 0.3 * (all.end - all.start)
            });
            let own = vec![nearest(bounds, |column| (centre(column) - cell.centre()).abs())];
            for column in if centred && cells.len() * 2 <= bounds.len() { group } else { own } {
                headings[column + 1].push(&cell.text);
            }
        }
    }
    headings.iter().map(|parts| parts.join(" ")).collect()
}

fn rows(body: &[Line], bounds: &[Range<f32>]) -> Vec<Vec<String>> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for line in body {
        let mut row = vec![String::new(); bounds.len() + 1];
        for (position, cell) in line.cells.iter().enumerate() {
            let is_label = position == 0 && cell.left < bounds[0].start - line.size;
            let column = if is_label {
                0
            } else {
                1 + nearest(bounds, |column| (centre(column) - cell.centre()).abs())
            };
            let gap = if row[column].is_empty() { "" } else { " " };
            row[column].extend([gap, &cell.text]);
        }
        let wraps = |above: &mut Vec<String>| {
            above[1..].iter().all(String::is_empty)
                && !above[0].ends_with(':')
                && !row[0].starts_with(char::is_uppercase)
        };
        if let Some(above) = rows.pop_if(wraps) {
            row[0] = format!("{} {}", above[0], row[0]);
        }
        rows.push(row);
    }
    rows
}
