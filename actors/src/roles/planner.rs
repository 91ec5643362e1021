//! The Planner: frames the question and plans the research. It makes no claim.

use tercet_method::{grading, hostile, question};
use tercet_models::Judgement;
use tercet_proto::{Contract, FrameBrief, Plan, PlanBrief, TaskError};

use super::Performs;
use crate::tools::Search;

const FIRST_LOOK: usize = 10;

pub struct Planner {
    pub model: Box<dyn Judgement>,
    pub search: Search,
}

impl Performs<FrameBrief> for Planner {
    async fn perform(&self, brief: FrameBrief) -> Result<Contract, TaskError> {
        Ok(self.model.frame(&brief).await?)
    }
}

impl Performs<PlanBrief> for Planner {
    async fn perform(&self, PlanBrief { contract }: PlanBrief) -> Result<Plan, TaskError> {
        let query = question::keywords(&contract.question);
        let passages = self.search.documents(&query, FIRST_LOOK).await?;
        // The first search only suggests vocabulary, so planning goes on without it.
        let hits = self.search.web(&[query]).await.unwrap_or_default();
        let read = passages
            .iter()
            .filter(|passage| grading::is_usable(&passage.source))
            .map(tercet_proto::Passage::text);
        let snippets = hits
            .iter()
            .map(|hit| hit.snippet.as_str())
            .filter(|snippet| !hostile::addresses_model(snippet));
        let texts: Vec<&str> = read.chain(snippets.take(FIRST_LOOK)).collect();
        Ok(self.model.plan(&contract, &question::key_phrases(&contract.question, &texts)).await?)
    }
}
