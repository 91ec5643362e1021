//! Reading a question without a model: its parts, its type, its budget and a plain plan.

use std::collections::{BTreeMap, BTreeSet};

use tercet_proto::{Allowance, Budget, Contract, Depth, Plan, Subquestion};

use crate::{names, pattern, periods, text};

pub const MAX_QUESTION_CHARS: usize = 4000;
pub const ONLY_ENGLISH: &str =
    "the local models read only English. Use a chat model, with --model openai:NAME";

pattern!(
    NEXT_PART = r"(?i)(?:[?;]\s+(?:and\s+)?|,\s+(?:and\s+)?|\s+and\s+)(how|what|why|when|where|who|which|did|does|do|is|are|was|were|has|have|can|will|should)\s"
);
pattern!(PRONOUN = r"\b(it|they|them|its|their)\b");
pattern!(
    LOOKUP = r"(?i)^(?:who|when|where|which|how (?:many|much|old|long|tall|far)|(?:in )?what (?:year|date))\b"
);
pattern!(
    ANALYSIS = r"(?i)\b(?:compar\w+|versus|vs|trade-?offs?|should|pros and cons|assess\w*|evaluat\w+|analy[sz]\w+|over time|trends?)\b"
);

pub fn budget(depth: Depth) -> Budget {
    let (subquestions, searches, fetches, verified_claims) = match depth {
        Depth::Quick => (1, 5, 3, 3),
        Depth::Standard => (3, 15, 10, 8),
        Depth::Thorough => (5, 30, 25, 15),
        Depth::Exhaustive => (7, 50, 40, 30),
    };
    Budget { subquestions, searches, fetches, verified_claims }
}

/// One subquestion's share of the budget, after the Planner's first search.
pub fn allowance(budget: Budget, position: usize, subquestions: usize) -> Allowance {
    let share = |total: usize| total / subquestions + usize::from(position < total % subquestions);
    Allowance { searches: share(budget.searches - 1), fetches: share(budget.fetches) }
}

/// The separate questions within a question.
pub fn parts(question: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut start = 0;
    for found in NEXT_PART.captures_iter(question) {
        let (Some(joint), Some(opener)) = (found.get(0), found.get(1)) else { continue };
        // After a bare comma these open a relative clause: "the gate, which failed".
        let relative = joint.as_str().starts_with(',')
            && !joint.as_str().contains(" and ")
            && ["who", "which", "where", "when"].contains(&opener.as_str());
        let asks = |part: &str| {
            let first = text::words(part).into_iter().next().unwrap_or_default();
            part.split_whitespace().count() > 2 && NEXT_PART.is_match(&format!(", {first} "))
        };
        let part = &question[start..joint.start()];
        if !relative && (asks(part) || joint.as_str().starts_with('?')) {
            parts.push(format!("{}?", text::capitalised(part.trim())));
            start = opener.start();
        }
    }
    parts.push(text::capitalised(question[start..].trim()));
    parts
}

pub fn classify(question: &str) -> Depth {
    match parts(question).len() {
        6.. => Depth::Exhaustive,
        3.. => Depth::Thorough,
        _ if ANALYSIS.is_match(question) => Depth::Thorough,
        1 if LOOKUP.is_match(question) => Depth::Quick,
        _ => Depth::Standard,
    }
}

/// The contract that follows from the question's wording alone.
pub fn plain_contract(question: &str, depth: Option<Depth>, date: &str) -> Contract {
    let depth = depth.unwrap_or_else(|| classify(question));
    Contract {
        question: question.to_owned(),
        depth,
        as_of: date.to_owned(),
        scope: None,
        success_criteria: parts(question),
        origins_needed: 2,
        budget: budget(depth),
    }
}

/// What "it" means in a later part: the noun phrase that the first part's verb is about.
fn subject(first_part: &str) -> Option<String> {
    pattern!(
        AFTER_AUXILIARY =
            r"(?i)^(?:\w+ ){0,2}?(?:(do|does|did|has|have|can|will)|is|are|was|were) (.+)"
    );
    let found = AFTER_AUXILIARY.captures(first_part.trim_end_matches('?'))?;
    let in_phrase = |(position, word): &(usize, &str)| *position == 0 || !text::is_stop_word(word);
    let mut phrase: Vec<&str> =
        found[2].split(' ').enumerate().take_while(in_phrase).map(|(_, word)| word).collect();
    // After "did" or "has", the phrase runs on into the main verb.
    phrase.truncate(phrase.len() - usize::from(found.get(1).is_some()));
    Some(phrase.join(" ")).filter(|phrase| !text::terms(phrase).is_empty())
}

/// A subquestion for each part of the question, with queries from its words and from `phrases`.
pub fn plain_plan(contract: &Contract, phrases: &[String]) -> Plan {
    let mut parts = parts(&contract.question);
    if parts.len() > contract.budget.subquestions {
        let rest = parts.split_off(contract.budget.subquestions - 1);
        parts.push(rest.join(" "));
    }
    let subject = subject(&parts[0]);
    let first_words = keywords(&parts[0]);
    let subquestions = parts.iter().enumerate().map(|(position, part)| {
        let text = match (&subject, PRONOUN.find(part)) {
            _ if position == 0 || !names::find(part).is_empty() => part.clone(),
            (Some(subject), Some(pronoun)) => {
                let ending = if matches!(pronoun.as_str(), "its" | "their") { "'s" } else { "" };
                format!("{}{subject}{ending}{}", &part[..pronoun.start()], &part[pronoun.end()..])
            }
            (Some(subject), None) => format!("{part} ({subject})"),
            (None, _) => format!("{part} ({first_words})"),
        };
        let own = keywords(&text);
        let matter = keywords(&periods::without(&text));
        let mut queries = vec![own, matter.clone()];
        queries.dedup();
        queries
            .extend(phrases.chunks(2).take(2).map(|pair| format!("{matter} {}", pair.join(" "))));
        Subquestion { text, heading: part.clone(), queries }
    });
    Plan { perspectives: Vec::new(), subquestions: subquestions.collect() }
}

/// The words of `text` that a search should use.
pub fn keywords(text: &str) -> String {
    let bare = text.split_whitespace().map(|word| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.strip_suffix("'s").or_else(|| word.strip_suffix("’s")).unwrap_or(word)
    });
    let mut seen = BTreeSet::new();
    let kept: Vec<&str> = bare
        .filter(|word| {
            !word.is_empty() && !text::is_stop_word(&word.to_lowercase()) && seen.insert(*word)
        })
        .collect();
    if kept.is_empty() { text.to_owned() } else { kept.join(" ") }
}

/// Pairs of words that recur in a first retrieval and bring a word that the question lacks.
pub fn key_phrases(question: &str, texts: &[&str]) -> Vec<String> {
    const PHRASES: usize = 8;
    let asked = text::terms(question);
    let mut holders: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for (index, found) in texts.iter().enumerate() {
        for clause in found.split(['.', ',', ';', ':', '|', '(', ')', '\n']) {
            let words = text::words(clause);
            let content = |word: &String| {
                word.len() > 2 && !text::is_stop_word(word) && !word.contains(char::is_numeric)
            };
            for pair in words.windows(2).filter(|pair| pair.iter().all(content)) {
                holders.entry(pair.join(" ")).or_default().insert(index);
            }
        }
    }
    let mut phrases: Vec<_> = holders
        .into_iter()
        .filter(|(phrase, holders)| holders.len() > 1 && !text::terms(phrase).is_subset(&asked))
        .collect();
    phrases.sort_by_key(|(_, holders)| std::cmp::Reverse(holders.len()));
    phrases.into_iter().take(PHRASES).map(|(phrase, _)| phrase).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum Unaskable {
    #[error("the question is empty. Say what you want to know, in quotation marks.")]
    Empty,
    #[error(
        "the question is over {MAX_QUESTION_CHARS} characters. Shorten it, and give background with --docs."
    )]
    TooLong,
    #[error("the question does not look English, and {ONLY_ENGLISH}.")]
    Foreign,
}

/// A user's question on one line, if it can be researched.
pub fn checked(raw: &str, only_english: bool) -> Result<String, Unaskable> {
    let question = crate::text::one_line(raw);
    if !question.contains(char::is_alphanumeric) {
        Err(Unaskable::Empty)
    } else if question.chars().count() > MAX_QUESTION_CHARS {
        Err(Unaskable::TooLong)
    } else if only_english && crate::text::is_foreign(&question) {
        Err(Unaskable::Foreign)
    } else {
        Ok(question)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_only_real_parts() {
        assert_eq!(
            parts("What did the Keld barrier cost, has it cut flooding, and who pays?"),
            ["What did the Keld barrier cost?", "Has it cut flooding?", "Who pays?"]
        );
        for whole in [
            "How did the gate, which failed, get mended?",
            "In 2031, what did salt and pepper cost?",
        ] {
            assert_eq!(parts(whole), [whole]);
        }
    }

    #[test]
    fn later_parts_get_their_subject() {
        let contract = plain_contract(
            "What did the Keld barrier cost, and has it cut flooding?",
            None,
            "2031-01-01",
        );
        let plan = plain_plan(&contract, &[]);
        assert_eq!(plan.subquestions[1].text, "Has the Keld barrier cut flooding?");
        assert_eq!(subject("What was Orrin's tax rate in 2030?").unwrap(), "Orrin's tax rate");
        assert_eq!(subject("How many cases of rust were found in Keld?"), None);
        assert_eq!(plan.subquestions[1].heading, "Has it cut flooding?");
    }

    #[test]
    fn allowances_add_up_to_the_budget() {
        for &depth in Depth::ALL {
            let budget = budget(depth);
            for count in 1..=budget.subquestions {
                let shares: Vec<_> =
                    (0..count).map(|position| allowance(budget, position, count)).collect();
                assert_eq!(shares.iter().map(|share| share.fetches).sum::<usize>(), budget.fetches);
                assert_eq!(
                    shares.iter().map(|share| share.searches).sum::<usize>() + 1,
                    budget.searches
                );
            }
        }
    }
}
