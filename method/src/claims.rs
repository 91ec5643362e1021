//! What code can tell about a claim: its type, whether its quotes could bear it out, and whether
//! it repeats another.

use tercet_proto::{Assertion, ClaimType, Passage};

use crate::text::{self, Terms};
use crate::{figures, names, pattern, periods, tables};

/// A faithful paraphrase keeps at least this share of its words from the text that it rests on.
const MIN_GROUNDED_SHARE: f64 = 0.4;
const LONGEST_CLAIM_BYTES: usize = 1600;

pattern!(
    CAUSE_OR_DUTY = r"(?i)\b(?:because|caus(?:e|es|ed|ing)|due (?:primarily |mainly |largely )?to|led to|leads? to|result(?:s|ed)? (?:in|from)|driven by|must|shall|prohibit\w*|required by)\b"
);
pattern!(NEGATION = r"(?i)\b(?:not|no|never|without|neither|cannot)\b|n['’]t\b");
pattern!(
    CITATION_MARK = r"(?<interval>(?:CI|IQR|[Ii]nterval|[Rr]ange|=)[ :]*)?\[\^?(?:[A-Z]?\d{1,3}(?:[,;–-] ?[A-Z]?\d{1,3})*)\]|\((?:K\d+[,; ]*)+\)|【[^】]*】"
);

pub fn classify(statement: &str) -> ClaimType {
    if figures::quantities(statement).is_empty() && !CAUSE_OR_DUTY.is_match(statement) {
        ClaimType::Supporting
    } else {
        ClaimType::Critical
    }
}

/// `text` on one line without marks such as `[3]`, which only code may put into a report.
pub fn without_citation_marks(text: &str) -> String {
    pattern!(STRAY_SPACE = r" +([.,;:])( |$)");
    let unless_an_interval = |mark: &regex::Captures| {
        mark.name("interval").map_or(String::new(), |_| mark[0].to_owned())
    };
    let bare = text::one_line(&CITATION_MARK.replace_all(text, unless_an_interval));
    STRAY_SPACE.replace_all(&bare, "$1$2").into_owned()
}

/// The text that a statement is allowed to draw on.
#[derive(Debug, Default)]
pub struct Grounds {
    quoted: String,
    /// May supply dates and names, but no quantity.
    setting: String,
    vocabulary: Terms,
    quotes: usize,
}

impl Grounds {
    /// One quote, in the passage where it was found.
    pub fn of(quote: &Passage, setting: &Passage) -> Self {
        let mut grounds = Self::default();
        grounds.add_quote(quote);
        grounds.add_setting(setting.text());
        grounds
    }

    pub fn add_quote(&mut self, quote: &Passage) {
        self.quoted += &tables::with_context(quote);
        self.quoted.push('\n');
        self.vocabulary.extend(names::vocabulary(quote));
        // A sentence may count what it cites, as in "all three quarters".
        self.quotes += 1;
        self.add_setting(&self.quotes.to_string());
        let document = &quote.source.document;
        for text in [&document.title]
            .into_iter()
            .chain(&document.date)
            .chain(&quote.excerpt.heading)
            .chain(&quote.excerpt.lead_in)
        {
            self.add_setting(text);
        }
    }

    pub fn add_setting(&mut self, text: &str) {
        self.setting += text;
        self.setting.push('\n');
        self.vocabulary.extend(text::stems(text));
    }

    /// Checks that a statement brings no link, figure or name of its own.
    fn check_facts(&self, statement: &str) -> Result<(), String> {
        if statement.trim().is_empty() || statement.len() > LONGEST_CLAIM_BYTES {
            return Err("it is empty or far too long".to_owned());
        }
        if text::has_link(statement) {
            return Err("it holds a link".to_owned());
        }
        if let Some(figure) = figures::first_unquoted(statement, &self.quoted, &self.setting) {
            return Err(format!("the figure {} is not in its quotes", figure.written));
        }
        let is_new = |name: &String| text::terms(name).is_disjoint(&self.vocabulary);
        let known = format!("{}{}", self.quoted, self.setting);
        let invented = names::in_question(statement).into_iter().find(is_new);
        let acronym = || {
            names::acronyms(statement)
                .find(|name| is_new(name) && !names::is_spelled_out(name, &known))
        };
        match invented
            .or_else(acronym)
            .or_else(|| names::swapped_subject(statement, &self.quoted).filter(is_new))
        {
            Some(name) if !self.is_translation(statement) => {
                Err(format!("its sources do not name {name}"))
            }
            _ => Ok(()),
        }
    }

    /// Checks that a statement brings no fact of its own, and is largely in its grounds' words.
    pub fn check(&self, statement: &str) -> Result<(), String> {
        self.check_wording(statement, MIN_GROUNDED_SHARE)
    }

    /// As [`Self::check`], with room for the words that reasoning needs.
    pub fn check_inference(&self, statement: &str) -> Result<(), String> {
        self.check_wording(statement, MIN_GROUNDED_SHARE / 2.0)
    }

    fn check_wording(&self, statement: &str, least_share: f64) -> Result<(), String> {
        self.check_facts(statement)?;
        let share = text::coverage(&text::terms(statement), &self.vocabulary);
        if share < least_share && !self.is_translation(statement) {
            return Err("it says too much that its quotes do not".to_owned());
        }
        Ok(())
    }

    /// Words cannot be compared across languages; figures and links still can.
    fn is_translation(&self, statement: &str) -> bool {
        text::is_foreign(statement) != text::is_foreign(&self.quoted)
    }
}

/// Whether two statements say the same thing: nearly the same words, and the same figures, period
/// and polarity.
pub fn is_repeat(a: &str, b: &str) -> bool {
    let (terms_a, terms_b) = (text::terms(a), text::terms(b));
    // One may add a word or two, but a swapped word could be "rose" for "fell".
    text::overlap(&terms_a, &terms_b) >= 1.0
        && text::coverage(&terms_a, &terms_b).min(text::coverage(&terms_b, &terms_a)) >= 0.85
        && figures::first_unquoted(a, b, "").or(figures::first_unquoted(b, a, "")).is_none()
        && !periods::differ(a, b)
        && NEGATION.is_match(a) == NEGATION.is_match(b)
}

/// Whether a reader who has seen `known` would learn little from `next`.
pub fn adds_little(next: &str, known: &str) -> bool {
    text::coverage(&text::terms(next), &text::terms(known)) >= 0.7
        && figures::first_unquoted(next, known, "").is_none()
        && !periods::differ(next, known)
        && NEGATION.is_match(next) == NEGATION.is_match(known)
}

/// Whether a claim and a quote speak of different times only by being written at them.
pub fn written_apart(claim: &Assertion, quote: &Passage) -> bool {
    let claimed = claim.source.as_ref().and_then(|source| source.document.date.as_deref());
    periods::written_apart(
        (&claim.text, claimed),
        (quote.text(), quote.source.document.date.as_deref()),
    )
}

/// How closely `other` bears on a claim, from 0 to 1, by their shared words.
pub fn relatedness(claim: &Assertion, other: &str) -> f64 {
    let wording = |text: &str| -> Terms {
        text::terms(text)
            .into_iter()
            .filter(|term| !term.starts_with(|c: char| c.is_ascii_digit()))
            .collect()
    };
    text::overlap(&wording(&claim.text), &wording(other))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::passage;

    #[test]
    fn a_statement_may_not_outgrow_its_quote() {
        let mut grounds = Grounds::default();
        grounds.add_quote(&passage("a", None, "The Keld barrier cost £48 million to build."));
        assert_eq!(grounds.check("Building the Keld barrier cost £48m."), Ok(()));
        for (statement, why) in [
            ("The Keld barrier cost £84 million.", "figure"),
            ("The barrier cost £48 million, see https://x.example/a.", "link"),
            ("The barrier cost Brightwater £48 million.", "Brightwater"),
            ("The Keld barrier cost IBM £48 million.", "IBM"),
            ("Dolphins now refuse to swim near the barrier.", "too much"),
        ] {
            assert!(grounds.check(statement).unwrap_err().contains(why), "{statement}");
        }
    }

    #[test]
    fn a_swapped_subject_is_caught_and_an_abbreviation_is_not() {
        let mut grounds = Grounds::default();
        grounds.add_quote(&passage(
            "a",
            None,
            "Orrin built the barrier for the Keld Harbour Authority.",
        ));
        assert!(grounds.check("Siemens built the barrier.").unwrap_err().contains("Siemens"));
        assert_eq!(grounds.check("Building the barrier for the KHA fell to Orrin."), Ok(()));
    }

    #[test]
    fn repeats_agree_in_figures_and_polarity() {
        let base = "The barrier cut flood damage by 90% in the town.";
        assert!(is_repeat(base, "In the town, the barrier cut flood damage by 90 per cent."));
        assert!(!is_repeat(base, "The barrier cut flood damage by 60% in the town."));
        let long = "Over the whole of its first decade the new tidal barrier cut flood damage to homes, shops, roads and farms in the town.";
        assert!(!is_repeat(long, &long.replace("cut", "raised")));
        assert!(!is_repeat(base, "The barrier did not cut flood damage by 90% in the town."));
    }

    #[test]
    fn citation_marks_are_removed() {
        assert_eq!(without_citation_marks("It rose [1, 2] fast (K3) [K4]."), "It rose fast.");
        let kept = "It rose 4% (95% CI [2, 6]) under Orrin v Keld [2019].";
        assert_eq!(without_citation_marks(kept), kept);
    }
}
