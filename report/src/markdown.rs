//! The report in Markdown. The audit finds sentences and references by the forms given here, so
//! they are part of format 1.

use std::fmt::Write as _;

use tercet_method::{pattern, text};
use tercet_proto::Layout;

use crate::json::{Block, LEGEND, Report, Section, Sentence, Source};

/// Text that stays text wherever it is put.
pub fn escape(raw: &str) -> String {
    pattern!(MARKUP = r"[\\`*\[\]<|~]|\b_|_\b|&[#A-Za-z0-9]+;|^[#>+=-]");
    pattern!(LIST_NUMBER = r"^(\d+)([.)] )");
    let line = text::one_line(raw);
    LIST_NUMBER.replace(&MARKUP.replace_all(&line, r"\$0"), r"$1\$2").into_owned()
}

pub fn sentence(sentence: &Sentence) -> String {
    let speaker = sentence.speaker.as_ref().map(|speaker| format!("*{}:* ", escape(speaker)));
    format!("{}{}{}", speaker.unwrap_or_default(), escape(&sentence.text), sentence.suffix())
}

fn block(block: &Block) -> String {
    let sentences = block.sentences.iter().map(sentence);
    match block.layout {
        Layout::Paragraph => sentences.collect::<Vec<_>>().join(" ") + "\n",
        Layout::List => {
            sentences.flat_map(|line| ["- ".to_owned(), line, "\n".to_owned()]).collect()
        }
        Layout::Dispute => sentences
            .fold("> **Disputed.** The sources disagree:\n>\n".to_owned(), |all, line| {
                all + "> - " + &line + "\n"
            }),
    }
}

pub fn section(section: &Section) -> String {
    format!(
        "## {}\n\n{}",
        escape(&section.title),
        section.blocks.iter().map(block).collect::<Vec<_>>().join("\n")
    )
}

pub fn reference(number: usize, source: &Source) -> String {
    let credit = source.credit().map(|credit| format!("{}. ", escape(&credit))).unwrap_or_default();
    let is_plain_link = source.is_web()
        && !source
            .locator
            .contains(|c: char| c.is_whitespace() || c.is_control() || "<>".contains(c));
    let place =
        if is_plain_link { format!("<{}>", source.locator) } else { escape(&source.locator) };
    format!(
        "[{number}] {credit}*{}*. {place}. Grade {}.",
        escape(source.title.trim_end_matches('.')),
        source.grade
    )
}

pub fn report(report: &Report) -> String {
    let mut page = format!("# {}\n\n{}\n", escape(&report.question), escape(&report.byline()));
    for part in &report.sections {
        let _ = write!(page, "\n{}", section(part));
    }
    let references = report.references();
    if !references.is_empty() {
        page.push_str("\n## References\n\n");
        for (number, source) in references {
            let origin =
                report.origin_note(source).map(|note| format!(" **{note}**")).unwrap_or_default();
            let _ = writeln!(page, "- {}{origin}", reference(number, source));
        }
        let _ = writeln!(page, "\n---\n\n{LEGEND}");
    }
    page
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn markup_in_text_is_escaped_and_plain_text_is_not() {
        assert_eq!(escape("# <b>*x*</b> [1](u) &lt;"), r"\# \<b>\*x\*\</b> \[1\](u) \&lt;");
        assert_eq!(escape("2031. A year"), r"2031\. A year");
        assert_eq!(escape("R&D rose 5% (to $4.5m) in a_b"), "R&D rose 5% (to $4.5m) in a_b");
    }
}
