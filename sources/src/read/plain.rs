//! Plain text, and the title, byline and date that a document's first lines may give.

use tercet_method::passages::PAGE_END;
use tercet_method::{pattern, text};

use super::snapshot::Snapshot;
use super::{Content, dates};

const HEAD_LINES: usize = 8;
const LONGEST_LABEL_CHARS: usize = 140;
/// Lines of about this length were broken by a word wrap, not by their author.
const WRAPPED_CHARS: std::ops::Range<usize> = 55..130;

pattern!(
    BYLINE = r"^(?:By |(?:Authors?|From|Issued by|Prepared by): )(\p{Lu}[^|·•—]{1,100}?)\s*(?:[|·•—].*)?$"
);
pattern!(LIST_ITEM = r"^(?:[-*•]|\d+[.)])\s+");
pattern!(FIELD = r"^\p{Lu}[\w ]{0,20}: ");

pub fn read(source: &str) -> Content {
    let mut snapshot = Snapshot::default();
    for page in source.split(PAGE_END) {
        for paragraph in unwrap_lines(page) {
            snapshot.paragraph(&paragraph);
        }
        if source.contains(PAGE_END) {
            snapshot.end_page();
        }
    }
    let text = snapshot.finish();
    let title = text
        .lines()
        .next()
        .filter(|line| is_label(line) && !BYLINE.is_match(line))
        .map(str::to_owned);
    with_head_lines(Content { text, title, ..Content::default() })
}

fn is_label(line: &str) -> bool {
    line.chars().count() <= LONGEST_LABEL_CHARS && !line.ends_with(['.', ',', ';', ':', '。'])
}

/// Whether a short line stops in the middle of a sentence. Parted from it, the next line could
/// lose a "not".
fn is_unfinished(line: &str, may_be_title: bool) -> bool {
    let last = line.rsplit(' ').next().unwrap_or_default();
    let ends_in_plain_word = last.chars().all(char::is_lowercase) && line.split(' ').count() > 2;
    line.ends_with(',')
        || text::is_stop_word(last)
        || ends_in_plain_word && !may_be_title && !FIELD.is_match(line)
}

fn unwrap_lines(page: &str) -> Vec<String> {
    let mut paragraphs: Vec<String> = Vec::new();
    let mut previous = String::new();
    for line in page.lines().map(text::one_line) {
        let wrapped = WRAPPED_CHARS.contains(&previous.chars().count())
            && !FIELD.is_match(&line)
            && !BYLINE.is_match(&line);
        let is_first_line = paragraphs.len() == 1 && paragraphs[0] == previous;
        let continues = !previous.is_empty()
            && !LIST_ITEM.is_match(&line)
            && !line.starts_with('|')
            && (wrapped
                || line.starts_with(char::is_lowercase)
                || is_unfinished(&previous, is_first_line));
        match paragraphs.last_mut() {
            _ if line.is_empty() => {}
            Some(open) if continues => {
                let broken_word =
                    open.strip_suffix('-').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
                open.extend([if broken_word { "" } else { " " }, &line]);
            }
            _ => paragraphs.push(LIST_ITEM.replace(&line, "").into_owned()),
        }
        previous = line;
    }
    paragraphs
}

/// Fills in an author and a date that the format's own metadata did not give.
pub fn with_head_lines(mut content: Content) -> Content {
    let head = || {
        content
            .text
            .lines()
            .filter(|line| !line.is_empty())
            .take(HEAD_LINES)
            .filter(|line| is_label(line))
    };
    let author = head().find_map(|line| Some(BYLINE.captures(line)?[1].to_owned()));
    let date = head().filter(|line| !line.starts_with(['#', '|'])).find_map(dates::parse);
    content.author = content.author.or(author);
    content.date = content.date.or(date);
    content
}
