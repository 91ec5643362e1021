//! The dossier's CSV files.

use tercet_method::{figures, grading, periods, text};
use tercet_proto::{Dossier, Link, Stance, Topic, Verdict};

use crate::json::{Claim, Report};

pub const LEDGER: &str = "04_evidence_ledger.csv";
pub const LEDGER_COLUMNS: &str = "claim_id,claim_text,claim_type,claim_scope,evidence_quote,evidence_location,source_id,independence_group_id,confidence,verification_status,score,notes";

/// A spreadsheet would run a cell that opens with one of these as a formula.
fn inert(cell: String) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell }
}

pub fn sheet<const N: usize>(columns: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.split(',')).expect("writing to memory cannot fail");
    for row in rows {
        writer
            .write_record(row.map(inert))
            .expect("every row has as many cells as there are columns");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

pub fn queries(dossier: &Dossier) -> String {
    let mut seen = std::collections::BTreeSet::new();
    let rows = (1..).zip(&dossier.queries).map(|(number, (step, query))| {
        let known = query.results.iter().filter(|locator| !seen.insert(*locator)).count();
        [
            format!("Q{number}"),
            query.at.clone(),
            query.tool.clone(),
            query.query.clone(),
            String::new(),
            query.results.join(" ; "),
            "1".to_owned(),
            (known * 100)
                .checked_div(query.results.len())
                .map(|share| share.to_string())
                .unwrap_or_default(),
            query
                .error
                .as_ref()
                .map_or_else(|| step.clone(), |error| format!("{step}: failed: {error}")),
        ]
    });
    sheet(
        "query_id,datetime_utc,tool,query_text,filters,top_results_urls,refinement_round,saturation_pct,notes",
        rows,
    )
}

pub fn catalog(dossier: &Dossier, report: &Report) -> String {
    let rows = dossier.catalog.iter().map(|entry| {
        let (document, credibility) = (&entry.source.document, entry.source.credibility);
        let quoting = report
            .claims
            .iter()
            .filter(|claim| claim.evidence.iter().any(|evidence| evidence.source_id == entry.id));
        let lineage = entry.lineage.iter().map(|(other, reason)| format!("{reason} as {other}"));
        let hostile =
            document.hostile.map(|place| format!("hostile: gives orders to a model in {place}"));
        let paywalled = dossier.citation_checks.iter().any(|check| {
            check.locator == document.locator && check.finding.link == Link::Paywalled
        });
        [
            entry.id.to_string(),
            document.title.clone(),
            document.author.clone().unwrap_or_default(),
            document.date.clone().unwrap_or_default(),
            document.locator.clone(),
            document.kind.to_string(),
            document.url.as_deref().and_then(grading::site).unwrap_or_default(),
            entry.source.grade.to_string(),
            format!("{:.2}", credibility.content),
            format!("{:.2}", credibility.authority),
            format!("{:.2}", credibility.freshness),
            format!("{:.2}", quoting.count() as f64 / report.claims.len().max(1) as f64),
            entry.origin.to_string(),
            lineage.chain(hostile).collect::<Vec<_>>().join("; "),
            paywalled.to_string(),
            dossier.contract.as_of.clone(),
        ]
    });
    sheet(
        "source_id,title,author_org,date_published,url,type,domain,quality_grade,method_rigor,authority,recency,relevance,independence_group_id,lineage_notes,paywalled,accessed_date",
        rows,
    )
}

/// A row for each quote of a claim, or one without a quote. Cells are as the file holds them.
pub fn ledger_rows(report: &Report, claim: &Claim, scope: &str) -> Vec<[String; 12]> {
    let quotes: Vec<_> = if claim.evidence.is_empty() {
        vec![None]
    } else {
        claim.evidence.iter().map(Some).collect()
    };
    let rows = quotes.into_iter().map(|evidence| {
        let stance =
            evidence.map(|found| format!("; this quote {}", found.stance)).unwrap_or_default();
        [
            claim.id.to_string(),
            claim.text.clone(),
            claim.kind.to_string(),
            scope.to_owned(),
            evidence.map(|found| found.quote.clone()).unwrap_or_default(),
            evidence.map(crate::json::Evidence::location).unwrap_or_default(),
            evidence.map(|found| found.source_id.to_string()).unwrap_or_default(),
            evidence
                .and_then(|found| report.source(&found.source_id))
                .map(|source| source.origin.to_string())
                .unwrap_or_default(),
            claim.confidence.to_string(),
            claim.status.to_string(),
            format!("{:.2}", claim.score),
            format!(
                "{}{stance}. {}",
                text::capitalised(claim.verdict.name()),
                claim.notes.join(" ")
            )
            .trim_end()
            .to_owned(),
        ]
        .map(inert)
    });
    rows.collect()
}

pub fn ledger(dossier: &Dossier, report: &Report) -> String {
    let rows = dossier.claims.iter().zip(&report.claims).flat_map(|(entry, claim)| {
        let scope = match entry.topic {
            Topic::Subquestion(position) => dossier
                .plan
                .subquestions
                .get(position)
                .map(|part| part.text.clone())
                .unwrap_or_default(),
            Topic::Challenge(kind) => format!("challenge: {kind}"),
        };
        ledger_rows(report, claim, &scope)
    });
    sheet(LEDGER_COLUMNS, rows)
}

/// A row for each figure in a claim that the report may use.
pub fn metrics(report: &Report) -> String {
    let usable = report
        .claims
        .iter()
        .filter(|claim| matches!(claim.verdict, Verdict::Supported | Verdict::Disputed));
    let all = usable.flat_map(|claim| {
        figures::quantities(&claim.text).into_iter().map(move |figure| (claim, figure))
    });
    let rows = (1..).zip(all).map(|(number, (claim, figure))| {
        let source = claim.evidence.iter().find(|evidence| evidence.stance == Stance::Supports);
        [
            format!("M{number}"),
            claim.text.clone(),
            figure.written.clone(),
            figure.unit(),
            periods::years(&claim.text).into_iter().collect::<Vec<_>>().join(" "),
            String::new(),
            String::new(),
            source.map(|evidence| evidence.source_id.to_string()).unwrap_or_default(),
            claim.confidence.to_string(),
            format!("claim {}, {}", claim.id, claim.verdict),
        ]
    });
    sheet(
        "metric_id,metric_name,value,unit,timeframe,geography,denominator,source_id,confidence,notes",
        rows,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn cells_stay_text() {
        let row = ["=SUM(A1)".to_owned(), "a,\"b\"\nc".to_owned()];
        assert_eq!(super::sheet("x,y", [row]), "x,y\n'=SUM(A1),\"a,\"\"b\"\"\nc\"\n");
    }
}
