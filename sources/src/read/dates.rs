//! Publication dates. Forms such as 01/02/2031 are ambiguous, and give no date.

use tercet_method::pattern;
use tercet_method::periods::MONTHS;

pattern!(NUMERIC = r"(?:^D:|\b)(?<year>\d{4})[-/]?(?<month>\d\d)[-/]?(?<day>\d\d)");
pattern!(DOTTED = r"\b(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})\b");
pattern!(SLASHED_DAY_FIRST = r"\b(?<day>1[3-9]|[23]\d)/(?<month>\d\d?)/(?<year>\d{4})\b");
pattern!(SLASHED_MONTH_FIRST = r"\b(?<month>\d\d?)/(?<day>1[3-9]|[23]\d)/(?<year>\d{4})\b");
pattern!(
    DAY_FIRST = r"\b(?<day>\d\d?)(?:st|nd|rd|th)? (?<month>[A-Za-z]{3,9})\.?,? (?<year>\d{4})\b"
);
pattern!(
    MONTH_FIRST = r"\b(?<month>[A-Za-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})\b"
);

/// The first date in `text`, as `YYYY-MM-DD`.
pub fn parse(text: &str) -> Option<String> {
    [&NUMERIC, &DAY_FIRST, &MONTH_FIRST, &DOTTED, &SLASHED_DAY_FIRST, &SLASHED_MONTH_FIRST]
        .into_iter()
        .find_map(|form| {
            let found = form.captures(text)?;
            let name = found["month"].to_lowercase();
            let named =
                || MONTHS.iter().position(|month| month.starts_with(&name)).map(|index| index + 1);
            let month = name.parse().ok().or_else(named)?;
            let (year, day): (u32, u32) = (found["year"].parse().ok()?, found["day"].parse().ok()?);
            let plausible = (1500..2200).contains(&year)
                && (1..=12).contains(&month)
                && (1..=31).contains(&day);
            plausible.then(|| format!("{year}-{month:02}-{day:02}"))
        })
}
