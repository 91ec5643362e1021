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
    PART_OF_YEAR = r"\b(?:[QH][1-4]|(?i:(?:first|second|third|fourth)[ -](?:quarter|half)|(?:three|six|nine|twelve)[ -]months)|January|February|March|April|May|June|July|August|September|October|November|December)\b"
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

/// Whether both texts name a period, and neither's is part of the other's.
pub fn differ(a: &str, b: &str) -> bool {
    let apart = |a: &BTreeSet<String>, b: &BTreeSet<String>| !a.is_subset(b) && !b.is_subset(a);
    apart(&years(a), &years(b)) || apart(&parts_of_year(a), &parts_of_year(b))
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
        ] {
            assert_eq!(differ(a, b), expected, "{a} / {b}");
        }
    }
}
