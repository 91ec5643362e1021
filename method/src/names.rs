//! Proper names: which entity a question or a passage is about.

use tercet_proto::{Passage, RowContext};

use crate::pattern;
use crate::periods::is_calendar_word;
use crate::text::{self, Terms};

/// The runs of capitalised words in `text`, in order and without repeats.
///
/// The first word of a sentence counts only when something besides its position marks it: a
/// possessive, an inner capital, or a capitalised word after it.
pub fn find(text: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for sentence in text::sentences(text) {
        let mut run: Vec<&str> = Vec::new();
        let mut unmarked_opening = false;
        let mut close = |run: &mut Vec<&str>, unmarked_opening: &mut bool| {
            let name = run.join(" ");
            if run.len() > usize::from(*unmarked_opening) && !names.contains(&name) {
                names.push(name);
            }
            run.clear();
            *unmarked_opening = false;
        };
        for (position, token) in text[sentence].split_whitespace().enumerate() {
            let bare = token.trim_matches(|c: char| !c.is_alphanumeric());
            let word = bare.strip_suffix("'s").or_else(|| bare.strip_suffix("’s")).unwrap_or(bare);
            if !is_name_word(word) || !token.starts_with(word) {
                close(&mut run, &mut unmarked_opening);
            }
            if is_name_word(word) {
                let marked = word != bare || word.chars().skip(1).any(char::is_uppercase);
                unmarked_opening |= position == 0 && !marked;
                run.push(word);
            }
            if !token.ends_with(word) {
                close(&mut run, &mut unmarked_opening);
            }
        }
        close(&mut run, &mut unmarked_opening);
    }
    names
}

fn is_name_word(word: &str) -> bool {
    let lower = word.to_lowercase();
    word.starts_with(char::is_alphabetic)
        && word.chars().any(char::is_uppercase)
        && word.chars().count() > 1
        && !text::is_stop_word(&lower)
        && !is_calendar_word(&lower)
}

/// The names that a question is about. Short acronyms are left out, because sources often spell
/// them out, and so is everything in a question written in title case.
pub fn in_question(question: &str) -> Vec<String> {
    let words: Vec<&str> = question.split_whitespace().collect();
    let capitalised = words.iter().filter(|word| word.starts_with(char::is_uppercase)).count();
    if words.len() > 4 && capitalised * 5 >= words.len() * 4 {
        return Vec::new();
    }
    let is_acronym = |name: &str| {
        let letters = name.trim_end_matches('s').chars().filter(|c| c.is_alphabetic());
        letters.clone().count() <= 4 && letters.clone().all(char::is_uppercase)
    };
    find(question).into_iter().filter(|name| !is_acronym(name)).collect()
}

/// The short acronyms in `text`, other than those of currencies and periods.
pub fn acronyms(text: &str) -> impl Iterator<Item = String> {
    pattern!(ACRONYM = r"\b[A-Z]{2,4}\b");
    let all = ACRONYM.find_iter(text).map(|acronym| acronym.as_str());
    all.filter(|acronym| !matches!(*acronym, "USD" | "GBP" | "EUR" | "JPY" | "FY"))
        .map(str::to_owned)
}

/// Whether `text` has the acronym, or a run of words with its letters for initials.
pub fn is_spelled_out(acronym: &str, text: &str) -> bool {
    let (acronym, words) = (acronym.to_lowercase(), text::words(text));
    let initials = |with_small_words: bool| -> String {
        words
            .iter()
            .filter(|word| with_small_words || !text::is_stop_word(word))
            .filter_map(|word| word.chars().next())
            .collect()
    };
    words.contains(&acronym)
        || initials(true).contains(&acronym)
        || initials(false).contains(&acronym)
}

/// A statement's first word, if it stands before a word that in `quoted` follows a name. Position
/// alone cannot tell a name there from any other word.
pub fn swapped_subject(statement: &str, quoted: &str) -> Option<String> {
    let (first, rest) = statement.split_once(' ')?;
    let next = rest
        .split(' ')
        .next()
        .filter(|next| next.starts_with(char::is_lowercase) && !text::is_stop_word(next))?;
    let words: Vec<&str> = quoted.split_whitespace().collect();
    let follows_name = words
        .windows(2)
        .any(|pair| pair[1] == next && is_name_word(pair[0]) && !statement.contains(pair[0]));
    (follows_name && is_name_word(first)).then(|| first.to_owned())
}

/// Whether `found` has the name: both words of a short one, or most words of a long one.
pub fn is_among(name: &str, found: &Terms) -> bool {
    text::coverage(&text::terms(name), found) > 0.5
}

/// The words of a passage, with those of its backdrop.
pub fn vocabulary(passage: &Passage) -> Terms {
    let mut terms = backdrop(passage);
    terms.extend(text::stems(passage.text()));
    terms
}

/// The words that hold for all of a passage: its table context, its heading, and what its source
/// is about.
pub fn backdrop(passage: &Passage) -> Terms {
    let context = passage.excerpt.row.iter().flat_map(RowContext::spans);
    let mut terms: Terms = context.flat_map(|span| text::stems(&span.quote)).collect();
    let source = &passage.source;
    let setting = passage.excerpt.heading.iter().chain([&source.document.title]);
    for text in setting.chain(&source.document.author).chain(&source.subjects) {
        terms.extend(text::stems(text));
    }
    terms
}

/// Those of `names` that the passage or its source concerns.
pub fn concerned(names: &[String], passage: &Passage) -> Vec<String> {
    let vocabulary = vocabulary(passage);
    names.iter().filter(|name| is_among(name, &vocabulary)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_runs_of_capitals() {
        assert_eq!(
            find("Sales at Orrin Marine, Keld and iPort fell in March. Keld Bay Trust agreed."),
            ["Orrin Marine", "Keld", "iPort", "Keld Bay Trust"]
        );
        assert_eq!(find("Orrin's sales fell. Costs rose."), ["Orrin"]);
    }

    #[test]
    fn questions_skip_acronyms_and_title_case() {
        assert_eq!(in_question("How did Orrin's GDP share change in the US in Q3?"), ["Orrin"]);
        assert!(in_question("What Is The Cost Of Tidal Barriers?").is_empty());
    }
}
