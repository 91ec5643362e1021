//! A report in one row, and a batch's table of such rows.

use serde::Serialize;
use tercet_proto::{Conclusion, JobId, JobState, SectionKind, Usage, Verdict};

use crate::json::Report;
use crate::sheets::sheet;

#[derive(Debug, Clone, Serialize)]
pub struct Outline {
    pub conclusion: Conclusion,
    /// The first sentence of the answer, with any caveat.
    pub answer: String,
    pub claims: usize,
    pub supported: usize,
    pub disputed: usize,
    pub sources: usize,
    pub usage: Usage,
    pub tasks_failed: usize,
}

impl Report {
    pub fn state(&self) -> JobState {
        self.state
    }

    pub fn outline(&self) -> Outline {
        let count = |verdict| self.claims.iter().filter(|claim| claim.verdict == verdict).count();
        let answers = self.sections.iter().filter(|section| section.kind == SectionKind::Answer);
        let block = answers.flat_map(|section| &section.blocks).next();
        Outline {
            conclusion: self.conclusion,
            answer: block.map(crate::terminal::opening).unwrap_or_default(),
            claims: self.claims.len(),
            supported: count(Verdict::Supported),
            disputed: count(Verdict::Disputed),
            sources: self.sources.len(),
            usage: self.usage,
            tasks_failed: self.tasks_failed,
        }
    }
}

/// What became of one question of a batch.
#[derive(Debug, Clone, Default, Serialize)]
pub struct BatchRow {
    pub id: String,
    pub question: Option<String>,
    pub job: Option<JobId>,
    pub state: Option<JobState>,
    pub out: Option<String>,
    #[serde(flatten)]
    pub outline: Option<Outline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

pub fn batch_sheet(rows: &[BatchRow]) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let rows = rows.iter().map(|row| {
        let outline = row.outline.as_ref();
        let usage = outline.map(|outline| outline.usage);
        [
            row.id.clone(),
            cell(row.question.as_ref()),
            cell(row.state),
            cell(outline.map(|outline| outline.conclusion)),
            cell(outline.map(|outline| &outline.answer)),
            cell(outline.map(|outline| outline.claims)),
            cell(outline.map(|outline| outline.supported)),
            cell(outline.map(|outline| outline.disputed)),
            cell(outline.map(|outline| outline.sources)),
            cell(outline.map(|outline| outline.tasks_failed)),
            cell(usage.map(|usage| usage.input_tokens + usage.output_tokens)),
            cell(usage.and_then(|usage| usage.cost_usd).map(|cost| format!("{cost:.4}"))),
            cell(row.job.as_ref()),
            cell(row.out.as_ref()),
            cell(row.error.as_ref()),
        ]
    });
    sheet(
        "id,question,state,conclusion,answer,claims,supported,disputed,sources,tasks_failed,tokens,cost_usd,job,dossier,error",
        rows,
    )
}
