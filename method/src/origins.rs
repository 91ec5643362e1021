//! Which sources are independent of each other. Five copies of one report are one origin.

use std::collections::BTreeSet;

use std::sync::Arc;

use tercet_proto::{CatalogEntry, OriginId, Passage, Source, SourceId};

use crate::{grading, text};

const SKETCH_SIZE: usize = 192;
const SHINGLE_WORDS: usize = 5;
/// The share of the shorter text that must stand in the longer for it to be a copy.
const COPY_SHARE: f64 = 0.5;
/// Independent writers do produce the same short sentence.
const COPIED_RUN_WORDS: usize = 12;

/// Hosts of many publishers, which are not one site.
const SHARED_HOSTS: &[&str] = &[
    "archive.org",
    "arxiv.org",
    "biorxiv.org",
    "doi.org",
    "europepmc.org",
    "github.com",
    "gitlab.com",
    "medium.com",
    "medrxiv.org",
    "nih.gov",
    "researchgate.net",
    "semanticscholar.org",
    "ssrn.com",
    "zenodo.org",
];
const NOT_AN_AUTHOR: &[&str] = &[
    "admin",
    "administrator",
    "anonymous",
    "editor",
    "staff",
    "staff reporter",
    "staff writer",
    "unknown",
    "user",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kinship {
    CopiedText,
    CopiedPassage,
    SameSite,
    SameAuthor,
}

impl Kinship {
    pub fn reason(self) -> &'static str {
        match self {
            Self::CopiedText => "largely the same text",
            Self::CopiedPassage => "a copied passage",
            Self::SameSite => "the same site",
            Self::SameAuthor => "the same author",
        }
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn hash(words: &[String]) -> u32 {
    let bytes = words.iter().flat_map(|word| word.bytes().chain([b' ']));
    let wide = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    (wide >> 32) as u32 ^ wide as u32
}

/// The smallest hashes of a text's runs of words: a fair sample of them, the same for any copy.
pub fn sketch(text: &str) -> Vec<u32> {
    let hashes: BTreeSet<u32> = text::words(text).windows(SHINGLE_WORDS).map(hash).collect();
    hashes.into_iter().take(SKETCH_SIZE).collect()
}

fn is_copy(a: &[u32], b: &[u32]) -> bool {
    // Both sketches are complete only below the lower of their ceilings.
    let ceiling = |sketch: &[u32]| sketch.get(SKETCH_SIZE - 1).copied().unwrap_or(u32::MAX);
    let limit = ceiling(a).min(ceiling(b));
    let sample =
        |sketch: &[u32]| sketch.iter().copied().filter(|h| *h <= limit).collect::<BTreeSet<_>>();
    let (a, b) = (sample(a), sample(b));
    a.len().min(b.len()) >= COPIED_RUN_WORDS && text::overlap(&a, &b) >= COPY_SHARE
}

fn site(source: &Source) -> Option<String> {
    grading::site(source.document.url.as_deref()?)
        .filter(|site| !SHARED_HOSTS.contains(&site.as_str()))
}

fn author(source: &Source) -> Option<String> {
    let name = text::words(source.document.author.as_deref()?).join(" ");
    (!name.is_empty() && !NOT_AN_AUTHOR.contains(&name.as_str())).then_some(name)
}

/// Why two whole sources share an origin, if they do.
pub fn kinship(a: &Source, b: &Source) -> Option<Kinship> {
    let same =
        |key: fn(&Source) -> Option<String>| key(a).is_some_and(|value| Some(value) == key(b));
    if a.document.snapshot == b.document.snapshot || is_copy(&a.sketch, &b.sketch) {
        Some(Kinship::CopiedText)
    } else if same(site) {
        Some(Kinship::SameSite)
    } else {
        same(author).then_some(Kinship::SameAuthor)
    }
}

fn shares_passage(a: &Passage, b: &Passage) -> bool {
    let runs = |passage: &Passage| -> BTreeSet<u32> {
        text::words(passage.text()).windows(COPIED_RUN_WORDS).map(hash).collect()
    };
    !runs(a).is_disjoint(&runs(b))
}

/// Items sorted into groups, with the links that joined them.
#[derive(Debug)]
struct Grouping {
    /// Each item's group. Groups are numbered from 0 in order of first appearance.
    groups: Vec<usize>,
    links: Vec<(usize, usize, Kinship)>,
}

impl Grouping {
    fn of<T>(items: &[T], link: impl Fn(&T, &T) -> Option<Kinship>) -> Self {
        let mut leaders: Vec<usize> = (0..items.len()).collect();
        let mut links = Vec::new();
        for later in 0..items.len() {
            for earlier in 0..later {
                let (a, b) = (leaders[earlier], leaders[later]);
                if a != b
                    && let Some(kinship) = link(&items[earlier], &items[later])
                {
                    leaders.iter_mut().filter(|l| **l == a.max(b)).for_each(|l| *l = a.min(b));
                    links.push((earlier, later, kinship));
                }
            }
        }
        let distinct: BTreeSet<usize> = leaders.iter().copied().collect();
        let groups = leaders.iter().map(|leader| distinct.range(..leader).count()).collect();
        Self { groups, links }
    }

    fn count(&self) -> usize {
        self.groups.iter().max().map_or(0, |last| last + 1)
    }
}

/// Numbers the sources in the order given, and groups them by their whole-source links.
pub fn catalog(sources: &[Arc<Source>]) -> Vec<CatalogEntry> {
    let grouping = Grouping::of(sources, |a, b| kinship(a, b));
    let id = |position: usize| SourceId(format!("S{}", position + 1));
    let entry = |(position, source): (usize, &Arc<Source>)| {
        let links = grouping.links.iter().filter(|(a, b, _)| [*a, *b].contains(&position));
        CatalogEntry {
            id: id(position),
            source: source.clone(),
            origin: OriginId(format!("O{}", grouping.groups[position] + 1)),
            lineage: links
                .map(|(a, b, kinship)| (id(a + b - position), kinship.reason().to_owned()))
                .collect(),
        }
    };
    sources.iter().enumerate().map(entry).collect()
}

/// The origins behind one claim.
#[derive(Debug, PartialEq, Eq)]
pub struct Origins {
    pub count: usize,
    /// How many have a known site or author. The rest count apart, but uncertainly.
    pub identified: usize,
    /// Why different sources were counted once.
    pub merges: BTreeSet<Kinship>,
}

/// Counts on the supporting passages themselves, so that shared boilerplate chains nothing.
pub fn count(support: &[&Passage]) -> Origins {
    let grouping = Grouping::of(support, |a, b| {
        kinship(&a.source, &b.source)
            .or_else(|| shares_passage(a, b).then_some(Kinship::CopiedPassage))
    });
    let is_known =
        |passage: &Passage| site(&passage.source).or_else(|| author(&passage.source)).is_some();
    let known = support.iter().zip(&grouping.groups).filter(|(passage, _)| is_known(passage));
    let locator = |index: usize| &support[index].source.document.locator;
    let between_sources = grouping.links.iter().filter(|(a, b, _)| locator(*a) != locator(*b));
    Origins {
        count: grouping.count(),
        identified: known.map(|(_, group)| group).collect::<BTreeSet<_>>().len(),
        merges: between_sources.map(|(_, _, kinship)| *kinship).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{passage, source};

    fn prose(seed: u64, words: usize) -> String {
        let mut dice = fastrand::Rng::with_seed(seed);
        (0..words).map(|_| format!("w{}", dice.u16(..))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_copy_inside_a_longer_page_is_found_and_strangers_are_not() {
        for seed in 0..20 {
            let release = prose(seed, 300);
            let wrapped =
                format!("{} {release} {}", prose(seed + 100, 200), prose(seed + 200, 400));
            let original = source("a", None, &release);
            assert_eq!(kinship(&original, &source("b", None, &wrapped)), Some(Kinship::CopiedText));
            assert_eq!(kinship(&original, &source("c", None, &prose(seed + 300, 300))), None);
        }
    }

    #[test]
    fn sites_and_authors_join_but_shared_hosts_and_folders_do_not() {
        let link = |a, b, author| kinship(&source(a, author, "One."), &source(b, author, "Two."));
        assert_eq!(
            link("https://a.keld.com/1", "https://b.keld.com/2", None),
            Some(Kinship::SameSite)
        );
        assert_eq!(link("https://arxiv.org/1", "https://arxiv.org/2", None), None);
        assert_eq!(link("docs/a.txt", "docs/b.txt", None), None);
        assert_eq!(link("a", "b", Some("Keld Trust")), Some(Kinship::SameAuthor));
        assert_eq!(link("a", "b", Some("Staff")), None);
    }

    #[test]
    fn a_claim_counts_a_copied_passage_once_and_a_shared_figure_twice() {
        let copied = prose(1, 14);
        let page = |name: &str, seed, last: &str| {
            passage(name, Some(name), &format!("{}\n# H\n{last}", prose(seed, 200)))
        };
        let copies = count(&[&page("a", 2, &copied), &page("b", 3, &copied)]);
        assert_eq!((copies.count, copies.merges), (1, [Kinship::CopiedPassage].into()));
        let apart =
            count(&[&page("a", 2, "It cost £48 million."), &page("b", 3, "It cost £48 million.")]);
        assert_eq!((apart.count, apart.identified), (2, 2));
    }
}
