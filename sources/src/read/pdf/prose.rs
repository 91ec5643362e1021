//! From lines to paragraphs and headings.

use std::collections::BTreeSet;

use tercet_method::text;

use super::lines::Line;
use crate::read::snapshot::Snapshot;

const LONGEST_HEADING_BYTES: usize = 120;
const BULLETS: [char; 4] = ['•', '◦', '▪', '●'];

/// What is usual in one document.
pub struct Style {
    size: f32,
    /// From one line to the next, in ems.
    leading: f32,
    /// The words that stand whole somewhere, which settle what a line-end hyphen means.
    words: BTreeSet<String>,
}

impl Style {
    pub fn of(pages: &[Vec<Line>]) -> Self {
        let median = |mut values: Vec<f32>| {
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied()
        };
        let is_full = |line: &Line| line.cells.len() == 1 && line.cells[0].text.len() > 50;
        let pairs = pages.iter().flat_map(|page| page.windows(2));
        let running = pairs.filter(|pair| {
            is_full(&pair[0]) && pair[1].cells[0].text.starts_with(char::is_lowercase)
        });
        let mut words = BTreeSet::new();
        for line in pages.iter().flatten() {
            let text = line.text();
            let whole = if text.ends_with('-') {
                text.rsplit_once(' ').map_or("", |(rest, _)| rest)
            } else {
                &text
            };
            words.extend(text::words(whole));
        }
        Self {
            size: median(
                pages.iter().flatten().filter(|line| is_full(line)).map(|line| line.size).collect(),
            )
            .unwrap_or(10.0),
            leading: median(running.map(|pair| (pair[0].y - pair[1].y) / pair[0].size).collect())
                .unwrap_or(1.2)
                .max(1.1),
            words,
        }
    }

    fn join(&self, paragraph: &mut String, next: &str) {
        let Some(stem) =
            paragraph.strip_suffix('-').filter(|stem| stem.ends_with(char::is_alphabetic))
        else {
            paragraph.extend([" ", next]);
            return;
        };
        let head =
            stem.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        let tail = next.split(|c: char| !c.is_lowercase()).next().unwrap_or_default();
        if !tail.is_empty()
            && (self.words.contains(&format!("{head}{tail}")) || !self.words.contains(&head))
        {
            paragraph.pop();
        }
        paragraph.push_str(next);
    }

    fn continues(&self, above: &Line, below: &Line, margin: f32) -> bool {
        let (before, after) = (above.text(), below.text());
        let drop = (above.y - below.y) / above.size;
        if drop < 0.0 {
            // The top of the next column.
            return after.starts_with(char::is_lowercase);
        }
        let ends_short = margin - above.right() > 0.25 * (margin - above.left());
        let indented = below.left() - above.left() > 0.8 * below.size && before.ends_with('.');
        let restyled = above.emphasised != below.emphasised
            || (above.size - below.size).abs() > 0.15 * above.size;
        drop <= 1.3 * self.leading
            && !after.starts_with(BULLETS)
            && (after.starts_with(char::is_lowercase) || !(ends_short || indented || restyled))
    }
}

pub fn write(lines: &[Line], style: &Style, snapshot: &mut Snapshot) {
    // The right margin of the column that a line stands in.
    let margin = |line: &Line| {
        let column =
            lines.iter().filter(|other| (other.left() - line.left()).abs() < 6.0 * line.size);
        column.map(Line::right).fold(line.right(), f32::max)
    };
    for paragraph in lines.chunk_by(|above, below| style.continues(above, below, margin(above))) {
        let mut text = paragraph[0].text().trim_start_matches(BULLETS).to_owned();
        for line in &paragraph[1..] {
            style.join(&mut text, &line.text());
        }
        let stands_out =
            paragraph.iter().all(|line| line.emphasised || line.size > 1.15 * style.size);
        if stands_out
            && text.len() <= LONGEST_HEADING_BYTES
            && !text.ends_with(['.', ','])
            && text.contains(char::is_alphabetic)
        {
            snapshot.heading(&text);
        } else {
            snapshot.paragraph(&text);
        }
    }
}
