//! The seven phases, from top to bottom.
//!
//! Every effect here is a task, and results are merged in plan order. With no clock, randomness or
//! hash order either, running the phases again over a journal retraces the same steps.

mod cite;
mod compose;
mod evaluate;
mod ledger;
mod limitations;
mod package;
mod quoted;
mod retrieve;
mod synthesise;
mod triangulate;

use tercet_method::question;
use tercet_proto::{Dossier, FrameBrief, Phase, PlanBrief};

use crate::job::{Halt, Job};

pub async fn research(job: &Job) -> Result<Dossier, Halt> {
    let spec = job.spec();

    job.enter(Phase::Frame).await;
    let brief = FrameBrief {
        question: spec.question.clone(),
        depth: spec.depth,
        date: spec.setup.date.clone(),
    };
    let framed = job.run("frame", brief).await?.output;
    let contract = framed
        .unwrap_or_else(|| question::plain_contract(&spec.question, spec.depth, &spec.setup.date));

    job.enter(Phase::Plan).await;
    let planned = job.run("plan", PlanBrief { contract: contract.clone() }).await?.output;
    let plan = planned.unwrap_or_else(|| question::plain_plan(&contract, &[]));

    job.enter(Phase::Retrieve).await;
    let mut ledger = retrieve::retrieve(job, contract, plan).await?;

    job.enter(Phase::Triangulate).await;
    triangulate::judge_new_claims(
        job,
        "triangulate",
        ledger.contract.budget.verified_claims,
        &mut ledger,
    )
    .await?;

    job.enter(Phase::Synthesise).await;
    let mut draft = synthesise::synthesise(job, &mut ledger).await?;

    job.enter(Phase::Evaluate).await;
    let evaluation = evaluate::evaluate(job, &ledger, &mut draft).await?;

    job.enter(Phase::Package).await;
    Ok(package::package(job, ledger, draft, evaluation))
}
