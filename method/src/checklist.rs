//! The Evaluator's checklist, answered from the report and the faults found in it.

use tercet_proto::{
    Check, ClaimType, EvaluationBrief, Fault, FaultCode, Section, SectionKind, Verdict,
};

/// Each check with its answer, or `None` where it does not apply.
pub fn answer(report: &EvaluationBrief, faults: &[Fault]) -> Vec<(Check, Option<bool>)> {
    let free_of = |codes: &[FaultCode]| !faults.iter().any(|fault| codes.contains(&fault.code));
    let has = |kind| {
        report.sections.iter().any(|section| section.kind == kind && !section.blocks.is_empty())
    };
    let mut critical = report
        .cited
        .iter()
        .filter(|claim| claim.kind == ClaimType::Critical && claim.verdict == Verdict::Supported);
    let enough_origins = critical.all(|claim| claim.origins >= report.contract.origins_needed);
    let mut statements = report
        .sections
        .iter()
        .filter(|section| section.kind != SectionKind::Limitations)
        .flat_map(Section::sentences);
    let all_cited = statements.all(|sentence| !sentence.citations.is_empty());
    let in_scope = free_of(&[FaultCode::ScopeGap]);
    vec![
        (Check::Origins, Some(enough_origins && free_of(&[FaultCode::OriginsNotIndependent]))),
        (Check::Citations, Some(free_of(&[FaultCode::CitationDrift, FaultCode::NumericError]))),
        (Check::Scope, Some(in_scope)),
        (Check::Contract, Some(in_scope && enough_origins && has(SectionKind::Answer))),
        (Check::Belief, None),
        (
            Check::Recommendations,
            has(SectionKind::Implications).then(|| free_of(&[FaultCode::GenericRecommendation])),
        ),
        (Check::Limits, Some(enough_origins || has(SectionKind::Limitations))),
        (Check::Sourced, Some(all_cited && free_of(&[FaultCode::Ungrounded]))),
        (
            Check::CounterArguments,
            Some(free_of(&[FaultCode::Contradiction, FaultCode::MissingEvidence])),
        ),
    ]
}
