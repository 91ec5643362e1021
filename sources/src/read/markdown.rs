//! Markdown, read as the page that it would make.

use pulldown_cmark::{Options, Parser};

use super::{Content, ReadError, html};

pub fn read(source: &str) -> Result<Content, ReadError> {
    let (front_matter, body) = split_front_matter(source);
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, Parser::new_ext(body, Options::ENABLE_TABLES));
    let content = html::read_whole(&page)?;
    let field = |name: &str| {
        let mut fields = front_matter.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned()).filter(|value| !value.is_empty())
    };
    Ok(Content {
        title: field("title").or(content.title),
        author: field("author").or(content.author),
        date: field("date").or(content.date),
        url: field("url"),
        unseen: format!("{front_matter}\n{}", content.unseen),
        ..content
    })
}

fn split_front_matter(source: &str) -> (&str, &str) {
    let parts = source.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let is_fields = |head: &str| head.lines().nth(1).is_some_and(|line| line.contains(':'));
    parts.filter(|(head, _)| is_fields(head)).unwrap_or(("", source))
}
