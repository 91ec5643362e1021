//! A source's own sentences as claims: which of them can be understood alone.

use std::ops::Range;

use tercet_proto::Passage;

use crate::{claims, pattern, periods, tables, text};

const WORDS: Range<usize> = 5..75;
const JOINED_WORDS: usize = 50;

pattern!(
    LEAD_IN = r"^(?:(?:[A-Z]{3,}(?:[ /,&]+[A-Z]{2,})*:? )(?<rest>[A-Z][a-z ].*)|(?:However|Moreover|Furthermore|Additionally|In addition|Also|Thus|Therefore|Meanwhile|Finally|Overall|Indeed|Notably|Importantly|Interestingly|Still|Yet|In conclusion|In summary|In contrast|Similarly|Likewise|Taken together|Here|For (?:example|instance)|As such|As yet|In fact|Firstly|Secondly|Nevertheless|Consequently|Hence|Collectively),? (?<clause>.*)|(?:But|And|[A-Z]{4,}[A-Za-z,. ]{0,40}(?:\(\w+\) )?(?:—|–|--)) (?<joined>.*))$"
);
pattern!(
    SECTION_LABEL = r"^(?:BACKGROUND|CONTEXT|INTRODUCTION|IMPORTANCE|RATIONALE|RESULTS?|MAIN RESULTS|FINDINGS|CONCLUSIONS?|INTERPRETATION|DISCUSSION|SUMMARY|SIGNIFICANCE|PRINCIPAL FINDINGS|METHODS AND (?:FINDINGS|RESULTS))\b"
);
pattern!(
    LEANS_BACK = r#"^["“]?(?:It|Its|They|Their|Them|He|She|His|Her|This|These|That|Those|Such|Both|Neither|Another|Then|So|Instead|As a result|(?:Today|Now) that|The (?:latter|former|change|move|rest|other)s?|The (?:[\w-]+ ){0,4}(?:increase|decrease|decline|growth)s? (?:was|were|reflects?|consisted|in the (?:first|second|third|fourth)))\b|\b(?:[Hh]e|[Ss]he) (?:said|says|added|told|wrote)\b|^(?:[\w']+ ){1,3}(?:this|these|those)\b|^\w+ (?:its|their|his|her)\b[^,]*, (?:it|they|he|she)\b"#
);
pattern!(
    NOT_A_FINDING = r"(?i)\b(?:following|table|figure|chart) (?:table|shows|presents|summari[sz]es|below|above)\b|\bas follows\b|\b(?:refer to|see) (?:note|table|figure|item|part)\b|\b(?:click|subscribe|sign up|newsletter|cookies)\b|^(?:objectives?|aims?|purpose|methods?|design|setting|participants|measured|main outcome)\b|^To (?:determine|assess|evaluate|examine|investigate|compare|test|study|estimate|identify)\b|\b(?:we|study|review|paper|article) (?:\w+ )?(?:aim(?:ed|s)?|sought|examine[ds]?|investigate[ds]?|evaluate[ds]?|assess(?:ed|es)?|discuss(?:es)?|reviews?|summari[sz]es?|tested|studied|explore[ds]?|hypothesi[sz]ed)\b|\b(?:aim|purpose|objective|goal) of (?:this|the|our)\b"
);
pattern!(
    SELF_REFERENCE = r"\b(?:[Ww]e|[Oo]ur|I|[Mm]y|[Tt]he Company|[Tt]h(?:is|ese) (?:study|report|population|group|patients|cohort|trial))\b"
);

/// A statement, and the bytes of its passage that say it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    pub text: String,
    pub range: Range<usize>,
    /// Whether it is two sentences, of which the second leans on the first.
    pub is_joined: bool,
}

/// A sentence without the connective or section label that ties it to its neighbours.
fn detached(sentence: &str) -> String {
    let line = claims::without_citation_marks(sentence);
    let Some(found) = LEAD_IN.captures(&line) else { return line };
    let labelled = found.name("rest").filter(|_| SECTION_LABEL.is_match(&line));
    match labelled.or(found.name("clause")).or(found.name("joined")) {
        Some(rest) if rest.as_str().chars().nth(1).is_some_and(char::is_uppercase) => {
            rest.as_str().to_owned()
        }
        Some(rest) => text::capitalised(rest.as_str()),
        None => line,
    }
}

fn is_whole_sentence(sentence: &str) -> bool {
    let count = |mark: char| sentence.matches(mark).count();
    let first_word = sentence.split(' ').next().unwrap_or_default();
    WORDS.contains(&sentence.split(' ').count())
        && first_word.contains(|c: char| c.is_uppercase() || c.is_ascii_digit())
        && sentence.trim_end_matches(['"', '”', '’', ')']).ends_with('.')
        && count('"') % 2 == 0
        && count('“') == count('”')
        && count('(') == count(')')
        && !text::has_link(sentence)
        && !NOT_A_FINDING.is_match(sentence)
}

/// Whether a line introduces statements that its author does not hold.
pub fn disowns_what_follows(line: &str) -> bool {
    pattern!(
        DISOWNS = r"(?i)\b(?:false|untrue|incorrect|wrong|not true|myths?|rumou?rs?|misconceptions?|debunked|unfounded|alleg\w+)\b[^.]*:(?: |$)"
    );
    DISOWNS.is_match(line)
}

/// Whether a passage stands in a list of myths or the like, where its words are not asserted.
pub fn is_disowned(passage: &Passage) -> bool {
    pattern!(
        DISOWNING_HEADING =
            r"(?i)\b(?:myths?|rumou?rs?|misconceptions?|false (?:claims|statements))\b"
    );
    let excerpt = &passage.excerpt;
    let heading =
        excerpt.heading.as_ref().filter(|heading| **heading != passage.source.document.title);
    excerpt.lead_in.as_deref().is_some_and(disowns_what_follows)
        || heading.is_some_and(|heading| DISOWNING_HEADING.is_match(heading))
}

/// What a passage says, in statements that can each be read alone. A sentence that leans on the
/// one before comes joined to it.
pub fn statements(passage: &Passage) -> Vec<Statement> {
    let source = passage.text();
    if is_disowned(passage) {
        return Vec::new();
    }
    if passage.excerpt.row.is_some() {
        return tables::row_statement(passage)
            .map(|text| Statement { text, range: 0..source.len(), is_joined: false })
            .into_iter()
            .collect();
    }
    let mut statements = Vec::new();
    let mut previous: Option<Statement> = None;
    for range in text::sentences(source) {
        let text = detached(&source[range.clone()]);
        let before = previous.take();
        if !is_whole_sentence(&text) {
            continue;
        }
        if !LEANS_BACK.is_match(&text) {
            previous = Some(Statement { text, range, is_joined: false });
            statements.extend(previous.clone());
        } else if let Some(before) = before {
            let text = format!(
                "{} {}",
                before.text,
                claims::without_citation_marks(&source[range.clone()])
            );
            if is_whole_sentence(&text) && text.split(' ').count() <= JOINED_WORDS {
                statements.push(Statement {
                    text,
                    range: before.range.start..range.end,
                    is_joined: true,
                });
            }
        }
    }
    statements
}

/// Where a passage says `statement` in those very words, which needs no judge.
pub fn verbatim(statement: &str, passage: &Passage) -> Option<String> {
    let found = statements(passage).into_iter().find(|own| own.text == statement)?;
    Some(passage.text()[found.range].to_owned())
}

/// Whether a reader must know who is speaking, or when, to understand a statement.
pub fn needs_speaker(statement: &str) -> bool {
    pattern!(SPEECH = r#""[^"]*"|“[^”]*”"#);
    pattern!(
        KNOWN_TO_THE_READER =
            r"^(?:The|A) (?:company|firm|study|report|researchers|authors|team|group|trial)\b"
    );
    SELF_REFERENCE.is_match(&SPEECH.replace_all(statement, ""))
        || KNOWN_TO_THE_READER.is_match(statement)
        || periods::is_relative(statement)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn items_in_a_list_of_falsehoods_are_not_statements() {
        let count = |opening: &str| {
            statements(&passage(
                "a",
                None,
                &format!("{opening}\n\nThe barrier cost £90 million to build."),
            ))
            .len()
        };
        assert_eq!(
            [
                count("All of these are false:"),
                count("# Common myths"),
                count("All of these are known:")
            ],
            [0, 0, 1]
        );
    }

    #[test]
    fn keeps_what_stands_alone_and_joins_what_leans_back() {
        let text = "This was a surprise to all of them. However, the barrier held through the storm. \
            It closed in under ten minutes. The following table shows each closure by date. \
            RESULTS Flooding fell by half in the town [3]. Was it worth the money spent?";
        let found: Vec<_> =
            statements(&passage("a", None, text)).into_iter().map(|s| s.text).collect();
        assert_eq!(
            found,
            [
                "The barrier held through the storm.",
                "The barrier held through the storm. It closed in under ten minutes.",
                "Flooding fell by half in the town.",
            ]
        );
    }
}
