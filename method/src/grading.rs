//! Grades and credibility of sources.

use tercet_proto::{Credibility, Document, Grade, Source, SourceKind};
use url::{Host, Url};

use crate::periods::month_number;
use crate::{names, origins, pattern};

/// Web pages below this credibility are not read. The user's own documents always are.
const MIN_CREDIBILITY: f64 = 0.4;
const OPENING_BYTES: usize = 1500;

const MAJOR_NEWS: &[&str] = &[
    "apnews.com",
    "bbc.co.uk",
    "bbc.com",
    "bloomberg.com",
    "economist.com",
    "ft.com",
    "nature.com",
    "npr.org",
    "nytimes.com",
    "reuters.com",
    "science.org",
    "theguardian.com",
    "washingtonpost.com",
    "wsj.com",
];
const OPEN_PLATFORMS: &[&str] = &[
    "facebook.com",
    "linkedin.com",
    "medium.com",
    "quora.com",
    "reddit.com",
    "substack.com",
    "tiktok.com",
    "twitter.com",
    "wordpress.com",
    "x.com",
    "youtube.com",
];
const PREPRINT_SERVERS: &[&str] = &["arxiv.org", "biorxiv.org", "medrxiv.org", "ssrn.com"];

pattern!(CITES_SOURCES = r"(?im)^# (?:references|bibliography|sources)\b|\bdoi\.org/|\bet al\.");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SiteClass {
    Official,
    MajorNews,
    Encyclopedia,
    Preprints,
    OpenPlatform,
    Unknown,
}

/// The registered domain of a URL, by the public suffix list; an address stands for itself.
pub fn site(url: &str) -> Option<String> {
    match Url::parse(url).ok()?.host()? {
        Host::Domain(host) => Some(psl::domain_str(host).unwrap_or(host).to_owned()),
        address => Some(address.to_string()),
    }
}

fn site_class(url: &str) -> SiteClass {
    let Some(site) = site(url) else { return SiteClass::Unknown };
    let official = |suffix: &str| {
        let kind = suffix.split('.').next().unwrap_or(suffix);
        matches!(kind, "gov" | "edu" | "mil" | "int")
            || suffix.contains('.') && matches!(kind, "ac" | "gouv" | "go" | "gc")
    };
    match site.as_str() {
        site if site == "europa.eu" || psl::suffix_str(site).is_some_and(official) => {
            SiteClass::Official
        }
        site if MAJOR_NEWS.contains(&site) => SiteClass::MajorNews,
        "wikipedia.org" => SiteClass::Encyclopedia,
        site if PREPRINT_SERVERS.contains(&site) => SiteClass::Preprints,
        site if OPEN_PLATFORMS.contains(&site) => SiteClass::OpenPlatform,
        _ => SiteClass::Unknown,
    }
}

/// How far a site is trusted, from 0 to 1.
pub fn site_score(url: &str) -> f64 {
    match site_class(url) {
        SiteClass::Official => 0.9,
        SiteClass::MajorNews => 0.8,
        SiteClass::Encyclopedia => 0.75,
        SiteClass::Preprints | SiteClass::Unknown => 0.5,
        SiteClass::OpenPlatform => 0.4,
    }
}

/// From 1 for the last six months down to 0.2; 0.5 when the date is unknown.
pub fn freshness(date: Option<&str>, today: &str) -> f64 {
    match date.and_then(month_number).zip(month_number(today)).map(|(then, now)| now - then) {
        None => 0.5,
        Some(..6) => 1.0,
        Some(6..12) => 0.8,
        Some(12..24) => 0.6,
        Some(24..60) => 0.4,
        Some(_) => 0.2,
    }
}

pub fn overall(parts: Credibility) -> f64 {
    0.30 * parts.site + 0.20 * parts.freshness + 0.25 * parts.authority + 0.25 * parts.content
}

/// Whether a source may be read for evidence at all.
pub fn is_usable(source: &Source) -> bool {
    // Age alone never excludes a page: the question may be about the past.
    let timeless =
        Credibility { freshness: source.credibility.freshness.max(0.5), ..source.credibility };
    source.document.hostile.is_none()
        && (source.document.kind != SourceKind::Web || overall(timeless) >= MIN_CREDIBILITY)
}

pub fn assess(document: Document, text: &str, today: &str) -> Source {
    let url = document.url.as_deref().unwrap_or_default();
    let hostile = document.hostile.is_some();
    let grade = match site_class(url) {
        _ if hostile => Grade::E,
        SiteClass::Official => Grade::B,
        SiteClass::MajorNews | SiteClass::Encyclopedia => Grade::C,
        SiteClass::Unknown if document.kind != SourceKind::Web || document.author.is_some() => {
            Grade::C
        }
        SiteClass::Unknown | SiteClass::Preprints => Grade::D,
        SiteClass::OpenPlatform => Grade::E,
    };
    let signs = [document.author.is_some(), CITES_SOURCES.is_match(text)];
    let credibility = Credibility {
        site: site_score(url),
        freshness: freshness(document.date.as_deref(), today),
        authority: signs.iter().filter(|sign| **sign && !hostile).count() as f64 * 0.2,
        content: match text.len() {
            ..120 => 0.3,
            120..4000 => 0.6,
            _ => 0.9,
        },
    };
    let subjects = names::find(&text[..text.floor_char_boundary(OPENING_BYTES)]);
    Source { document, grade, credibility, subjects, sketch: origins::sketch(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_match_by_suffix_not_by_substring() {
        for (url, class) in [
            ("https://data.tides.gov/a", SiteClass::Official),
            ("https://www.keld.ac.uk/a", SiteClass::Official),
            ("https://gov.example.com/a", SiteClass::Unknown),
            ("https://reuters.com.example.net/a", SiteClass::Unknown),
            ("https://en.wikipedia.org/wiki/Tide", SiteClass::Encyclopedia),
        ] {
            assert_eq!(site_class(url), class, "{url}");
        }
        assert_eq!(site("http://127.0.0.2:80/a").unwrap(), "127.0.0.2");
    }

    #[test]
    fn freshness_falls_with_age() {
        let ages = [
            Some("2030-10-01"),
            Some("2030-03-01"),
            Some("2029-06-01"),
            None,
            Some("2027-01-01"),
            Some("1999-01-01"),
        ];
        let scores = ages.map(|date| freshness(date, "2031-01-01"));
        assert!(scores.is_sorted_by(|a, b| a > b), "{scores:?}");
    }
}
