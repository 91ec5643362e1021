//! Words and sentences.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};

use crate::pattern;

pub type Terms = BTreeSet<String>;

static STOP_WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    "a about after all also am an and any are as at be because been before being between both but \
     by can could did do does doing during each for from had has have having he her here him his \
     how however i if in into is it its itself many may me might more most much must my no nor not \
     of on once only or other our out over own s same shall she should so some such t than that \
     the their them then there these they this those through to too under until up upon us very \
     was we were what when where whether which while who whom whose why will with within would \
     you your per cent percent"
        .split_whitespace()
        .collect()
});

pub fn is_stop_word(lower_case: &str) -> bool {
    STOP_WORDS.contains(lower_case)
}

/// Whether a character belongs to a script that puts no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// Lower-case words. Scripts without spaces give overlapping pairs of characters.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        if run.is_ascii() {
            words.push(run.to_ascii_lowercase());
            continue;
        }
        let chars: Vec<char> = run.chars().flat_map(char::to_lowercase).collect();
        for part in chars.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if is_unspaced(part[0]) && part.len() > 2 {
                words.extend(part.windows(2).map(String::from_iter));
            } else {
                words.push(String::from_iter(part));
            }
        }
    }
    words
}

/// The stems of the words that carry meaning, in order and with repeats.
pub fn stems(text: &str) -> Vec<String> {
    let stemmer = Stemmer::new(Algorithm::English);
    let content = words(text).into_iter().filter(|word| !is_stop_word(word));
    let stem = |word: String| match word.strip_suffix('s') {
        // The stemmer leaves "787s" and "1990s" alone.
        Some(number) if number.bytes().all(|byte| byte.is_ascii_digit()) => number.to_owned(),
        _ => stemmer.stem(&word).into_owned(),
    };
    content.map(stem).collect()
}

pub fn terms(text: &str) -> Terms {
    stems(text).into_iter().collect()
}

/// The share of `wanted` that is in `found`.
pub fn coverage<T: Ord>(wanted: &BTreeSet<T>, found: &BTreeSet<T>) -> f64 {
    wanted.intersection(found).count() as f64 / wanted.len().max(1) as f64
}

/// The share of the smaller set that is in the other.
pub fn overlap<T: Ord>(a: &BTreeSet<T>, b: &BTreeSet<T>) -> f64 {
    coverage(a, b).max(coverage(b, a))
}

/// The byte ranges of the sentences in `text`. A line break always ends one.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        for boundary in sentencex::get_sentence_boundaries("en", line) {
            let Some(sentence) = line.get(boundary.start_byte..boundary.end_byte) else { continue };
            let start = offset + boundary.end_byte - sentence.trim_start().len();
            let length = sentence.trim().len();
            if length > 0 {
                ranges.push(start..start + length);
            }
        }
        offset += line.len();
    }
    ranges
}

/// `text` on one line, without characters that could steer a terminal or reorder a display.
pub fn one_line(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let parts =
        text.split(|c: char| c.is_whitespace() || steers(c)).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, cut at a word where possible.
pub fn shorten(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else { return text.to_owned() };
    let end = text[..end].rfind(' ').filter(|space| *space > end / 2).unwrap_or(end);
    format!("{}…", text[..end].trim_end_matches([',', ';', ':']))
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map_or_else(String::new, |first| first.to_uppercase().chain(chars).collect())
}

/// "1 source", "2 sources".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// Whether there is positive evidence that `text` is in a language other than English.
pub fn is_foreign(text: &str) -> bool {
    pattern!(
        FOREIGN_WORD = r"^(der|die|das|und|ist|nicht|wie|wird|von|für|ein|eine|hat|le|la|les|des|est|une|et|du|que|quel|quelle|el|los|las|es|una|por|qué|cómo|cuál|del|il|di|che|per|het|een|van|não|uma|qual|jest|nie|się|och|att)$"
    );
    let letters = text.chars().filter(|c| c.is_alphabetic());
    let (latin, other): (Vec<char>, Vec<char>) = letters.partition(|c| *c < '\u{0250}');
    if other.len() * 2 > latin.len() {
        return true;
    }
    let words = words(text);
    let english = words.iter().filter(|word| word.len() > 1 && is_stop_word(word)).count();
    let foreign = words.iter().filter(|word| FOREIGN_WORD.is_match(word)).count();
    foreign > 1 && foreign > english
}

pattern!(
    LINK = r"(?i)\b(?:[a-z][a-z0-9+.-]*://|www\.|doi:\s*10\.|10\.\d{4,9}/)[^\s<>]*[^\s<>.,;:)\]]|\b[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}/[a-z0-9][^\s<>]{2,}[^\s<>.,;:)\]]"
);

pub fn has_link(text: &str) -> bool {
    LINK.is_match(text)
}

/// A model's prose, made safe to show: one bounded line with no link in it.
pub fn model_prose(text: &str) -> String {
    shorten(&LINK.replace_all(&one_line(text), "(link removed)"), 600)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_keep_abbreviations_and_decimals_whole() {
        let text = "Dr. Imber paid £4.5 million.  It was late.\nNext line";
        let found: Vec<&str> = sentences(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["Dr. Imber paid £4.5 million.", "It was late.", "Next line"]);
    }

    #[test]
    fn unspaced_scripts_become_pairs() {
        assert_eq!(words("2024年销售额 rose"), ["2024", "年销", "销售", "售额", "rose"]);
    }

    #[test]
    fn only_positive_evidence_makes_a_text_foreign() {
        for text in ["Wie hoch ist der Umsatz?", "销售额是多少", "¿Cuál es el coste del puente?"]
        {
            assert!(is_foreign(text), "{text}");
        }
        for text in ["Apple net sales 2023", "What is the population of Los Angeles and Las Vegas?"]
        {
            assert!(!is_foreign(text), "{text}");
        }
    }

    #[test]
    fn model_prose_loses_links_and_terminal_codes() {
        let prose = model_prose("See https://x.example/a, or x.example/report \u{1b}[31mnow.");
        assert_eq!(prose, "See (link removed), or (link removed) [31mnow.");
        assert!(!has_link("It rose by 3.5 mg/kg and/or more."));
    }
}
