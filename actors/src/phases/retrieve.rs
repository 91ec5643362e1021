//! Retrieve: every subquestion at once, each on a Researcher of its own.

use futures::future::try_join_all;
use tercet_method::question;
use tercet_proto::{Contract, Plan, ResearchBrief, Topic};

use super::ledger::Ledger;
use crate::job::{Halt, Job};

const FEWEST_CLAIMS: usize = 3;
/// A report of the sources' own sentences turns to padding beyond this many on one matter.
const MOST_QUOTED_CLAIMS: usize = 6;
/// Room for supporting claims, which do not use up the budget for verification.
const SUPPORTING_CLAIMS: usize = 2;

pub async fn retrieve(job: &Job, contract: Contract, plan: Plan) -> Result<Ledger, Halt> {
    let count = plan.subquestions.len();
    let share = (contract.budget.verified_claims / count).max(FEWEST_CLAIMS);
    let max_claims =
        if job.is_extractive() { share.min(MOST_QUOTED_CLAIMS) } else { share + SUPPORTING_CLAIMS };
    job.update(|progress| {
        progress.subquestions =
            plan.subquestions.iter().map(|part| (part.heading.clone(), false)).collect();
    });

    let rounds = plan.subquestions.iter().enumerate().map(|(position, subquestion)| {
        let brief = ResearchBrief {
            question: contract.question.clone(),
            subquestion: subquestion.clone(),
            allowance: question::allowance(contract.budget, position, count),
            max_claims,
        };
        async move {
            let round = job.run(format!("retrieve/{}", position + 1), brief).await?;
            job.update(|progress| {
                progress.subquestions[position].1 = true;
                progress.claims +=
                    round.output.as_ref().map_or(0, |findings| findings.candidates.len());
            });
            Ok::<_, Halt>(round)
        }
    });
    let rounds = try_join_all(rounds).await?;

    let mut ledger = Ledger::new(contract, plan);
    let mut ranked = Vec::new();
    for (position, round) in rounds.into_iter().enumerate() {
        let findings = round.output.unwrap_or_default();
        ledger.inquiries[position].failure = round.record.failure;
        ledger.discarded += findings.discarded;
        ranked.extend(
            findings
                .candidates
                .into_iter()
                .enumerate()
                .map(|(rank, candidate)| (rank, position, candidate)),
        );
    }
    // Every subquestion's best claim comes before anyone's second, and so is verified first.
    ranked.sort_by_key(|(rank, position, _)| (*rank, *position));
    for (_, position, candidate) in ranked {
        let entry = ledger.propose(Topic::Subquestion(position), candidate);
        if !ledger.inquiries[position].answers.contains(&entry) {
            ledger.inquiries[position].answers.push(entry);
        }
    }
    Ok(ledger)
}
