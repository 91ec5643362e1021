//! Finding a quote in its source. Matching forgives typography and nothing that changes meaning.

use std::ops::Range;

use tercet_proto::{Excerpt, Passage, Span};
use unicode_normalization::UnicodeNormalization;

use crate::text;

/// Anything shorter could be found by luck.
const MIN_QUOTE_BYTES: usize = 12;
const LEAD_IN_SENTENCES: usize = 2;
/// Stands for a hyphen at the end of a line, which may or may not belong to the word.
const LINE_END_HYPHEN: char = '\u{AD}';

/// One character of normalised text, and the bytes that it came from.
type Folded = (char, Range<usize>);

fn fold(text: &str) -> Vec<Folded> {
    let mut folded: Vec<Folded> = Vec::new();
    for (start, c) in text.char_indices() {
        let bytes = start..start + c.len_utf8();
        let last = folded.last().map(|(last, _)| *last);
        match c {
            '\u{AD}' | '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{FEFF}' => {}
            _ if c.is_whitespace() => {
                if !matches!(last, None | Some(' ' | LINE_END_HYPHEN)) {
                    folded.push((' ', bytes));
                }
            }
            '-' | '\u{2010}'..='\u{2014}' | '\u{2212}' => {
                let ends_line = text[bytes.end..].trim_start_matches([' ', '\r']).starts_with('\n');
                let breaks_word = ends_line && last.is_some_and(char::is_alphabetic);
                folded.push((if breaks_word { LINE_END_HYPHEN } else { '-' }, bytes));
            }
            '\'' | '"' | '\u{2018}'..='\u{201F}' | '«' | '»' => folded.push(('"', bytes)),
            '\u{FB00}'..='\u{FB06}' | '…' => {
                folded.extend(c.nfkd().map(|part| (part, bytes.clone())));
            }
            _ => folded.extend(c.nfd().map(|part| (part, bytes.clone()))),
        }
    }
    folded
}

/// How many characters at the start of `text` the quote matches.
fn match_length(text: &[Folded], quote: &[char]) -> Option<usize> {
    let (mut t, mut q) = (0, 0);
    while let Some(&wanted) = quote.get(q) {
        let found = text.get(t)?.0;
        if found == LINE_END_HYPHEN {
            t += 1;
            if matches!(wanted, '-' | LINE_END_HYPHEN) {
                q += 1 + usize::from(quote.get(q + 1) == Some(&' '));
            }
        } else if found == wanted || (found == '-' && wanted == LINE_END_HYPHEN) {
            (t, q) = (t + 1, q + 1);
        } else if wanted == LINE_END_HYPHEN {
            q += 1;
        } else {
            return None;
        }
    }
    Some(t)
}

/// Whether a match that starts or ends at `at` would split a word or a number.
fn splits_token(text: &[Folded], at: usize) -> bool {
    let get =
        |offset: isize| at.checked_add_signed(offset).and_then(|i| text.get(i)).map(|(c, _)| *c);
    let in_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && !text::is_unspaced(c));
    let in_number = |first: isize| {
        let digit = |offset| get(offset).is_some_and(|c| c.is_ascii_digit());
        digit(first) && matches!(get(first + 1), Some('.' | ',')) && digit(first + 2)
    };
    in_word(get(-1)) && in_word(get(0)) || in_number(-1) || in_number(-2)
}

/// The bytes of `source` that `quote` copies.
pub fn find(source: &str, quote: &str) -> Option<Range<usize>> {
    let text = fold(source);
    let quote: String = fold(quote).into_iter().map(|(c, _)| c).collect();
    let quote: Vec<char> = quote.trim_matches([' ', '"']).chars().collect();
    let first = *quote.first()?;
    (0..text.len()).filter(|&at| text[at].0 == first && !splits_token(&text, at)).find_map(|at| {
        let end = at + match_length(&text[at..], &quote)?;
        (!splits_token(&text, end)).then(|| text[at].1.start..text[end - 1].1.end)
    })
}

/// The part of a passage at `range`, which is relative to the passage's own text.
fn narrowed(passage: &Passage, range: Range<usize>) -> Passage {
    let offset = passage.excerpt.span.start;
    let span = Span {
        quote: passage.text()[range.clone()].to_owned(),
        start: offset + range.start,
        end: offset + range.end,
    };
    let before = &passage.text()[..range.start];
    let recent = text::sentences(before).into_iter().rev().take(LEAD_IN_SENTENCES).next_back();
    let earlier = passage
        .excerpt
        .lead_in
        .as_deref()
        .into_iter()
        .chain(recent.map(|first| &before[first.start..]));
    let lead_in = Some(text::one_line(&earlier.collect::<Vec<_>>().join(" ")))
        .filter(|lead_in| !lead_in.is_empty());
    Passage {
        source: passage.source.clone(),
        excerpt: Excerpt { span, lead_in, ..passage.excerpt.clone() },
    }
}

/// The evidence that a model's quote points to, in the source's own characters.
///
/// It is widened to whole sentences, or the whole row, so that no quote can clip off a "not".
/// A hostile source gives no evidence.
pub fn check(passage: &Passage, quote: &str) -> Option<Passage> {
    let too_short = quote.trim().len() < MIN_QUOTE_BYTES.min(passage.text().len());
    if too_short || passage.source.document.hostile.is_some() {
        return None;
    }
    let found = find(passage.text(), quote)?;
    if passage.excerpt.row.is_some() {
        return Some(passage.clone());
    }
    let sentences = text::sentences(passage.text());
    let touched = sentences.iter().filter(|s| s.start < found.end && found.start < s.end);
    let whole = touched.fold(found.clone(), |all, s| all.start.min(s.start)..all.end.max(s.end));
    Some(narrowed(passage, whole))
}

/// As [`check`], trying the passage that the model named and then the others: a model that
/// miscounts passages has still quoted one.
pub fn check_among<'a>(
    passages: &'a [Passage],
    named: usize,
    quote: &str,
) -> Option<(&'a Passage, Passage)> {
    let mut order = passages.get(named).into_iter().chain(passages);
    order.find_map(|passage| Some((passage, check(passage, quote)?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn forgives_typography() {
        for (source, quote) in [
            ("the “ﬁnal”  cost\nrose", "the \"final\" cost rose"),
            ("an inter-\nnational body", "an international body"),
            ("a well-\nknown body", "a well-known body"),
            ("a well-\nknown body", "a well- known body"),
            ("the cafe\u{301} didn’t open", "the café didn't open"),
            ("销售额增长了百分之五", "销售额增长了百分之五"),
        ] {
            assert_eq!(find(source, quote), Some(0..source.len()), "{quote}");
        }
    }

    #[test]
    fn forgives_nothing_else() {
        for (source, quote) in [
            ("it cost 15 million", "5 million"),
            ("it cost 1.5 million", "5 million"),
            ("it cost 1,500 pounds", "it cost 1"),
            ("the gate is unsafe at night", "safe at night"),
            ("it did not rise", "it did rise"),
            ("an area of 10² m", "an area of 102 m"),
            ("anything", ""),
        ] {
            assert_eq!(find(source, quote), None, "{quote}");
        }
    }

    #[test]
    fn a_clipped_quote_is_widened_to_its_sentence() {
        let text = "Intro here. It is false that the barrier cut flooding. More follows.";
        let quote = check(&passage("a.txt", None, text), "the barrier cut flooding").unwrap();
        assert_eq!(quote.text(), "It is false that the barrier cut flooding.");
        assert!(quote.excerpt.span.stands_in(text));
    }

    #[test]
    fn any_run_of_words_is_found_whatever_the_spacing() {
        let words = ["tide", "é", "48.5", "“gate”", "ﬂood", "水位", "not", "x-ray"];
        let mut dice = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let picked: Vec<&str> = (0..12).map(|_| words[dice.usize(..words.len())]).collect();
            let source = picked.join(["  ", "\n", "\u{A0}", " \t"][dice.usize(..4)]);
            let start = dice.usize(..11);
            let quote = picked[start..dice.usize(start + 1..12)].join(" ");
            let found = find(&source, &quote).unwrap_or_else(|| panic!("{quote:?} in {source:?}"));
            assert_eq!(text::words(&source[found]), text::words(&quote));
            assert_eq!(find(&source, &format!("{quote} absent")), None);
        }
    }
}
