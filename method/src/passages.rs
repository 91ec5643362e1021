//! Cutting a snapshot into passages, and ranking them against a query.
//!
//! A snapshot is plain text that shows its own structure: a paragraph is a line, `# ` opens a
//! heading, `|` opens a table row, and a form feed ends a page.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tercet_proto::{Excerpt, Passage, RowContext, Span};

use crate::{pattern, standalone, tables, text};

pub const PAGE_END: char = '\u{C}';
const PASSAGE_BYTES: usize = 700;
/// Text with no sentence ends is cut here.
const LONGEST_SENTENCE_BYTES: usize = 1500;

pattern!(UNIT = r"(?i)\([^()]{0,60}\bin (?:thousands|millions|billions)\b[^()]{0,160}\)");

/// The page that holds a byte offset, for a snapshot that has pages.
pub fn page_at(snapshot: &str, offset: usize) -> Option<u32> {
    let before = snapshot.get(..offset)?;
    snapshot.contains(PAGE_END).then(|| before.matches(PAGE_END).count() as u32 + 1)
}

pub fn cut(snapshot: &str) -> Vec<Excerpt> {
    let page = snapshot.contains(PAGE_END).then_some(1);
    let mut cutter = Cutter { snapshot, page, ..Cutter::default() };
    let mut offset = 0;
    let mut lines = snapshot.split_inclusive(['\n', PAGE_END]).peekable();
    while let Some(raw) = lines.next() {
        let line = raw.trim();
        let start = offset + raw.len() - raw.trim_start().len();
        let range = start..start + line.len();
        if line.starts_with('|') {
            cutter.row(range, lines.peek().is_some_and(|next| tables::is_rule(next)));
        } else {
            cutter.table = None;
            if let Some(heading) = line.strip_prefix("# ") {
                cutter.heading(range.end - heading.len()..range.end);
            } else if !line.is_empty() {
                cutter.paragraph(range);
            }
        }
        if raw.ends_with(PAGE_END) {
            cutter.end_page();
        }
        offset += raw.len();
    }
    cutter.flush();
    cutter.excerpts
}

#[derive(Default)]
struct Cutter<'a> {
    snapshot: &'a str,
    excerpts: Vec<Excerpt>,
    page: Option<u32>,
    heading: Option<String>,
    /// A line such as "These are false:", which holds until the next heading.
    disclaimer: Option<String>,
    /// Prose that is not yet long enough to be a passage.
    open: Option<Range<usize>>,
    /// What would caption a table that began here, and give its unit.
    caption: Option<Range<usize>>,
    unit: Option<Range<usize>>,
    table: Option<RowContext>,
}

impl Cutter<'_> {
    fn span(&self, range: Range<usize>) -> Span {
        Span { quote: self.snapshot[range.clone()].to_owned(), start: range.start, end: range.end }
    }

    fn push(&mut self, range: Range<usize>, row: Option<RowContext>) {
        let span = self.span(range);
        self.excerpts.push(Excerpt {
            span,
            page: self.page,
            heading: self.heading.clone(),
            row,
            lead_in: self.disclaimer.clone(),
        });
    }

    fn flush(&mut self) {
        if let Some(range) = self.open.take() {
            self.push(range, None);
        }
    }

    fn end_page(&mut self) {
        self.flush();
        self.page = self.page.map(|page| page + 1);
        (self.caption, self.unit, self.table) = (None, None, None);
    }

    /// Notes a unit such as "(in millions)"; true when the line is nothing else.
    fn note_unit(&mut self, line: &Range<usize>) -> bool {
        let Some(unit) = UNIT.find(&self.snapshot[line.clone()]) else { return false };
        self.unit = Some(line.start + unit.start()..line.start + unit.end());
        unit.len() == line.len()
    }

    fn heading(&mut self, line: Range<usize>) {
        self.flush();
        (self.unit, self.disclaimer) = (None, None);
        if !self.note_unit(&line) {
            self.heading = Some(self.snapshot[line.clone()].to_owned());
            self.caption = Some(line);
        }
    }

    fn paragraph(&mut self, line: Range<usize>) {
        if self.note_unit(&line) {
            return;
        }
        if self.open.as_ref().is_some_and(|open| line.end - open.start > PASSAGE_BYTES) {
            self.flush();
        }
        for sentence in text::sentences(&self.snapshot[line.clone()]) {
            let (mut start, end) = (line.start + sentence.start, line.start + sentence.end);
            while start < end {
                let stop =
                    self.snapshot.floor_char_boundary(end.min(start + LONGEST_SENTENCE_BYTES));
                if self.open.as_ref().is_some_and(|open| stop - open.start > PASSAGE_BYTES) {
                    self.flush();
                }
                self.open = Some(self.open.as_ref().map_or(start, |open| open.start)..stop);
                self.caption = Some(start..stop);
                start = stop;
            }
        }
        let said = &self.snapshot[line];
        if said.ends_with(':') && standalone::disowns_what_follows(said) {
            self.flush();
            self.disclaimer = self.caption.clone().map(|last| self.snapshot[last].to_owned());
        }
    }

    fn row(&mut self, line: Range<usize>, is_header: bool) {
        self.flush();
        let text = &self.snapshot[line.clone()];
        let mut table = self.table.take().unwrap_or_else(|| RowContext {
            caption: self.caption.clone().map(|range| self.span(range)),
            unit: self.unit.clone().map(|range| self.span(range)),
            ..RowContext::default()
        });
        let cells = tables::cells(text);
        let label = cells.first().copied().unwrap_or_default();
        if is_header {
            (table.columns, table.group) = (Some(self.span(line)), None);
        } else if cells.len() > 1 && cells[1..].iter().all(|cell| cell.is_empty()) {
            table.group = Some(self.span(line));
        } else if !tables::is_rule(text) {
            let closes_group = label.to_lowercase().starts_with("total");
            let end = self
                .snapshot
                .floor_char_boundary(line.end.min(line.start + LONGEST_SENTENCE_BYTES));
            self.push(line.start..end, Some(table.clone()));
            table.group = table.group.filter(|_| !closes_group);
        }
        self.table = Some(table);
    }
}

/// The stems by which a search finds a passage. Its own words count twice.
pub fn search_terms(passage: &Passage) -> Vec<String> {
    let mut stems = text::stems(passage.text());
    stems.extend(crate::names::vocabulary(passage));
    stems
}

/// The passages that share words with `query`, the best first by BM25.
pub fn rank(passages: Vec<Passage>, query: &str) -> Vec<Passage> {
    const SATURATION: f64 = 1.2;
    const LENGTH_WEIGHT: f64 = 0.75;
    let wanted = text::terms(query);
    let bags: Vec<Vec<String>> = passages.iter().map(search_terms).collect();
    let total = bags.len() as f64;
    let mean_length = bags.iter().map(Vec::len).sum::<usize>() as f64 / total;
    let rarity: BTreeMap<&String, f64> = wanted
        .iter()
        .map(|term| {
            let holders = bags.iter().filter(|bag| bag.contains(term)).count() as f64;
            (term, (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln())
        })
        .collect();
    let score = |bag: &Vec<String>| -> f64 {
        let damping =
            SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * bag.len() as f64 / mean_length);
        let weight = |(term, rarity): (&&String, &f64)| {
            let count = bag.iter().filter(|stem| stem == term).count() as f64;
            rarity * count / (count + damping)
        };
        rarity.iter().map(weight).sum()
    };
    let mut scored: Vec<_> =
        bags.iter().map(score).zip(passages).filter(|(s, _)| *s > 0.0).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, passage)| passage).collect()
}

/// Merges the first `depth` of each ranking by reciprocal rank, without repeats.
pub fn fuse(rankings: Vec<Vec<Passage>>, depth: usize) -> Vec<Passage> {
    let mut scored: Vec<(f64, Passage)> = Vec::new();
    for (rank, passage) in
        rankings.into_iter().flat_map(|ranking| ranking.into_iter().take(depth).enumerate())
    {
        let score = 1.0 / (10.0 + rank as f64);
        match scored.iter_mut().find(|(_, seen)| seen.overlaps(&passage)) {
            Some((total, _)) => *total += score,
            None => scored.push((score, passage)),
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, passage)| passage).collect()
}

/// Moves to the end each row whose label has already come from its source. A label such as
/// "Share of total" recurs in many tables, and would crowd out everything else.
pub fn vary(passages: Vec<Passage>) -> Vec<Passage> {
    let mut seen = BTreeSet::new();
    let is_first = |passage: &Passage| {
        tables::row_label(passage)
            .is_none_or(|label| seen.insert((passage.source.document.snapshot.clone(), label)))
    };
    let (first, repeated): (Vec<_>, Vec<_>) = passages.into_iter().partition(is_first);
    [first, repeated].concat()
}

/// Keeps the order, but reads no more than about `bytes` of any one source.
pub fn ration(passages: Vec<Passage>, bytes: usize) -> Vec<Passage> {
    let mut read: BTreeMap<String, usize> = BTreeMap::new();
    let within_ration = |passage: &Passage| {
        let total = read.entry(passage.source.document.locator.clone()).or_default();
        let had_room = *total < bytes;
        *total += passage.text().len();
        had_room
    };
    passages.into_iter().filter(within_ration).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn a_row_carries_its_caption_unit_columns_and_page() {
        let snapshot = "Cover.\u{C}# Sales\n\nSales by region follow (in millions):\n\n\
            | | 2030 | 2031 |\n|---|---|---|\n| Ports: | | |\n| North | 5 | 7 |\n\u{C}";
        let row = cut(snapshot).pop().unwrap();
        assert_eq!((row.span.quote.as_str(), row.page), ("| North | 5 | 7 |", Some(2)));
        assert_eq!(page_at(snapshot, row.span.start), Some(2));
        let context: Vec<_> = row.row.unwrap().spans().map(|span| span.quote.clone()).collect();
        let caption = "Sales by region follow (in millions):";
        assert_eq!(context, [caption, "(in millions)", "| | 2030 | 2031 |", "| Ports: | | |"]);
    }

    #[test]
    fn every_excerpt_of_any_text_stands_at_its_offsets() {
        let long = "é".repeat(900);
        let pieces = [
            "One. ",
            "é水",
            "\n",
            "\n\n",
            "# ",
            "| a | 1 |",
            "|---|",
            "\u{C}",
            " ",
            "“Q?” ",
            &long,
        ];
        let mut dice = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let snapshot: String = (0..30).map(|_| pieces[dice.usize(..pieces.len())]).collect();
            for excerpt in cut(&snapshot) {
                assert!(excerpt.span.stands_in(&snapshot));
                assert!(excerpt.span.quote.len() <= LONGEST_SENTENCE_BYTES);
                assert_eq!(excerpt.page, page_at(&snapshot, excerpt.span.start));
            }
        }
    }

    #[test]
    fn ranking_prefers_rare_words_and_drops_strangers() {
        let texts = ["The gate is blue.", "The gate rusted.", "Cats sleep."];
        let ranked = rank(texts.map(|text| passage("a", None, text)).to_vec(), "rusting gates");
        assert_eq!(ranked.iter().map(Passage::text).collect::<Vec<_>>(), [texts[1], texts[0]]);
    }
}
