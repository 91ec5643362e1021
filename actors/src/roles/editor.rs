//! The Editor: writes one section from the ledger alone, each sentence naming its claims.

use tercet_method::claims;
use tercet_models::Judgement;
use tercet_proto::{DraftSentence, TaskError, WriteBrief};

use super::Performs;

const MAX_PARAGRAPHS: usize = 4;
const MAX_SENTENCES: usize = 30;

pub struct Editor {
    pub model: Box<dyn Judgement>,
}

impl Performs<WriteBrief> for Editor {
    async fn perform(&self, brief: WriteBrief) -> Result<Vec<Vec<DraftSentence>>, TaskError> {
        let tidy = |draft: DraftSentence| DraftSentence {
            text: claims::without_citation_marks(&draft.text),
            ..draft
        };
        let paragraphs = self.model.write(&brief).await?.into_iter().take(MAX_PARAGRAPHS);
        Ok(paragraphs
            .map(|paragraph| paragraph.into_iter().take(MAX_SENTENCES).map(tidy).collect())
            .collect())
    }
}
