//! Putting statements before the Citation actor, in batches.

use futures::future::try_join_all;
use tercet_proto::{CitationBrief, CitationFinding, CitedStatement, Link, Support};

use crate::job::{Halt, Job};

const BATCH: usize = 10;

/// One finding for each statement. A batch that fails leaves its statements unchecked.
pub async fn check(
    job: &Job,
    step: &str,
    statements: &[CitedStatement],
    follow_links: bool,
) -> Result<Vec<CitationFinding>, Halt> {
    let batches = statements.chunks(BATCH).enumerate().map(|(number, batch)| async move {
        let brief = CitationBrief { statements: batch.to_vec(), follow_links };
        let mut findings =
            job.run(format!("{step}/{}", number + 1), brief).await?.output.unwrap_or_default();
        let reason = "the citation check could not be made".to_owned();
        findings.resize(
            batch.len(),
            CitationFinding { link: Link::Unchecked, support: Support::Unchecked, reason },
        );
        Ok::<_, Halt>(findings)
    });
    Ok(try_join_all(batches).await?.concat())
}
