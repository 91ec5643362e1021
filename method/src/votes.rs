//! The vote table: how three paths' votes become a verdict.

use tercet_proto::{
    ClaimType, Confidence, Grade, LedgerStatus, Passage, Path, PathRecord, Verdict, Vote,
};

use crate::{figures, periods, tables};

/// The origins for and against a claim.
#[derive(Debug, Clone, Copy)]
pub struct Count {
    /// Origins of the quotes that support the claim.
    pub origins: usize,
    /// How many of those are known to be independent.
    pub identified_origins: usize,
    pub opposing_origins: usize,
    pub origins_needed: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ruling {
    pub verdict: Verdict,
    pub status: LedgerStatus,
    pub confidence: Confidence,
}

impl Ruling {
    const UNVERIFIED: Self = Self::low(Verdict::Unverified);

    const fn low(verdict: Verdict) -> Self {
        Self { verdict, status: LedgerStatus::Unverified, confidence: Confidence::Low }
    }

    /// For a claim that needs only a checked quote.
    fn on_quotes(origins: usize, opposing_origins: usize) -> Self {
        match (origins, opposing_origins) {
            (0, 0) => Self::UNVERIFIED,
            (0, _) => Self { confidence: Confidence::Medium, ..Self::low(Verdict::Refuted) },
            (_, 0) => Self {
                verdict: Verdict::Supported,
                status: LedgerStatus::Verified,
                confidence: Confidence::Medium,
            },
            _ => Self::low(Verdict::Disputed),
        }
    }
}

/// The ruling on a claim. A critical one that the paths never reached is unverified.
pub fn rule(kind: ClaimType, paths: &[PathRecord], count: Count) -> Ruling {
    let vote = |path| paths.iter().find(|record| record.path == path).map(|record| record.vote);
    match (kind, [Path::Direct, Path::Inverse, Path::CrossReference].map(vote)) {
        (ClaimType::Critical, [Some(direct), Some(inverse), Some(cross)]) => {
            tally([direct, inverse, cross], count)
        }
        (ClaimType::Critical, _) => Ruling::UNVERIFIED,
        _ => Ruling::on_quotes(count.origins, count.opposing_origins),
    }
}

fn tally([direct, inverse, cross_reference]: [Vote; 3], count: Count) -> Ruling {
    let others = |vote| [inverse, cross_reference].into_iter().filter(|v| *v == vote).count();
    if direct != Vote::Support || count.origins == 0 {
        let opposed = direct == Vote::Oppose || inverse == Vote::Oppose;
        return match (opposed, count.origins, count.opposing_origins) {
            (false, ..) => Ruling::UNVERIFIED,
            (true, 0, ..2) => {
                Ruling { confidence: Confidence::Medium, ..Ruling::low(Verdict::Refuted) }
            }
            (true, 0, _) => {
                Ruling { confidence: Confidence::High, ..Ruling::low(Verdict::Refuted) }
            }
            (true, ..) => Ruling::low(Verdict::Disputed),
        };
    }
    match (others(Vote::Support), others(Vote::Neutral), others(Vote::Oppose)) {
        (1, _, 1) => Ruling { status: LedgerStatus::Partially, ..Ruling::low(Verdict::Disputed) },
        (_, _, 1..) => Ruling::low(Verdict::Disputed),
        (_, 2, _) => Ruling::UNVERIFIED,
        (supporting, ..) => {
            let enough = count.origins >= count.origins_needed;
            let certain = enough && count.identified_origins >= count.origins_needed;
            Ruling {
                verdict: Verdict::Supported,
                status: if enough { LedgerStatus::Verified } else { LedgerStatus::Partially },
                confidence: if certain && supporting == 2 {
                    Confidence::High
                } else {
                    Confidence::Medium
                },
            }
        }
    }
}

/// Why a contrary quote is too weak to oppose a claim, if it is.
pub fn weak_dissent(
    claim: &str,
    quote: &Passage,
    best_support: Option<Grade>,
) -> Option<&'static str> {
    let grade = quote.source.grade;
    let too_low = best_support.map_or(grade == Grade::E, |best| grade as u8 > best as u8 + 1);
    let said = tables::statement(quote);
    let both_measure = [claim, &said].iter().all(|text| !figures::quantities(text).is_empty());
    if too_low {
        Some("its source is graded too far below the support")
    } else {
        (both_measure && periods::differ(claim, &said) && !periods::are_rival_dates(claim, &said))
            .then_some("it concerns another period")
    }
}

/// A claim's rank in the ledger. It is not a probability.
pub fn score(strength: f64, mean_credibility: f64, origins: usize) -> f64 {
    let (bonus, cap) = match origins {
        0 => return 0.0,
        1 => (0.0, 0.6),
        2 => (0.15, 0.75),
        _ => (0.15, 0.9),
    };
    ((0.5 * strength + 0.35 * mean_credibility + bonus).min(cap) * 100.0).round() / 100.0
}

#[cfg(test)]
mod tests {
    use Vote::{Neutral as N, NotApplicable as X, Oppose as O, Support as S};

    use super::*;
    use crate::fixtures::passage;

    fn count(origins: usize) -> Count {
        Count { origins, identified_origins: origins, opposing_origins: 1, origins_needed: 2 }
    }

    fn ruled(votes: [Vote; 3], count: Count) -> String {
        let ruling = tally(votes, count);
        format!("{} {} {}", ruling.verdict, ruling.status, ruling.confidence)
    }

    #[test]
    fn follows_the_table() {
        for (votes, origins, expected) in [
            ([S, S, S], 2, "supported Verified high"),
            ([S, S, S], 1, "supported Partially medium"),
            ([S, N, S], 2, "supported Verified medium"),
            ([S, X, X], 2, "supported Verified medium"),
            ([S, N, X], 2, "supported Verified medium"),
            ([S, O, S], 2, "disputed Partially low"),
            ([S, O, N], 2, "disputed Unverified low"),
            ([S, O, O], 2, "disputed Unverified low"),
            ([S, N, N], 2, "unverified Unverified low"),
            ([O, S, S], 0, "refuted Unverified medium"),
            ([N, O, S], 0, "refuted Unverified medium"),
            ([N, O, S], 1, "disputed Unverified low"),
            ([N, S, O], 0, "unverified Unverified low"),
            ([N, S, S], 1, "unverified Unverified low"),
        ] {
            assert_eq!(ruled(votes, count(origins)), expected, "{votes:?}");
        }
        assert_eq!(
            ruled([O, O, N], Count { opposing_origins: 2, ..count(0) }),
            "refuted Unverified high"
        );
        assert_eq!(
            ruled([S, S, S], Count { identified_origins: 1, ..count(2) }),
            "supported Verified medium"
        );
    }

    #[test]
    fn nothing_is_supported_without_a_direct_vote_and_a_quote() {
        for &direct in Vote::ALL {
            for (&inverse, &cross) in
                Vote::ALL.iter().flat_map(|a| Vote::ALL.iter().map(move |b| (a, b)))
            {
                for origins in 0..3 {
                    let supported = tally([direct, inverse, cross], count(origins)).verdict
                        == Verdict::Supported;
                    assert!(
                        !supported || (direct == S && origins > 0 && inverse != O && cross != O)
                    );
                }
            }
        }
    }

    #[test]
    fn dissent_must_be_of_the_same_period_and_a_near_grade() {
        let claim = "Sales were $5 million in Q1 2031.";
        let same = passage("a.txt", None, "Sales were $7 million in the first quarter of 2031.");
        assert_eq!(weak_dissent(claim, &same, Some(Grade::B)), None);
        assert!(weak_dissent(claim, &same, Some(Grade::A)).is_some());
        let other = passage("a.txt", None, "Sales were $7 million in Q2 2031.");
        assert!(weak_dissent(claim, &other, Some(Grade::C)).is_some());
    }
}
