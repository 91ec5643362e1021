//! The Planner: frames the question and plans the research. It makes no claim.

use std::collections::BTreeSet;

use tercet_method::{grading, hostile, question};
use tercet_models::{FirstLook, Judgement};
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
        let mut passages = self.search.documents(&query, FIRST_LOOK).await?;
        passages.retain(|passage| grading::is_usable(&passage.source));
        // The first search only suggests vocabulary, so planning goes on without it.
        let mut hits = self.search.web(&[query]).await.unwrap_or_default();
        hits.retain(|hit| !hostile::addresses_model(&format!("{}\n{}", hit.title, hit.snippet)));
        hits.truncate(FIRST_LOOK);

        let read = passages.iter().map(|passage| (&passage.source.document.title, passage.text()));
        let (titles, texts): (BTreeSet<&String>, Vec<&str>) =
            read.chain(hits.iter().map(|hit| (&hit.title, hit.snippet.as_str()))).unzip();
        let first_look = FirstLook {
            titles: titles.into_iter().cloned().collect(),
            phrases: question::key_phrases(&contract.question, &texts),
        };
        Ok(self.model.plan(&contract, &first_look).await?)
    }
}
