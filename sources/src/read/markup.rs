//! An HTML tree as a snapshot.

use dom_query::{Document, NodeRef};

use super::snapshot::Snapshot;

const INLINE: &[&str] = &[
    "a", "abbr", "b", "bdi", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img",
    "ins", "kbd", "label", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "time",
    "tt", "u", "var", "wbr",
];
const MAX_COLUMN_SPAN: usize = 30;
/// A table with a longer cell is laying out a page, not holding data.
const LONGEST_CELL_BYTES: usize = 600;

pub fn to_snapshot(page: &Document) -> String {
    let mut writer = Writer::default();
    if let Some(body) = page.body() {
        writer.node(&body);
    }
    writer.snapshot.finish()
}

#[derive(Default)]
struct Writer {
    snapshot: Snapshot,
    paragraph: String,
}

impl Writer {
    fn flush(&mut self) {
        self.snapshot.paragraph(&std::mem::take(&mut self.paragraph));
    }

    fn children(&mut self, node: &NodeRef) {
        node.children_it(false).for_each(|child| self.node(&child));
    }

    fn node(&mut self, node: &NodeRef) {
        if node.is_text() {
            self.paragraph.push_str(&node.text());
        }
        let Some(name) = node.node_name().filter(|_| node.is_element()) else { return };
        match &*name {
            "sup" => {
                // 10<sup>2</sup> must not become 102.
                if self.paragraph.ends_with(|c: char| c.is_ascii_digit())
                    && node.text().starts_with(|c: char| !c.is_alphabetic())
                {
                    self.paragraph.push('^');
                }
                self.children(node);
            }
            name if INLINE.contains(&name) => self.children(node),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.flush();
                self.snapshot.heading(&flat_text(node));
            }
            name => {
                self.flush();
                if name != "table" || !self.data_table(node) {
                    self.children(node);
                }
                self.flush();
            }
        }
    }

    /// Writes a table as rows; false if it turns out to be layout.
    fn data_table(&mut self, table: &NodeRef) -> bool {
        let named =
            |name: &'static str| table.descendants_it().filter(move |node| node.has_name(name));
        if named("table").next().is_some() {
            return false;
        }
        let lines: Vec<NodeRef> = named("tr").collect();
        let mut rows = grid(&lines);
        let is_layout = rows.len() < 2
            || rows.iter().all(|row| row.len() < 2)
            || rows.iter().flatten().any(|cell| cell.len() > LONGEST_CELL_BYTES);
        if is_layout {
            return false;
        }
        let is_heading = |line: &&NodeRef| {
            line.element_children()
                .iter()
                .all(|cell| cell.has_name("th") || cell.text().trim().is_empty())
        };
        let headings = lines.iter().take_while(is_heading).count().clamp(1, rows.len() - 1);
        let body = rows.split_off(headings);
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let column = |index: usize| {
            let mut parts: Vec<&str> =
                rows.iter().filter_map(|row| row.get(index)).map(String::as_str).collect();
            parts.dedup();
            parts.join(" ")
        };
        named("caption").for_each(|caption| self.snapshot.paragraph(&flat_text(&caption)));
        self.snapshot.table(Some(&(0..width).map(column).collect::<Vec<_>>()), &body);
        true
    }
}

/// Each row's cells, with a cell that spans several repeated so that columns line up.
fn grid(lines: &[NodeRef]) -> Vec<Vec<String>> {
    // For each column: how many more rows the cell above reaches down, and its text.
    let mut hanging: Vec<(usize, String)> = Vec::new();
    let mut rows = Vec::new();
    for line in lines {
        let mut row: Vec<String> = Vec::new();
        let cells = line.element_children();
        for cell in &cells {
            while let Some((left, text)) = hanging.get_mut(row.len()).filter(|(left, _)| *left > 0)
            {
                *left -= 1;
                row.push(text.clone());
            }
            let span =
                |name: &str| cell.attr(name).and_then(|n| n.parse().ok()).unwrap_or(1_usize).max(1);
            let text = flat_text(cell);
            for repeat in 0..span("colspan").min(MAX_COLUMN_SPAN) {
                hanging.resize(hanging.len().max(row.len() + 1), (0, String::new()));
                hanging[row.len()] = (span("rowspan") - 1, text.clone());
                // One cell across the table labels the rows below it.
                row.push(if repeat > 0 && cells.len() == 1 { String::new() } else { text.clone() });
            }
        }
        rows.push(row);
    }
    rows
}

fn flat_text(node: &NodeRef) -> String {
    let mut writer = Writer::default();
    writer.children(node);
    writer.flush();
    tercet_method::text::one_line(&writer.snapshot.finish())
}
