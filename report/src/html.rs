//! `report.html`: one file with no script, in which a citation opens its quote inside its source.
//! The audit finds sentences and quotes by the forms given here, so they are part of format 1.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use tercet_method::passages::PAGE_END;
use tercet_method::{tables, text};
use tercet_proto::{Layout, Stance};

use crate::json::{Block, Citation, Claim, Evidence, LEGEND, Report, Sentence, Source};

const STYLE: &str = include_str!("report.css");
/// How much of the source is shown on each side of a quote.
const CONTEXT_BYTES: usize = 500;

pub fn escape(raw: &str) -> String {
    raw.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The citations behind each number of a sentence, with the id of the panel that shows them.
pub fn panels(sentence: &Sentence) -> impl Iterator<Item = (usize, String, Vec<&Citation>)> {
    sentence.numbers().into_iter().map(|number| {
        let citations: Vec<&Citation> =
            sentence.citations.iter().filter(|citation| citation.number == number).collect();
        let id: Vec<String> = citations
            .iter()
            .map(|citation| format!("{}.{}", citation.claim, citation.evidence))
            .collect();
        (number, escape(&id.join("_")), citations)
    })
}

pub fn sentence(sentence: &Sentence) -> String {
    let mut html = sentence
        .speaker
        .as_ref()
        .map(|speaker| format!("<cite>{}</cite> ", escape(speaker)))
        .unwrap_or_default();
    html += &escape(&sentence.text);
    if sentence.citations.is_empty() {
        return html;
    }
    html += "<span class=\"marks\">";
    for (number, id, _) in panels(sentence) {
        let _ = write!(
            html,
            "<button popovertarget=\"{id}\" aria-label=\"Show the quote in source {number}\">{number}</button>"
        );
    }
    if let Some((confidence, mark)) = sentence.confidence.zip(sentence.mark()) {
        let _ = write!(
            html,
            "<span class=\"{confidence}\" title=\"{confidence} confidence\">{mark}</span>"
        );
    }
    if let Some(caveat) = &sentence.caveat {
        let _ = write!(html, "<small>{}</small>", escape(caveat));
    }
    html + "</span>"
}

fn block(block: &Block) -> String {
    let sentences: Vec<String> = block.sentences.iter().map(sentence).collect();
    let list = || format!("<ul>\n<li>{}</li>\n</ul>\n", sentences.join("</li>\n<li>"));
    match block.layout {
        Layout::Paragraph => format!("<p>{}</p>\n", sentences.join(" ")),
        Layout::List => list(),
        Layout::Dispute => format!(
            "<div class=\"dispute\"><p><b>Disputed.</b> The sources disagree:</p>\n{}</div>\n",
            list()
        ),
    }
}

fn table_row(line: &str, cell: &str) -> String {
    let cells: Vec<String> = tables::cells(line)
        .into_iter()
        .map(|text| format!("<{cell}>{}</{cell}>", escape(text)))
        .collect();
    cells.concat()
}

fn is_row(evidence: &Evidence) -> bool {
    evidence.quote.starts_with('|')
}

/// The quote itself, as it is highlighted.
pub fn marked(evidence: &Evidence) -> String {
    if is_row(evidence) {
        format!("<tr class=\"quoted\">{}</tr>", table_row(&evidence.quote, "td"))
    } else {
        format!("<mark>{}</mark>", escape(&evidence.quote))
    }
}

/// A row among its neighbours, under its table's caption and headings.
fn in_table(evidence: &Evidence, before: &str, after: &str) -> String {
    const NEIGHBOURS: usize = 4;
    let is_body = |line: &&str| line.starts_with('|') && !tables::is_rule(line);
    let row = |line: &str| format!("<tr>{}</tr>", table_row(line, "td"));
    let mut above: Vec<String> =
        before.lines().rev().take_while(is_body).take(NEIGHBOURS).map(row).collect();
    above.reverse();
    let below: Vec<String> =
        after.lines().skip(1).take_while(is_body).take(NEIGHBOURS).map(row).collect();
    let (rows, mut captions): (Vec<&str>, Vec<&str>) = evidence
        .context
        .iter()
        .map(|span| span.quote.as_str())
        .partition(|quote| quote.starts_with('|'));
    captions.dedup_by(|unit, caption| caption.contains(*unit));
    let heading =
        rows.first().map(|line| format!("<tr>{}</tr>", table_row(line, "th"))).unwrap_or_default();
    let (caption, above, below) = (escape(&captions.join(" ")), above.concat(), below.concat());
    format!(
        "<p>{caption}</p><div class=\"table\"><table>{heading}{above}{}{below}</table></div>",
        marked(evidence)
    )
}

fn in_source(evidence: &Evidence, snapshot: &str) -> String {
    let (before, after) = (
        snapshot.get(..evidence.start).unwrap_or_default(),
        snapshot.get(evidence.end..).unwrap_or_default(),
    );
    if is_row(evidence) {
        return in_table(evidence, before, after);
    }
    // Another page, or a table in its raw form, is no help in reading a sentence.
    let before = before
        .rsplit(PAGE_END)
        .next()
        .and_then(|page| page.rsplit("|\n").next())
        .unwrap_or_default()
        .trim_start();
    let after =
        after.split(PAGE_END).next().and_then(|page| page.split("\n|").next()).unwrap_or_default();
    let lead = match before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES)) {
        0 => before.to_owned(),
        start => format!(
            "…{}",
            before[start..].split_once(' ').map_or(&before[start..], |(_, rest)| rest)
        ),
    };
    let tidy = |context: &str| escape(&format!("\n{context}").replace("\n# ", "\n")[1..]);
    format!(
        "<p>{}{}{}</p>",
        tidy(&lead),
        marked(evidence),
        tidy(text::shorten(after, CONTEXT_BYTES).trim_end())
    )
}

fn standing(claim: &Claim, evidence: &Evidence) -> String {
    let stance = if evidence.stance == Stance::Supports { "Supports" } else { "Contradicts" };
    let origins = text::counted(claim.origins, "origin");
    let mut html = format!(
        "<div class=\"standing\"><h4>{stance} claim {}</h4><p>{}</p><p class=\"verdict\"><b>{}</b> · {} confidence · {origins}</p><dl>",
        escape(claim.id.as_str()),
        escape(&claim.text),
        text::capitalised(claim.verdict.name()),
        claim.confidence,
    );
    for path in &claim.paths {
        let _ = write!(
            html,
            "<dt>{}</dt><dd><b>{}.</b> {}</dd>",
            path.path,
            text::capitalised(&path.vote.name().replace('_', " ")),
            escape(&path.reason)
        );
    }
    html + "</dl></div>"
}

fn describe(source: &Source) -> String {
    let locator = escape(&source.locator);
    let place = if source.is_web() {
        format!("<a href=\"{locator}\" rel=\"noreferrer\">{locator}</a>")
    } else {
        locator
    };
    let credit =
        source.credit().map(|credit| format!("{} · ", escape(&credit))).unwrap_or_default();
    format!(
        "{credit}{place} · grade {} · <a href=\"{}\">stored copy</a>",
        source.grade,
        escape(&source.snapshot)
    )
}

fn panel(
    report: &Report,
    id: &str,
    citations: &[&Citation],
    snapshots: &BTreeMap<String, &str>,
) -> Option<String> {
    let cited: Vec<_> = citations.iter().filter_map(|citation| report.resolve(citation)).collect();
    let source = report.source(&cited.first()?.1.source_id)?;
    let mut html = format!(
        "<aside popover id=\"{id}\"><button class=\"close\" popovertarget=\"{id}\" popovertargetaction=\"hide\" aria-label=\"Close\">×</button><h3>{}</h3><p class=\"meta\">{}</p>",
        escape(&source.title),
        describe(source)
    );
    for (claim, evidence) in cited {
        let quote = in_source(evidence, snapshots.get(&source.snapshot)?);
        let _ = write!(
            html,
            "<blockquote>{quote}<footer>{}</footer></blockquote>{}",
            evidence.location(),
            standing(claim, evidence)
        );
    }
    Some(html + "</aside>\n")
}

/// `snapshots` are keyed by their path in the dossier.
pub fn report(report: &Report, snapshots: &BTreeMap<String, &str>) -> String {
    let question = escape(&report.question);
    let mut page = format!(
        "<!doctype html>\n<html>\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{question}</title>\n<style>\n{STYLE}</style>\n<main>\n<header><h1>{question}</h1><p class=\"meta\">{}</p></header>\n",
        escape(&report.byline())
    );
    for section in &report.sections {
        let blocks: String = section.blocks.iter().map(block).collect();
        let _ = write!(
            page,
            "<section class=\"{}\">\n<h2>{}</h2>\n{blocks}</section>\n",
            section.kind,
            escape(&section.title)
        );
    }
    let references = report.references();
    if !references.is_empty() {
        page += "<section class=\"references\">\n<h2>References</h2>\n<ol>\n";
        for (number, source) in references {
            let origin = report
                .origin_note(source)
                .map(|note| format!("<br><small>{}</small>", escape(&note)))
                .unwrap_or_default();
            let _ = writeln!(
                page,
                "<li value=\"{number}\">{}<br><span class=\"meta\">{}</span>{origin}</li>",
                escape(&source.title),
                describe(source)
            );
        }
        let _ = write!(
            page,
            "</ol>\n</section>\n<footer class=\"meta\">Click a number to see its quote in the source. {LEGEND}</footer>\n"
        );
    }
    page += "</main>\n";
    let all: BTreeMap<String, Vec<&Citation>> =
        report.sentences().flat_map(panels).map(|(_, id, citations)| (id, citations)).collect();
    page.extend(all.iter().filter_map(|(id, citations)| panel(report, id, citations, snapshots)));
    page + "</html>\n"
}
