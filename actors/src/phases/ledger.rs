//! What a job knows so far.

use tercet_method::claims;
use tercet_proto::{Candidate, CitationCheck, Claim, Contract, Plan, PublishedClaim, Topic};

/// A candidate, with those that repeat it.
pub struct Proposal {
    pub topic: Topic,
    pub candidate: Candidate,
    pub repeats: Vec<Candidate>,
}

/// What the research on one subquestion came to.
#[derive(Default)]
pub struct Inquiry {
    /// Positions among the proposals, the most useful first.
    pub answers: Vec<usize>,
    pub failure: Option<String>,
}

pub struct Ledger {
    pub contract: Contract,
    pub plan: Plan,
    pub inquiries: Vec<Inquiry>,
    pub proposals: Vec<Proposal>,
    /// The proposals that have been judged, at the same positions.
    pub claims: Vec<Claim>,
    pub citation_checks: Vec<CitationCheck>,
    /// Claims thrown out because their quote or a fact in them was not in the source.
    pub discarded: usize,
}

impl Ledger {
    pub fn new(contract: Contract, plan: Plan) -> Self {
        Self {
            inquiries: plan.subquestions.iter().map(|_| Inquiry::default()).collect(),
            contract,
            plan,
            proposals: Vec::new(),
            claims: Vec::new(),
            citation_checks: Vec::new(),
            discarded: 0,
        }
    }

    /// Enters a candidate, merged with any that it repeats, and returns its position.
    pub fn propose(&mut self, topic: Topic, candidate: Candidate) -> usize {
        let is_same = |known: &Proposal| {
            let (a, b) = (&known.candidate.assertion, &candidate.assertion);
            let same_subject = a.about.is_empty()
                || b.about.is_empty()
                || a.about.iter().any(|name| b.about.contains(name));
            same_subject
                && claims::is_repeat(&a.text, &b.text)
                && !claims::written_apart(a, &candidate.quote)
        };
        if let Some(position) = self.proposals.iter().position(is_same) {
            self.proposals[position].repeats.push(candidate);
            return position;
        }
        self.proposals.push(Proposal { topic, candidate, repeats: Vec::new() });
        self.proposals.len() - 1
    }

    pub fn reportable(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.is_reportable())
    }

    /// The claims on one subquestion that a report may use, the most useful first.
    pub fn answers(&self, subquestion: usize) -> Vec<&Claim> {
        let all =
            self.inquiries[subquestion].answers.iter().map(|position| &self.claims[*position]);
        all.filter(|claim| claim.is_reportable()).collect()
    }
}

pub fn published<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Vec<PublishedClaim> {
    claims.into_iter().map(Claim::published).collect()
}
