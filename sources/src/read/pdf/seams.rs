//! Sentences that run over the end of a page.

use tercet_method::passages::PAGE_END;
use tercet_method::text;

/// Page numbers and running heads are shorter than this, and there are few of them.
const FURNITURE_BYTES: usize = 60;
const FURNITURE_LINES: usize = 3;

/// The first line of running text among the few at a page's edge.
fn prose<'a>(lines: impl Iterator<Item = &'a str>, is_wanted: fn(&str) -> bool) -> Option<&'a str> {
    let mut edge = lines.filter(|line| !line.is_empty()).take(FURNITURE_LINES + 1);
    let line = edge.find(|line| {
        line.len() >= FURNITURE_BYTES || line.starts_with('|') || line.ends_with('.')
    })?;
    (!line.starts_with(['|', '#']) && is_wanted(line)).then_some(line)
}

/// Moves the rest of each such sentence back to the page on which it began, so that it can be
/// quoted whole.
pub fn close(snapshot: &str) -> String {
    let mut pages: Vec<String> = snapshot.split(PAGE_END).map(str::to_owned).collect();
    for next in 1..pages.len() {
        let open = prose(pages[next - 1].lines().rev(), |line| {
            line.ends_with(|c: char| c.is_alphanumeric() || c == ',')
        });
        let rest = prose(pages[next].lines(), |line| line.starts_with(char::is_lowercase));
        let Some((open, rest)) = open.zip(rest) else { continue };
        let (ending, remainder) =
            rest.split_at(text::sentences(rest).first().map_or(0, |first| first.end));
        let Some((before, after)) = pages[next - 1].rsplit_once(open) else { continue };
        let mended = [
            format!("{before}{open} {ending}{after}"),
            pages[next].replacen(rest, remainder.trim_start(), 1),
        ];
        pages[next - 1..=next].clone_from_slice(&mended);
    }
    pages.join(&PAGE_END.to_string())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sentence_is_finished_on_the_page_where_it_began() {
        let open = "The gates were raised seventeen times in the first winter, which was";
        let broken =
            format!("{open}\n\n30\n\n\u{C}Annual report\n\nmore than forecast. Next.\n\n\u{C}");
        let mended =
            format!("{open} more than forecast.\n\n30\n\n\u{C}Annual report\n\nNext.\n\n\u{C}");
        assert_eq!(super::close(&broken), mended);
        assert_eq!(super::close(&mended), mended);
    }
}
