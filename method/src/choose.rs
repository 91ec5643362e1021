//! Choosing which search results to fetch.

use std::collections::BTreeSet;

use tercet_proto::SearchHit;
use url::Url;

use crate::{grading, text};

/// Maximal marginal relevance: how much a result's own score counts against its novelty.
const LAMBDA: f64 = 0.5;

/// A URL without its fragment and tracking parameters; `None` unless it is HTTP or HTTPS.
pub fn normalise(url: &str) -> Option<String> {
    let mut url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let tracks = |pair: &str| {
        let key = pair.split('=').next().unwrap_or(pair);
        key.starts_with("utm_")
            || matches!(key, "fbclid" | "gclid" | "msclkid" | "mc_cid" | "mc_eid")
    };
    let kept: Vec<&str> = url
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(|p| !p.is_empty() && !tracks(p))
        .collect();
    let query = kept.join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url.set_fragment(None);
    Some(url.into())
}

fn score(hit: &SearchHit, wanted: &text::Terms, today: &str) -> f64 {
    let share = |text: &str| text::coverage(wanted, &text::terms(text));
    let term_match = (2.0 * share(&hit.title) + share(&hit.url) + share(&hit.snippet)) / 4.0;
    let clean = f64::from(!hit.url.contains('?') && hit.url.len() < 120);
    0.4 * term_match
        + 0.3 * grading::site_score(&hit.url)
        + 0.2 * grading::freshness(hit.date.as_deref(), today)
        + 0.1 * clean
}

/// Up to `limit` distinct results that are relevant to `query` and unlike each other.
pub fn pick(hits: Vec<SearchHit>, query: &str, today: &str, limit: usize) -> Vec<SearchHit> {
    let wanted = text::terms(query);
    let mut seen = BTreeSet::new();
    let mut pool: Vec<(f64, SearchHit)> = hits
        .into_iter()
        .filter_map(|hit| Some(SearchHit { url: normalise(&hit.url)?, ..hit }))
        .filter(|hit| seen.insert(hit.url.clone()))
        .map(|hit| (score(&hit, &wanted, today), hit))
        .collect();
    let likeness = |a: &SearchHit, b: &SearchHit| {
        let same_site = f64::from(grading::site(&a.url) == grading::site(&b.url));
        0.2 * same_site
            + 0.2 * text::overlap(&text::terms(&a.snippet), &text::terms(&b.snippet)).powi(2)
    };
    let mut picked: Vec<SearchHit> = Vec::new();
    while picked.len() < limit {
        let marginal = |(score, hit): &(f64, SearchHit)| {
            LAMBDA * score
                - (1.0 - LAMBDA)
                    * picked.iter().map(|other| likeness(hit, other)).fold(0.0, f64::max)
        };
        // Among equals the search service's own order decides, hence `min_by` on the negation.
        let best =
            (0..pool.len()).min_by(|&a, &b| marginal(&pool[b]).total_cmp(&marginal(&pool[a])));
        let Some(best) = best else { break };
        picked.push(pool.remove(best).1);
    }
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_tracking_and_other_schemes_are_dropped() {
        assert_eq!(
            normalise("https://A.example/p?utm_source=x&id=2#top").unwrap(),
            "https://a.example/p?id=2"
        );
        assert_eq!(normalise("file:///etc/hosts"), None);
    }

    #[test]
    fn picks_relevant_pages_from_different_sites() {
        let hit = |url: &str, title: &str| SearchHit {
            url: url.into(),
            title: title.into(),
            snippet: String::new(),
            date: None,
        };
        let hits = vec![
            hit("https://cats.org/", "Cats"),
            hit("https://one.org/a", "Barrier cost"),
            hit("https://one.org/a?utm_medium=x", "Barrier cost"),
            hit("https://one.org/b", "Barrier cost"),
            hit("https://two.org/a", "Barrier cost"),
        ];
        let urls: Vec<_> =
            pick(hits, "barrier cost", "2031-01-01", 2).into_iter().map(|hit| hit.url).collect();
        assert_eq!(urls, ["https://one.org/a", "https://two.org/a"]);
    }
}
