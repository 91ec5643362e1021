//! What a question asks, as far as its words show. A ranker alone would take one company's sales
//! for another's, one year's for the next, and one disease for the one beside it.

use tercet_proto::{Passage, RowContext};

use crate::standalone::{self, Statement};
use crate::text::{self, Terms};
use crate::{names, pattern, periods};

pattern!(JOINS_NAMES = r"(?i)\b(?:and|or|versus|vs|than|compar\w+)\b");
pattern!(
    WANTS_SPAN = r"(?i)^(?:\w+ )?(?:who|whom|when|where|which|why|what|how (?:many|much|long|old|far|often|did))\b"
);
pattern!(WANTS_FIGURE = r"(?i)^(?:what (?:is|are|was|were)|how (?:many|much))\b");
// What a study adjusted for is not what it found.
pattern!(
    INCIDENTAL =
        r"(?i)\b(?:controll(?:ing|ed)|adjust(?:ed|ing|ment)) for\b.*?(?:\.$|;|, (?:the|we)\b)"
);
// Words that shape a question or relate its concepts, and that an answer has no need to repeat.
pattern!(
    FRAMING = r"(?i)\b(?:affect\w*|effect\w*|impact\w*|influenc\w+|roles?|plays?|known|evidence|status|happen\w*|chang\w+|over time|trends?|drove|driv\w+|caus\w+|leads?|factors?|reasons?|main|major|key|sa(?:y|ys|id)|report\w*|according|latest|recent|reduc\w+|lower\w*|increas\w+|decreas\w+|rais\w+|improv\w+|prevent\w*|protect\w*|against|growth|risks?|associat\w+|link\w*|relat\w+|compar\w+|differ\w*|help\w*|use[ds]?|work\w*|long|often|far)\b"
);
// The planner adds the subject in brackets to a part that lacks one.
pattern!(ASIDE = r"(\?)\s*\([^()]*\)$");

/// A phrase of the question besides its names.
struct Concept {
    words: Terms,
    /// The word that tells it apart best.
    key: String,
}

pub struct Asked<'a> {
    question: &'a str,
    /// The names of which a statement must concern one.
    subjects: Vec<String>,
    names: Vec<String>,
    /// Whether it names something that no passage has heard of.
    is_about_a_stranger: bool,
    concepts: Vec<Concept>,
}

impl<'a> Asked<'a> {
    /// `passages` are those retrieved for the question.
    pub fn new(question: &'a str, passages: &[Passage]) -> Self {
        let names = names::in_question(question);
        let any_name_will_do = names.len() > 1 && JOINS_NAMES.is_match(question);
        let vocabularies: Vec<Terms> = passages.iter().map(names::vocabulary).collect();
        let is_known =
            |name: &String| vocabularies.iter().any(|known| names::is_among(name, known));

        let named = text::terms(&names.join(" "));
        let words = text::words(
            &FRAMING.replace_all(&periods::without(&ASIDE.replace(question, "")), "of"),
        );
        let stems: Vec<Option<String>> = words
            .iter()
            .map(|word| text::stems(word).pop().filter(|stem| !named.contains(stem)))
            .collect();
        // The rarest word that the passages know; a word that none knows may be a mere synonym.
        let holders = |stem: &&String| {
            vocabularies.iter().filter(|known| known.contains(*stem)).count().wrapping_sub(1)
        };
        let concepts = stems.split(Option::is_none).filter_map(|phrase| {
            let words: Terms = phrase.iter().flatten().cloned().collect();
            Some(Concept { key: words.iter().min_by_key(holders)?.clone(), words })
        });
        Self {
            question,
            subjects: names
                .iter()
                .take(if any_name_will_do { usize::MAX } else { 1 })
                .cloned()
                .collect(),
            is_about_a_stranger: !any_name_will_do && !names.iter().all(is_known),
            concepts: concepts.collect(),
            names,
        }
    }

    /// The question without any aside, if a few words could answer it. They could not answer a
    /// question of yes or no, or of how things work.
    pub fn as_short_question(&self) -> Option<String> {
        WANTS_SPAN.is_match(self.question).then(|| ASIDE.replace(self.question, "$1").into_owned())
    }

    /// Whether a table row could be the answer.
    pub fn may_want_a_figure(&self) -> bool {
        WANTS_FIGURE.is_match(self.question)
    }

    /// The statements of a passage that are on the subject and in the period.
    pub fn statements(&self, passage: &Passage) -> Vec<Statement> {
        if self.is_about_a_stranger {
            return Vec::new();
        }
        let backdrop = names::backdrop(passage);
        let mut statements = standalone::statements(passage);
        statements.retain(|statement| {
            let known = &backdrop | &text::terms(&statement.text);
            let on_subject = self.subjects.is_empty()
                || self.subjects.iter().any(|name| names::is_among(name, &known));
            on_subject
                && !periods::is_outside(self.question, &statement.text)
                && !text::is_foreign(&statement.text)
        });
        statements
    }

    /// `said` after the names that its source supplies and its own words leave out.
    pub fn situated(&self, said: &str, passage: &Passage) -> String {
        let (own, backdrop) = (text::terms(said), names::backdrop(passage));
        let implied = self
            .names
            .iter()
            .filter(|name| names::is_among(name, &backdrop) && !names::is_among(name, &own));
        implied.map(|name| format!("{name}: ")).chain([said.to_owned()]).collect()
    }

    /// The share of the question's concepts that `said` leaves out.
    pub fn share_missing(&self, said: &str, passage: &Passage) -> f64 {
        let context =
            passage.excerpt.row.iter().flat_map(RowContext::spans).map(|span| span.quote.as_str());
        let said = INCIDENTAL.replace_all(said, "");
        let known: Terms = context.chain([&*said]).flat_map(text::stems).collect();
        let is_missing = |concept: &&Concept| {
            !known.contains(&concept.key) && text::coverage(&concept.words, &known) <= 0.5
        };
        // "A year ago" cannot be known to mean the year that is asked for.
        let lacks_year = !periods::years(self.question).is_empty() && periods::is_relative(&said);
        let missing = self.concepts.iter().filter(is_missing).count() + usize::from(lacks_year);
        missing as f64 / (self.concepts.len() + usize::from(lacks_year)).max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn a_neighbouring_topic_misses_a_concept() {
        let texts = [
            "Salt marshes cut the risk of erosion by half.",
            "Salt marshes cut the risk of flooding by half.",
        ];
        let passages = texts.map(|text| passage("a", None, text));
        let asked = Asked::new("Do salt marshes lower the risk of flooding?", &passages);
        let [near, on] =
            [0, 1].map(|position| asked.share_missing(texts[position], &passages[position]));
        assert!(near > 0.0 && on < f64::EPSILON, "{near} {on}");
        assert_eq!(asked.as_short_question(), None);
    }

    #[test]
    fn another_company_or_year_gives_no_statement() {
        let passages = [passage("a", None, "Sales at Orrin Marine rose by 5% in 2030.")];
        let count = |question| Asked::new(question, &passages).statements(&passages[0]).len();
        assert_eq!(count("How did Orrin Marine's sales move in 2030?"), 1);
        assert_eq!(count("How did Orrin Marine's sales move in 2031?"), 0);
        assert_eq!(count("How did Skarrow's sales move in 2030?"), 0);
    }
}
