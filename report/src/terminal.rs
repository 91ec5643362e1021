//! The answer as plain text for a terminal.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use tercet_method::text::one_line;
use tercet_proto::{Conclusion, Layout, SectionKind};

use crate::json::{Block, Report, Sentence};

fn plain(sentence: &Sentence) -> String {
    let speaker =
        sentence.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    one_line(&format!("{speaker}{}{}", sentence.text, sentence.suffix()))
}

/// A block in one line: its first sentence, or both sides of a dispute.
pub fn opening(block: &Block) -> String {
    let mut lines = block.sentences.iter().map(plain);
    match block.layout {
        Layout::Dispute => format!("Disputed. {}", lines.collect::<Vec<_>>().join(" ")),
        Layout::Paragraph | Layout::List => lines.next().unwrap_or_default(),
    }
}

/// Any warning, the answer, and the sources that it cites. Without a whole answer, also why.
pub fn answer_text(report: &Report) -> String {
    let is_shown = |kind| match kind {
        SectionKind::Warning | SectionKind::Answer => true,
        SectionKind::Limitations => report.conclusion != Conclusion::Answered,
        _ => false,
    };
    let mut text = String::new();
    let mut cited = BTreeSet::new();
    for block in report
        .sections
        .iter()
        .filter(|section| is_shown(section.kind))
        .flat_map(|section| &section.blocks)
    {
        let lines: Vec<String> = block.sentences.iter().map(plain).collect();
        let _ = match block.layout {
            Layout::Paragraph => writeln!(text, "{}\n", lines.join(" ")),
            Layout::List => writeln!(text, "- {}\n", lines.join("\n- ")),
            Layout::Dispute => {
                writeln!(text, "Disputed. The sources disagree:\n  - {}\n", lines.join("\n  - "))
            }
        };
        cited.extend(block.sentences.iter().flat_map(Sentence::numbers));
    }
    for (number, source) in
        report.references().into_iter().filter(|(number, _)| cited.contains(number))
    {
        let _ = writeln!(text, "[{number}] {}", one_line(&source.locator));
    }
    text.trim_end().to_owned()
}
