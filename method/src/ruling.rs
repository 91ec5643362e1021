//! From the paths' ballots and the citation check to a claim's entry in the ledger.

use tercet_proto::{
    Candidate, CitationFinding, Claim, ClaimId, ClaimType, Evidence, Grade, Passage, PathRecord,
    Stance, Support, Topic, Vote,
};

use crate::votes::{self, Count};
use crate::{claims, grading, origins};

/// A quote that no path vouched for is held to be no stronger than this.
const UNVOUCHED_STRENGTH: f64 = 0.8;

/// One path's vote, with the quotes that it rests on.
pub struct Hearing {
    pub record: PathRecord,
    pub evidence: Vec<Evidence>,
}

/// A claim whose evidence is in, but whose citations are not yet checked.
pub struct Case {
    id: ClaimId,
    topic: Topic,
    candidate: Candidate,
    hearings: Vec<Hearing>,
    /// Each distinct quote, the claim's own first.
    evidence: Vec<Evidence>,
}

fn is_same_source(a: &Evidence, b: &Evidence) -> bool {
    let document = &b.passage.source.document;
    a.stance == b.stance && a.passage.source.is(&document.locator, &document.snapshot)
}

impl Case {
    pub fn new(
        id: ClaimId,
        topic: Topic,
        candidate: &Candidate,
        repeats: &[Candidate],
        hearings: Vec<Hearing>,
    ) -> Self {
        let own = [candidate].into_iter().chain(repeats).map(|known| Evidence {
            passage: known.quote.clone(),
            stance: Stance::Supports,
            strength: UNVOUCHED_STRENGTH,
        });
        let mut evidence: Vec<Evidence> = Vec::new();
        for found in own.chain(hearings.iter().flat_map(|hearing| hearing.evidence.iter().cloned()))
        {
            match evidence.iter_mut().find(|known| {
                known.stance == found.stance && known.passage.overlaps(&found.passage)
            }) {
                Some(known) => known.strength = known.strength.max(found.strength),
                None => evidence.push(found),
            }
        }
        Self { id, topic, candidate: candidate.clone(), hearings, evidence }
    }

    pub fn id(&self) -> &ClaimId {
        &self.id
    }

    pub fn text(&self) -> &str {
        &self.candidate.assertion.text
    }

    /// The quotes that need a citation check.
    pub fn quotes(&self) -> impl Iterator<Item = &Passage> {
        self.evidence.iter().map(|evidence| &evidence.passage)
    }

    /// `findings` are in the order of [`Self::quotes`].
    pub fn decide(self, findings: &[CitationFinding], origins_needed: usize) -> Claim {
        let mut notes = Vec::new();
        let evidence = self.surviving_evidence(findings, &mut notes);
        let of_stance = |stance| evidence.iter().filter(move |found| found.stance == stance);
        let quotes = |stance| of_stance(stance).map(|found| &found.passage).collect::<Vec<_>>();
        let (support, opposition) = (
            origins::count(&quotes(Stance::Supports)),
            origins::count(&quotes(Stance::Contradicts)),
        );

        let paths: Vec<PathRecord> =
            self.hearings.into_iter().map(|hearing| hearing.counted(&evidence)).collect();
        let kind = self.candidate.kind;
        let count = Count {
            origins: support.count,
            identified_origins: support.identified,
            opposing_origins: opposition.count,
            origins_needed,
        };
        let ruling = votes::rule(kind, &paths, count);

        notes.extend(
            support
                .merges
                .iter()
                .map(|kinship| format!("Sources counted once for {}.", kinship.reason())),
        );
        if kind == ClaimType::Critical && paths.is_empty() {
            notes.push("The budget for verification did not reach this claim.".to_owned());
        }
        if support.count > 1 && support.identified < support.count {
            notes.push(
                "Not every source has a known site or author, so their independence is uncertain."
                    .to_owned(),
            );
        }
        if kind == ClaimType::Critical
            && best_grade(&evidence).is_some_and(|grade| grade > Grade::B)
        {
            notes.push("No support is of grade A or B.".to_owned());
        }
        let strength = of_stance(Stance::Supports).map(|found| found.strength).fold(0.0, f64::max);
        let credibility: Vec<f64> = of_stance(Stance::Supports)
            .map(|found| grading::overall(found.passage.source.credibility))
            .collect();
        Claim {
            id: self.id,
            assertion: self.candidate.assertion,
            kind,
            topic: self.topic,
            verdict: ruling.verdict,
            status: ruling.status,
            confidence: ruling.confidence,
            origins: support.count,
            identified_origins: support.identified,
            opposing_origins: opposition.count,
            score: votes::score(
                strength,
                credibility.iter().sum::<f64>() / credibility.len().max(1) as f64,
                support.count,
            ),
            evidence,
            paths,
            notes,
        }
    }

    /// The quotes that still count after the citation check and the rules on dissent: at most one
    /// of each stance from each source.
    fn surviving_evidence(
        &self,
        findings: &[CitationFinding],
        notes: &mut Vec<String>,
    ) -> Vec<Evidence> {
        let mut kept = Vec::new();
        let mut note = |found: &Evidence, why: &str| {
            notes.push(format!(
                "A quote from {} was not counted: {why}.",
                found.passage.source.document.locator
            ));
        };
        let is_unchecked = |(found, finding): (&Evidence, &CitationFinding)| {
            found.stance == Stance::Supports && finding.support == Support::Unchecked
        };
        let support_went_unchecked = self.evidence.iter().zip(findings).any(is_unchecked);
        for (found, finding) in self.evidence.iter().zip(findings) {
            match (found.stance, finding.support) {
                _ if claims::written_apart(&self.candidate.assertion, &found.passage) => {
                    note(found, "it speaks of another time");
                }
                (Stance::Supports, Support::Full) => kept.push(found.clone()),
                // With no paths, the citation check alone decides.
                (Stance::Supports, Support::Contradicting) if self.hearings.is_empty() => {
                    kept.push(Evidence { stance: Stance::Contradicts, ..found.clone() });
                }
                (Stance::Supports, support)
                | (Stance::Contradicts, support @ (Support::Full | Support::Mismatched)) => {
                    note(found, &format!("the citation check found its support {support}"));
                }
                (Stance::Contradicts, _) => kept.push(found.clone()),
            }
        }
        let best = best_grade(&kept);
        if best.is_none() && support_went_unchecked {
            // A check that failed must not leave the other side standing alone.
            return Vec::new();
        }
        kept.retain(|found| {
            let weakness = (found.stance == Stance::Contradicts)
                .then(|| votes::weak_dissent(self.text(), &found.passage, best))
                .flatten();
            weakness.inspect(|why| note(found, why)).is_none()
        });
        kept.into_iter().fold(Vec::new(), |mut distinct, found| {
            if !distinct.iter().any(|known| is_same_source(known, &found)) {
                distinct.push(found);
            }
            distinct
        })
    }
}

fn best_grade(evidence: &[Evidence]) -> Option<Grade> {
    evidence
        .iter()
        .filter(|found| found.stance == Stance::Supports)
        .map(|found| found.passage.source.grade)
        .min()
}

impl Hearing {
    /// A vote to oppose becomes neutral when none of its quotes survived.
    fn counted(self, surviving: &[Evidence]) -> PathRecord {
        let stands =
            self.evidence.iter().any(|own| surviving.iter().any(|kept| is_same_source(kept, own)));
        if self.record.vote != Vote::Oppose || stands {
            return self.record;
        }
        let reason =
            format!("{} Its quotes did not count, so the vote is neutral.", self.record.reason);
        PathRecord { vote: Vote::Neutral, reason, ..self.record }
    }
}

#[cfg(test)]
mod tests {
    use tercet_proto::{Assertion, Digest, Link, Path, Verdict};

    use super::*;
    use crate::fixtures::passage;

    const CLAIM: &str = "Sales were $5 million in Q1 2031.";

    /// Rules on a claim that the inverse path opposes with `against`.
    fn ruled(against: &str, supports: [Support; 2]) -> Claim {
        let quote = passage("a.txt", None, CLAIM);
        let assertion =
            Assertion { text: CLAIM.into(), about: Vec::new(), source: None, tabular: false };
        let candidate = Candidate {
            assertion,
            kind: ClaimType::Critical,
            quote: quote.clone(),
            setting: quote,
        };
        let hearing = |path, vote, evidence| {
            let record = PathRecord {
                path,
                vote,
                reason: String::new(),
                worker: String::new(),
                brief: Digest::of(""),
            };
            Hearing { record, evidence }
        };
        let contrary = Evidence {
            passage: passage("b.txt", None, against),
            stance: Stance::Contradicts,
            strength: 1.0,
        };
        let hearings = vec![
            hearing(Path::Direct, Vote::Support, Vec::new()),
            hearing(Path::Inverse, Vote::Oppose, vec![contrary]),
            hearing(Path::CrossReference, Vote::Support, Vec::new()),
        ];
        let findings = supports.map(|support| CitationFinding {
            link: Link::Stored,
            support,
            reason: String::new(),
        });
        Case::new(ClaimId("K1".into()), Topic::Subquestion(0), &candidate, &[], hearings)
            .decide(&findings, 2)
    }

    #[test]
    fn a_rival_figure_disputes_and_another_quarter_does_not() {
        let both = [Support::Full, Support::Contradicting];
        assert_eq!(ruled("Sales were $7 million in Q1 2031.", both).verdict, Verdict::Disputed);
        let other_quarter = ruled("Sales were $7 million in Q2 2031.", both);
        assert_eq!(
            (other_quarter.verdict, other_quarter.paths[1].vote),
            (Verdict::Supported, Vote::Neutral)
        );
        assert!(other_quarter.notes[0].contains("another period"));
    }

    #[test]
    fn a_failed_citation_check_refutes_nothing() {
        let claim = ruled("Sales were $7 million in Q1 2031.", [Support::Unchecked; 2]);
        assert_eq!(claim.verdict, Verdict::Unverified);
    }

    #[test]
    fn a_drifting_citation_leaves_no_support() {
        let claim =
            ruled("Sales were $7 million in Q1 2031.", [Support::Drifting, Support::Contradicting]);
        assert_eq!((claim.verdict, claim.origins), (Verdict::Refuted, 0));
    }
}
