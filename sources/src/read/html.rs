//! HTML: the main text of a page, without what a reader cannot see.

use dom_query::{Document, NodeData, NodeRef};
use dom_smoothie::{Config, Readability};
use tercet_method::pattern;

use super::{Content, ReadError, markup, plain};

const MAX_ELEMENTS: usize = 200_000;
const MAX_DEPTH: usize = 300;
/// A page with less of its text in links has no menus to strip, and is kept whole.
const PLAIN_PAGE_LINK_SHARE: f64 = 0.04;
const MIN_ARTICLE_BYTES: usize = 250;
const NEVER_TEXT: &str = "script, style, noscript, template, svg, iframe, select, button";
/// Cards that open over a name in running text, and would otherwise break into its sentence.
const POP_UPS: &str = "[role=tooltip], p [class*=tooltip] > span, p [class*=rollover] > span, p [class*=popover] > span";

pattern!(
    HIDING_STYLE = r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size\s*:\s*[01](?:px|pt)|font-size\s*:\s*0|opacity\s*:\s*0)\s*(?:;|!|$)|(?:left|text-indent)\s*:\s*-\d{4}"
);

/// A page from a site: its article, where it has menus and footers around one.
pub fn read(source: &str) -> Result<Content, ReadError> {
    let page = parse(source)?;
    let unseen = all_text(&page);
    remove_hidden(&page);
    let url = page.select_single("link[rel=canonical]").attr("href").map(|url| url.to_string());

    let config = Config { max_elements_to_parse: MAX_ELEMENTS, ..Config::default() };
    let mut readability = Readability::with_document(page.clone(), None, Some(config))
        .map_err(|error| ReadError::Damaged(error.to_string()))?;
    let metadata = readability.get_article_metadata(readability.parse_json_ld());

    page.select(NEVER_TEXT).remove();
    let link_share =
        page.select("body a").text().len() as f64 / page.select("body").text().len().max(1) as f64;
    let article = (link_share > PLAIN_PAGE_LINK_SHARE).then(|| readability.parse().ok()).flatten();
    let byline = article.as_ref().and_then(|article| article.byline.clone());
    let text = article
        .map(|article| markup::to_snapshot(&Document::from(article.content)))
        .filter(|text| text.len() >= MIN_ARTICLE_BYTES)
        .unwrap_or_else(|| {
            page.select("nav, footer, aside").remove();
            markup::to_snapshot(&page)
        });
    let author =
        metadata.byline.or(byline).filter(|name| name.len() < 100 && !name.contains("://"));
    Ok(plain::with_head_lines(Content {
        title: Some(metadata.title)
            .filter(|title| !title.trim().is_empty())
            .or_else(|| first_heading(&text)),
        author: author.map(|name| name.trim().trim_start_matches("By ").to_owned()),
        date: metadata.published_time,
        text,
        url,
        unseen,
        problems: Vec::new(),
    }))
}

/// A page that is all content.
pub fn read_whole(source: &str) -> Result<Content, ReadError> {
    let page = parse(source)?;
    let unseen = all_text(&page);
    remove_hidden(&page);
    page.select(NEVER_TEXT).remove();
    let text = markup::to_snapshot(&page);
    Ok(plain::with_head_lines(Content {
        title: first_heading(&text),
        text,
        unseen,
        ..Content::default()
    }))
}

fn first_heading(snapshot: &str) -> Option<String> {
    snapshot.lines().take(5).find_map(|line| line.strip_prefix("# ")).map(str::to_owned)
}

fn parse(source: &str) -> Result<Document, ReadError> {
    let page = Document::from(source);
    let mut pending = vec![(page.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(ReadError::Damaged(format!(
                "its elements are nested over {MAX_DEPTH} deep"
            )));
        }
        pending.extend(node.children_it(false).map(|child| (child, depth + 1)));
    }
    Ok(page)
}

/// Everything that a careless reader might hand to a model: text seen or not, comments and labels.
fn all_text(page: &Document) -> String {
    let copy = page.clone();
    copy.select("script, style").remove();
    let mut text = markup::to_snapshot(&copy);
    for node in copy.root().descendants_it() {
        let labels = ["alt", "title", "aria-label", "content"]
            .into_iter()
            .filter_map(|name| node.attr(name));
        let hidden = is_hidden(&node).then(|| node.text());
        let comment = node.query(|node| match &node.data {
            NodeData::Comment { contents } => Some(contents.to_string()),
            _ => None,
        });
        for part in labels.chain(hidden).map(|part| part.to_string()).chain(comment.flatten()) {
            text.extend([&tercet_method::text::one_line(&part), "\n"]);
        }
    }
    text
}

fn is_hidden(node: &NodeRef) -> bool {
    let whole_page = node.has_name("body") || node.has_name("html");
    !whole_page
        && (node.has_attr("hidden")
            || node.attr("style").is_some_and(|style| HIDING_STYLE.is_match(&style)))
}

fn remove_hidden(page: &Document) {
    page.select(POP_UPS).remove();
    for node in page.select("[hidden], [style]").nodes().iter().filter(|node| is_hidden(node)) {
        node.remove_from_parent();
    }
}
