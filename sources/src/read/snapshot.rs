//! Writing the layout of a snapshot.

use tercet_method::passages::PAGE_END;
use tercet_method::text::one_line;

#[derive(Debug, Default)]
pub struct Snapshot(String);

impl Snapshot {
    fn block(&mut self, prefix: &str, text: &str) {
        let text = one_line(&text.replace(['\u{AD}', '\u{200B}'], ""));
        if !text.is_empty() {
            self.0.extend([prefix, &text, "\n\n"]);
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.block("# ", text);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.block("", text);
    }

    pub fn table(&mut self, columns: Option<&[String]>, rows: &[Vec<String>]) {
        if let Some(columns) = columns {
            self.row(columns);
            self.0.extend(["|", &"---|".repeat(columns.len()), "\n"]);
        }
        for row in rows {
            self.row(row);
        }
        self.0.push('\n');
    }

    fn row(&mut self, cells: &[String]) {
        for cell in cells {
            let cell = one_line(cell).replace('|', "¦");
            self.0.extend(["| ", &cell, if cell.is_empty() { "" } else { " " }]);
        }
        self.0.push_str("|\n");
    }

    pub fn end_page(&mut self) {
        self.0.push(PAGE_END);
    }

    pub fn finish(self) -> String {
        self.0
    }
}
