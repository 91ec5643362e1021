//! Numbers in text, compared by value: 1.2bn = 1,200 million = 1 200 000 000.

use crate::pattern;
use crate::periods::MONTHS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Unit {
    Plain,
    Percent,
    PercentagePoints,
    Currency(char),
}

#[derive(Debug, Clone)]
pub struct Figure {
    /// As the text has it.
    pub written: String,
    digits: f64,
    scale: f64,
    unit: Unit,
    is_date: bool,
    is_spelled: bool,
    /// Whether a percent sign elsewhere may apply to it: in a table row, or as in "10 to 20%".
    may_be_percent: bool,
}

const UP_TO_NINETEEN: &str = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";

pattern!(
    FIGURE = &format!(
        r"(?xi)
        (?:(?<currency>[$£€¥₹]|\b(?:USD|GBP|EUR|JPY))\ ?)?
        (?<digits> [0-9]{{1,3}}(?:,[0-9]{{3}})+(?:\.[0-9]+)? | [0-9]{{1,3}}(?:[\ \u{{A0}}\u{{202F}}][0-9]{{3}}){{2,}}
                 | [0-9]+(?:[.·][0-9]+)?
                 | (?<spelled> \b(?:(?:{UP_TO_NINETEEN})\ hundred(?:\ and)?\ )?
                     (?:(?:{TENS})(?:[\ -](?:{UP_TO_NINETEEN}))?|{UP_TO_NINETEEN})(?:\ hundred)?\b ) )
        (?<scale> [\ -]?(?:thousand|million|billion|trillion|bn|mn|tn)\b | [mkb]\b )?
        (?<unit> \)?[\ -]?(?:percentage[\ -]points?\b | per\ ?cent\b | %) )?"
    )
);
pattern!(OPENS_PERCENT_RANGE = r"^(?: ?(?:to|and|or|,|-|–) ?[0-9.]+)+ ?(?:%|per ?cent)");
pattern!(TABLE_SCALE = r"(?i)\b(?:in\s+|[$£€¥]\s?|\()(thousand|million|billion|bn|m)s?\b");

fn spelled_value(words: &str) -> f64 {
    let place =
        |list: &str, word: &str| list.split('|').position(|known| known.eq_ignore_ascii_case(word));
    let add = |total: usize, word: &str| match (place(UP_TO_NINETEEN, word), place(TENS, word)) {
        (Some(index), _) => total + index + 1,
        (_, Some(index)) => total + (index + 2) * 10,
        _ if word.eq_ignore_ascii_case("hundred") => total * 100,
        _ => total,
    };
    words.split([' ', '-']).fold(0, add) as f64
}

fn currency_sign(written: &str) -> Option<char> {
    match written.to_uppercase().as_str() {
        "USD" => Some('$'),
        "GBP" => Some('£'),
        "EUR" => Some('€'),
        "JPY" => Some('¥'),
        sign => sign.chars().next(),
    }
}

fn scale_of(word: &str) -> f64 {
    match word.trim_start_matches([' ', '-']).to_lowercase().as_str() {
        "thousand" | "k" => 1e3,
        "million" | "mn" | "m" => 1e6,
        "billion" | "bn" | "b" => 1e9,
        "trillion" | "tn" => 1e12,
        _ => 1.0,
    }
}

/// Every number in `text`. Digits that are part of a name (Q3, H5N1, COVID-19) are not numbers.
pub fn find(text: &str) -> Vec<Figure> {
    let figures = FIGURE.captures_iter(text).filter_map(|found| {
        let (whole, digits) = (found.get(0)?, found.name("digits")?);
        let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
        let currency = found.name("currency").and_then(|sign| currency_sign(sign.as_str()));
        let joined = before.strip_suffix('-').unwrap_or(before);
        let in_name = before.ends_with(|c: char| c.is_ascii_alphabetic())
            || joined.ends_with(|c: char| c.is_ascii_uppercase())
            || after.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_uppercase));
        if in_name && currency.is_none() {
            return None;
        }
        let spelled = found.name("spelled").map(|words| spelled_value(words.as_str()));
        let numeral =
            digits.as_str().replace('·', ".").replace([',', ' ', '\u{A0}', '\u{202F}'], "");
        let value = spelled.or_else(|| numeral.parse().ok())?;
        // A lone letter after a number is a scale only for money: 5m may be metres.
        let scale = found.name("scale").filter(|scale| scale.len() > 1 || currency.is_some());
        let unit = match (found.name("unit"), currency) {
            (Some(unit), _) if unit.as_str().to_lowercase().contains("point") => {
                Unit::PercentagePoints
            }
            (Some(_), _) => Unit::Percent,
            (None, Some(sign)) => Unit::Currency(sign),
            (None, None) => Unit::Plain,
        };
        let bare = whole.len() == digits.len();
        let is_year = digits.len() == 4 && (1800.0..2200.0).contains(&value);
        let neighbours = [before.split_whitespace().next_back(), after.split_whitespace().next()];
        let is_day = value <= 31.0 && neighbours.into_iter().flatten().any(is_month);
        Some(Figure {
            written: whole.as_str().to_owned(),
            digits: value,
            scale: scale.map_or(1.0, |scale| scale_of(scale.as_str())),
            unit,
            is_date: bare && spelled.is_none() && (is_year || is_day),
            is_spelled: bare && spelled.is_some(),
            may_be_percent: before.trim_end().ends_with(['|', '(']) && text.contains('|')
                || OPENS_PERCENT_RANGE.is_match(after),
        })
    });
    figures.collect()
}

fn is_month(word: &str) -> bool {
    let name = word.trim_end_matches(['.', ',']).to_lowercase();
    word.starts_with(char::is_uppercase)
        && name.len() > 2
        && MONTHS.iter().any(|month| month.starts_with(&name))
}

/// The numbers that measure something: no dates, and no small counts written as words.
pub fn quantities(text: &str) -> Vec<Figure> {
    find(text).into_iter().filter(|figure| !figure.is_date && !figure.is_spelled).collect()
}

impl Figure {
    pub fn value(&self) -> f64 {
        self.digits * self.scale
    }

    pub fn unit(&self) -> String {
        match self.unit {
            Unit::Plain => String::new(),
            Unit::Percent => "%".to_owned(),
            Unit::PercentagePoints => "percentage points".to_owned(),
            Unit::Currency(sign) => sign.to_string(),
        }
    }

    /// Whether both could be values of one measure.
    pub fn is_like(&self, other: &Figure) -> bool {
        self.unit == other.unit
    }

    pub fn stands_in(&self, quoted: &str) -> bool {
        find(quoted).iter().any(|other| self.is_stated_by(other, quoted))
    }

    /// Whether `quoted` states this figure. A table gives its scale and unit once, in `context`.
    fn is_stated_by(&self, quoted: &Figure, context: &str) -> bool {
        let same = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs().max(b.abs());
        let unscaled = same(quoted.scale, 1.0);
        let value_agrees = same(self.value(), quoted.value())
            || unscaled
                && TABLE_SCALE
                    .captures_iter(context)
                    .any(|scale| same(self.value(), quoted.digits * scale_of(&scale[1])));
        let unit_agrees = match (self.unit, quoted.unit) {
            (a, b) if a == b => true,
            (Unit::Currency(_), Unit::Plain) | (Unit::Plain, Unit::Currency(_) | Unit::Percent) => {
                true
            }
            (Unit::Percent, Unit::Plain) => {
                quoted.may_be_percent
                    && (context.contains('%') || context.to_lowercase().contains("cent"))
            }
            _ => false,
        };
        value_agrees && unit_agrees
    }
}

/// The first figure of `statement` that `quoted` does not state. A date, or a count in words, may also come from
/// `setting`: the text around the quote, and its source's title and date.
pub fn first_unquoted(statement: &str, quoted: &str, setting: &str) -> Option<Figure> {
    let (in_quote, in_setting) = (find(quoted), find(setting));
    // "One" is more often a pronoun than a count.
    find(statement).into_iter().filter(|figure| !figure.is_spelled || figure.digits > 1.0).find(
        |figure| {
            let nearby = in_setting.iter().filter(|_| figure.is_date || figure.is_spelled);
            !in_quote.iter().chain(nearby).any(|other| figure.is_stated_by(other, quoted))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_compared_by_value_and_unit() {
        for (statement, quote, stands) in [
            ("It cost $1.2bn.", "a cost of $1,200 million", true),
            ("It cost 1.2 billion.", "a cost of 1 200 000 000", true),
            ("It cost £48m.", "a cost of £48 million", true),
            ("It cost $1.2 million.", "a cost of $1.2 billion", false),
            ("It cost €48 million.", "a cost of £48 million", false),
            ("It rose 5%.", "it rose 5 percentage points", false),
            ("It rose 5 per cent.", "it rose 5%", true),
            ("It rose 5%.", "it rose 15%", false),
            ("There were 4 floods.", "there were four floods", true),
            ("It cost five million.", "it cost four million", false),
            ("Sales were $81,797 million.", "(in millions) | Sales | 81,797 |", true),
            ("Sales were $81,797 billion.", "(in millions) | Sales | 81,797 |", false),
            ("It has nine gates.", "it has 14 gates", false),
            ("It cost ninety million pounds.", "it cost £48 million", false),
            ("It cost GBP90 million.", "it cost £48 million", false),
            ("It cost GBP48 million.", "it cost £48 million", true),
            ("It cost £230 million.", "two hundred and thirty million pounds", true),
            ("It rose 25%.", "it rose twenty-five percent", true),
            ("It rose 5%.", "it rose twenty-five percent", false),
            ("It flooded 40% of homes.", "it flooded 12% of 40 homes", false),
            ("It rose at least 10%.", "it rose 10 to 20%", true),
            ("The Q3 10-Q covers COVID-19.", "no digits", true),
        ] {
            assert_eq!(first_unquoted(statement, quote, "").is_none(), stands, "{statement}");
        }
    }

    #[test]
    fn only_dates_may_come_from_the_setting() {
        assert!(
            first_unquoted("It opened on 14 March 2031.", "it opened", "14 March 2031").is_none()
        );
        assert!(first_unquoted("It has 14 gates.", "it has gates", "14 March 2031").is_some());
    }
}
