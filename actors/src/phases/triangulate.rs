//! Triangulate: three isolated paths for each critical claim, then a check of every citation.

use futures::future::try_join_all;
use tercet_method::claims;
use tercet_method::ruling::{Case, Hearing};
use tercet_proto::{
    Ballot, CitationCheck, CitedStatement, ClaimId, ClaimType, CrossReferenceBrief, DirectBrief,
    InverseBrief, Passage, Path, PathRecord, Vote,
};

use super::cite;
use super::ledger::{Ledger, Proposal};
use crate::job::{Halt, Job, Ran};

const RELATED_CLAIMS: usize = 6;
const RELATED_PASSAGES: usize = 3;
const MIN_RELATEDNESS: f64 = 0.2;

/// Judges the proposals that have no verdict yet. The first `budget` critical ones face the paths.
pub async fn judge_new_claims(
    job: &Job,
    step: &str,
    budget: usize,
    ledger: &mut Ledger,
) -> Result<(), Halt> {
    job.update(|progress| progress.claims = ledger.proposals.len());
    let proposals = &ledger.proposals;
    let new = ledger.claims.len()..proposals.len();
    let is_critical = |position: &usize| proposals[*position].candidate.kind == ClaimType::Critical;
    let reached: Vec<usize> = new.clone().filter(is_critical).take(budget).collect();

    let cases = new.map(|position| {
        let is_reached = reached.contains(&position);
        async move {
            let (id, proposal) = (ClaimId(format!("K{}", position + 1)), &proposals[position]);
            let hearings = if is_reached {
                hear(job, &format!("{step}/{id}"), position, proposals).await?
            } else {
                Vec::new()
            };
            Ok::<_, Halt>(Case::new(
                id,
                proposal.topic,
                &proposal.candidate,
                &proposal.repeats,
                hearings,
            ))
        }
    });
    let cases = try_join_all(cases).await?;

    let statements = cases.iter().flat_map(|case| {
        case.quotes().map(|quote| CitedStatement {
            text: case.text().to_owned(),
            quotes: vec![quote.clone()],
            inference: false,
        })
    });
    let statements: Vec<CitedStatement> = statements.collect();
    let mut findings =
        cite::check(job, &format!("{step}/citations"), &statements, true).await?.into_iter();
    for case in cases {
        let own: Vec<_> = findings.by_ref().take(case.quotes().count()).collect();
        let checks = case.quotes().zip(&own).map(|(quote, finding)| CitationCheck {
            claim: case.id().clone(),
            locator: quote.source.document.locator.clone(),
            finding: finding.clone(),
        });
        ledger.citation_checks.extend(checks);
        ledger.claims.push(case.decide(&own, ledger.contract.origins_needed));
    }
    Ok(())
}

/// Sends one claim down the three paths. No brief is built from another path's result.
async fn hear(
    job: &Job,
    step: &str,
    position: usize,
    proposals: &[Proposal],
) -> Result<Vec<Hearing>, Halt> {
    let Proposal { candidate, repeats, .. } = &proposals[position];
    let claim = &candidate.assertion;
    let others = proposals
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != position)
        .map(|(_, other)| &other.candidate);
    let mut related: Vec<_> =
        others.map(|other| (claims::relatedness(claim, &other.assertion.text), other)).collect();
    related.retain(|(closeness, _)| *closeness >= MIN_RELATEDNESS);
    related.sort_by(|a, b| b.0.total_cmp(&a.0));
    let related = || related.iter().map(|(_, other)| *other);

    let mut gathered: Vec<Passage> = Vec::new();
    for known in [candidate].into_iter().chain(repeats).chain(related().take(RELATED_PASSAGES)) {
        if !gathered.iter().any(|passage| passage.overlaps(&known.setting)) {
            gathered.push(known.setting.clone());
        }
    }
    let related = related()
        .take(RELATED_CLAIMS)
        .map(|other| (other.assertion.text.clone(), other.quote.clone()))
        .collect();

    let name = |path: Path| format!("{step}/{path}");
    let (direct, inverse, cross) = futures::try_join!(
        job.run(
            name(Path::Direct),
            DirectBrief { claim: claim.clone(), gathered: gathered.clone() }
        ),
        job.run(name(Path::Inverse), InverseBrief { claim: claim.clone(), gathered }),
        job.run(name(Path::CrossReference), CrossReferenceBrief { claim: claim.clone(), related }),
    )?;
    Ok(vec![
        hearing(Path::Direct, direct),
        hearing(Path::Inverse, inverse),
        hearing(Path::CrossReference, cross),
    ])
}

fn hearing(path: Path, Ran { output, record }: Ran<Ballot>) -> Hearing {
    let failed = || {
        Ballot::without_evidence(
            Vote::Neutral,
            format!("It could not run: {}", record.failure.unwrap_or_default()),
        )
    };
    let Ballot { vote, reason, evidence } = output.unwrap_or_else(failed);
    Hearing {
        record: PathRecord { path, vote, reason, worker: record.worker, brief: record.brief },
        evidence,
    }
}
