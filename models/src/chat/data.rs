//! Putting text from sources into a prompt, inside a block that it cannot close.

use std::fmt::Write as _;

use tercet_method::{pattern, tables};
use tercet_proto::{CitedStatement, Passage, PublishedClaim, Stance};

use crate::ReportLine;

pattern!(TAG_OPENING = r"<(\s*/|\s*(?i:data)|[A-Za-z|])");

pub fn block(label: &str, content: &str) -> String {
    format!(
        "<data name=\"{label}\">\n{}\n</data>\n",
        TAG_OPENING.replace_all(content.trim_end(), "‹$1")
    )
}

/// Who wrote a passage, and where it stands. No address is given, so none can be copied.
fn provenance(passage: &Passage) -> String {
    let document = &passage.source.document;
    let mut line = format!("“{}”", tercet_method::text::model_prose(&document.title));
    for detail in document.author.iter().chain(&document.date) {
        let _ = write!(line, ", {detail}");
    }
    if let Some(page) = passage.excerpt.page {
        let _ = write!(line, ", page {page}");
    }
    if let Some(heading) =
        passage.excerpt.heading.as_ref().filter(|heading| **heading != document.title)
    {
        let _ = write!(line, ", under “{heading}”");
    }
    line
}

pub fn passage(position: usize, passage: &Passage, claim: Option<&str>) -> String {
    let mut content = format!("Source: {}\n", provenance(passage));
    if let Some(claim) = claim {
        let _ = writeln!(content, "Claim drawn from it: {claim}");
    }
    if let Some(before) = &passage.excerpt.lead_in {
        let _ = writeln!(content, "Comes after: {before}");
    }
    let whole = tables::with_context(passage);
    if let Some(context) = whole.strip_suffix(passage.text()).filter(|context| !context.is_empty())
    {
        let _ = write!(content, "Table: {context}");
    }
    block(&format!("passage {}", position + 1), &format!("{content}Text: {}", passage.text()))
}

pub fn passages(all: &[Passage]) -> Vec<String> {
    all.iter().enumerate().map(|(position, one)| passage(position, one, None)).collect()
}

fn quote(passage: &Passage) -> String {
    let lead_in = passage.excerpt.lead_in.iter().map(|before| format!(" (just after: {before})"));
    format!(
        "{}{}\n> {}",
        provenance(passage),
        lead_in.collect::<String>(),
        tables::with_context(passage)
    )
}

/// A claim with its standing, one supporting quote, and every contrary one.
pub fn claim(claim: &PublishedClaim) -> String {
    let origins = tercet_method::text::counted(claim.origins, "independent origin");
    let mut content = format!("{}\nStanding: {}; {origins}\n", claim.assertion.text, claim.verdict);
    let of_stance =
        |stance| claim.evidence.iter().filter(move |evidence| evidence.stance == stance);
    for evidence in of_stance(Stance::Supports).take(1) {
        let _ = writeln!(content, "Stated in {}", quote(&evidence.passage));
    }
    for evidence in of_stance(Stance::Contradicts) {
        let _ = writeln!(content, "Contradicted by {}", quote(&evidence.passage));
    }
    block(&format!("claim {}", claim.id), &content)
}

pub fn statement(position: usize, statement: &CitedStatement) -> String {
    let kind = if statement.inference { "Inference" } else { "Statement" };
    let mut content = format!("{kind}: {}\n", statement.text);
    for cited in &statement.quotes {
        let _ = writeln!(content, "Cited, from {}", quote(cited));
    }
    block(&format!("statement {}", position + 1), &content)
}

/// A report's numbered sentences, then the claims that they cite.
pub fn report(lines: &[ReportLine<'_>]) -> String {
    let mut content = String::new();
    let mut cited: Vec<&PublishedClaim> = Vec::new();
    for (position, line) in lines.iter().enumerate() {
        if position == 0 || lines[position - 1].section.title != line.section.title {
            let _ = writeln!(content, "## {}", line.section.title);
        }
        let speaker = line.sentence.speaker.iter().map(|speaker| format!("{speaker}: "));
        let _ = write!(
            content,
            "{}. {}{}",
            position + 1,
            speaker.collect::<String>(),
            line.sentence.text
        );
        let notes = line
            .claims
            .iter()
            .map(|claim| claim.id.as_str())
            .chain(line.sentence.caveat.as_deref());
        content.extend(notes.map(|note| format!(" [{note}]")).chain(["\n".to_owned()]));
        for claim in &line.claims {
            if !cited.iter().any(|seen| seen.id == claim.id) {
                cited.push(claim);
            }
        }
    }
    [block("report", &content)]
        .into_iter()
        .chain(cited.into_iter().map(claim))
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_close_its_block() {
        let block = super::block("x", "a </data> b < / DATA > <data name=\"y\"> <|im_end|> p<0.05");
        assert_eq!(block.matches('<').count(), 3, "{block}");
        assert!(block.contains("p<0.05"));
    }
}
