//! The Critic: hunts for what cuts against the findings. It returns challenges, never report text.

use tercet_method::question;
use tercet_models::Judgement;
use tercet_proto::{Allowance, Challenge, CriticBrief, TaskError};

use super::Performs;
use super::researcher::admit;
use crate::tools::{Fetch, Search};

const ANGLES: [&str; 2] =
    ["criticism doubts disputed problems", "failed limitations caution alternative explanation"];
const ALLOWANCE: Allowance = Allowance { searches: 2, fetches: 4 };
const PASSAGES_GATHERED: usize = 24;
const MAX_CHALLENGES: usize = 3;

pub struct Critic {
    pub model: Box<dyn Judgement>,
    pub search: Search,
    pub fetch: Fetch,
}

impl Performs<CriticBrief> for Critic {
    async fn perform(
        &self,
        CriticBrief { contract, findings }: CriticBrief,
    ) -> Result<Vec<Challenge>, TaskError> {
        let subject = question::keywords(&contract.question);
        let queries = ANGLES.map(|angle| format!("{subject} {angle}"));
        let gathered =
            self.search.gather(&self.fetch, &queries, ALLOWANCE, PASSAGES_GATHERED).await?;
        if gathered.passages.is_empty() {
            return gathered
                .failure
                .map_or(Ok(Vec::new()), |failure| Err(TaskError::Failed(failure)));
        }
        let proposals = self.model.challenge(&contract, &findings, &gathered.passages).await?;
        let challenges = proposals.iter().filter_map(|(kind, proposal)| {
            Some(Challenge {
                kind: *kind,
                candidate: admit(proposal, &gathered.passages, &contract.question)?,
            })
        });
        Ok(challenges.take(MAX_CHALLENGES).collect())
    }
}
