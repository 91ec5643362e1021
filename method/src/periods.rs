//! The period that a statement speaks of. Another quarter's sales contradict nothing.

use std::collections::BTreeSet;

use crate::pattern;

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pattern!(YEAR = r"\b(?:FY ?)?((?:1[89]|2[01])\d\d)\b");
pattern!(
    PART_OF_YEAR = r"\b(?:[QH][1-4]|(?i:(?:first|second|third|fourth)[ -](?:quarter|half)))\b"
);
pattern!(
    MONTH = r"\b(?:January|February|March|April|May|June|July|August|September|October|November|December)\b"
);
pattern!(LENGTH = r"(?i)\b(three|six|nine|twelve)[ -]months\b");
pattern!(
    RELATIVE = r"(?i)\b(?:a year (?:ago|earlier)|year[ -](?:over|on)[ -]year|sequentially|(?:this|last|next|previous|prior|past) (?:fiscal )?(?:year|quarter|month|week)|during the quarter|so far)\b"
);

pub fn is_calendar_word(lower_case: &str) -> bool {
    const DAYS: [&str; 7] =
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    MONTHS.contains(&lower_case)
        || DAYS.contains(&lower_case)
        || matches!(lower_case, "q1" | "q2" | "q3" | "q4")
}

pub fn years(text: &str) -> BTreeSet<String> {
    YEAR.captures_iter(text).map(|year| year[1].to_owned()).collect()
}

/// `text` without the words that name a period, which in a periodic report are on every page.
pub fn without(text: &str) -> String {
    pattern!(FISCAL = r"(?i)\bfiscal(?: year)?\b");
    [&YEAR, &PART_OF_YEAR, &FISCAL]
        .iter()
        .fold(text.to_owned(), |rest, period| period.replace_all(&rest, "").into_owned())
}

fn parts_of_year(text: &str) -> BTreeSet<String> {
    let canonical = |part: &str| {
        let part = part.to_lowercase().replace('-', " ");
        let ordinal =
            ["first", "second", "third", "fourth"].iter().position(|o| part.starts_with(o));
        match ordinal {
            Some(n) if part.ends_with("quarter") => format!("q{}", n + 1),
            Some(n) => format!("h{}", n + 1),
            None => part,
        }
    };
    PART_OF_YEAR.find_iter(text).map(|part| canonical(part.as_str())).collect()
}

/// Whether both texts name a period, and neither's is part of the other's. Only like is compared
/// with like, since a fiscal quarter may end in any month.
pub fn differ(a: &str, b: &str) -> bool {
    let months =
        |text: &str| MONTH.find_iter(text).map(|month| month.as_str().to_owned()).collect();
    let lengths =
        |text: &str| LENGTH.captures_iter(text).map(|length| length[1].to_lowercase()).collect();
    let kinds: [fn(&str) -> BTreeSet<String>; 4] = [years, parts_of_year, months, lengths];
    kinds.iter().map(|kind| (kind(a), kind(b))).any(|(a, b)| !a.is_subset(&b) && !b.is_subset(&a))
}

/// Whether both texts date something that happens only once, and date it differently. Then the
/// date is the matter in dispute, not the period that each is about.
pub fn are_rival_dates(a: &str, b: &str) -> bool {
    pattern!(
        DATED_EVENT = r"(?i)\b(opened|founded|established|incorporated|born|died|completed|finished|built|launched|began|signed|discovered|invented)\b[^.,;\d]{0,30}?\b(?:on|in) ((?:\d\d?(?:st|nd|rd|th)? )?(?:[a-z]{3,9} )?(?:\d\d?,? )?\d{4})\b"
    );
    let dated = |text: &str| {
        DATED_EVENT
            .captures(text)
            .map(|found| (found[1].to_lowercase(), crate::text::terms(&found[2])))
    };
    dated(a).zip(dated(b)).is_some_and(|((event, when), (other, then))| {
        event == other && crate::text::overlap(&when, &then) < 1.0
    })
}

/// Whether a statement's period can be known only from the date of its source.
pub fn is_relative(statement: &str) -> bool {
    // This dates the telling, not the fact told.
    pattern!(
        TOLD = r"(?i)\b(?:said|found|announced|reported|confirmed|revealed|concluded|wrote|published) (?:earlier |late )?(?:this|last) \w+"
    );
    RELATIVE.is_match(&TOLD.replace_all(statement, "")) && years(statement).is_empty()
}

/// Whether one statement is relative to its date, and the two were written at different times.
pub fn written_apart((a, date_a): (&str, Option<&str>), (b, date_b): (&str, Option<&str>)) -> bool {
    let gap = date_a
        .and_then(month_number)
        .zip(date_b.and_then(month_number))
        .map(|(a, b)| a.abs_diff(b));
    (is_relative(a) || is_relative(b)) && gap.is_some_and(|months| months > 1)
}

/// Months since the year 0, for a date written `YYYY-MM-DD`.
pub fn month_number(date: &str) -> Option<i32> {
    Some(date.get(..4)?.parse::<i32>().ok()? * 12 + date.get(5..7)?.parse::<i32>().ok()?)
}

/// Whether a question asks about one period, and a statement is about another.
pub fn is_outside(question: &str, statement: &str) -> bool {
    pattern!(OPEN_ENDED = r"(?i)\b(?:since|after|before|until|by|from|between|compar\w+)\b");
    years(question).len() == 1 && !OPEN_ENDED.is_match(question) && differ(question, statement)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_differ_only_when_both_are_stated() {
        for (a, b, expected) in [
            ("sales in Q3 2031", "sales in the third quarter of 2031", false),
            ("sales in Q3 2031", "sales in the second quarter of 2031", true),
            ("sales in 2030", "sales in 2031", true),
            ("sales in 2031 against 2030", "sales in 2030 against 2029", true),
            ("sales in March 2031", "sales were high", false),
            ("sales in Q3 2031", "sales in the three months to July 2031", false),
        ] {
            assert_eq!(differ(a, b), expected, "{a} / {b}");
        }
    }

    #[test]
    fn a_year_ago_depends_on_when_it_was_written() {
        let said = |date| ("Sales rose 5% from a year ago.", Some(date));
        assert!(written_apart(said("2031-02-01"), said("2031-05-01")));
        assert!(!written_apart(said("2031-02-27"), said("2031-03-02")));
    }

    #[test]
    fn one_event_cannot_have_two_dates() {
        assert!(are_rival_dates("It opened on 14 March 2030.", "It was opened on June 2, 2031."));
        assert!(!are_rival_dates("It opened on 14 March 2030.", "It opened in 2030."));
        assert!(!are_rival_dates(
            "The board met on 14 March 2030.",
            "The board met on 2 June 2030."
        ));
        assert!(!is_relative("It cost £61 million, auditors found last month."));
    }

    #[test]
    fn only_a_question_about_one_period_excludes_others() {
        assert!(is_outside("What were sales in 2031?", "Sales fell in 2030."));
        assert!(!is_outside("How have sales moved since 2029?", "Sales fell in 2030."));
    }
}
