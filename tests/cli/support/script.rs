//! What an honest but literal-minded model would reply, worked out from the prompt's words.

use serde_json::{Value, json};
use tercet_method::{figures, question, text};

use super::provider::Request;

fn field<'a>(content: &'a str, label: &str) -> &'a str {
    content.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default()
}

/// Each sentence of the passages shown, with its passage's number.
fn sentences(request: &Request) -> Vec<(usize, &str)> {
    let passages = request.blocks("passage").into_iter().map(|(number, content)| {
        (number.parse().unwrap(), content.split_once("Text: ").unwrap().1)
    });
    passages
        .flat_map(|(number, body)| {
            text::sentences(body).into_iter().map(move |range| (number, &body[range]))
        })
        .collect()
}

fn share(of: &str, within: &str) -> f64 {
    text::coverage(&text::terms(of), &text::terms(within))
}

fn states(sentence: &str, claim: &str) -> bool {
    share(claim, sentence) > 0.99
}

/// The same words with another figure.
fn rivals(sentence: &str, claim: &str) -> bool {
    share(claim, sentence) > 0.8
        && !figures::quantities(sentence).is_empty()
        && figures::first_unquoted(claim, sentence, claim).is_some()
}

fn vote(
    request: &Request,
    test: fn(&str, &str) -> bool,
    stance: &str,
    [found, not_found]: [&str; 2],
) -> Value {
    let claim = request.blocks("claim")[0].1;
    let matching = sentences(request).into_iter().filter(|(_, sentence)| test(sentence, claim));
    let evidence: Vec<Value> = matching
        .map(|(passage, quote)| json!({ "passage": passage, "quote": quote, "stance": stance }))
        .collect();
    json!({ "vote": if evidence.is_empty() { not_found } else { found }, "evidence": evidence, "reason": "By the words." })
}

fn extract(request: &Request) -> Value {
    let asked = field(request.prompt(), "Your subquestion: ");
    let mut answers: Vec<_> = sentences(request)
        .into_iter()
        .filter(|(_, sentence)| share(asked, sentence) > 0.9 && sentence.ends_with('.'))
        .collect();
    answers.sort_by_key(|(_, sentence)| (sentence.len(), *sentence));
    answers.dedup_by_key(|(_, sentence)| *sentence);
    let claims = answers.iter().map(|(passage, quote)| json!({ "passage": passage, "quote": quote, "claim": quote, "critical": true }));
    json!({ "claims": claims.collect::<Value>() })
}

fn check(request: &Request) -> Value {
    let checks = request.blocks("statement").into_iter().map(|(number, content)| {
        let (statement, cited) = content.split_once('\n').unwrap();
        let quoted: Vec<&str> = cited.lines().filter(|line| line.starts_with("> ")).collect();
        let support = if states(&quoted.join(" "), statement.split_once(": ").unwrap().1) { "full" } else { "drifting" };
        json!({ "statement": number.parse::<usize>().unwrap(), "reason": "By the words.", "support": support })
    });
    json!({ "checks": checks.collect::<Value>() })
}

fn write(request: &Request) -> Value {
    if request.prompt().contains("IMPLICATIONS") || !request.blocks("rejected").is_empty() {
        return json!({ "paragraphs": [] });
    }
    let sentences = request
        .blocks("claim")
        .into_iter()
        .map(|(id, content)| json!({ "claims": [id], "text": content.lines().next() }));
    json!({ "paragraphs": [{ "sentences": sentences.collect::<Value>() }] })
}

pub fn honest_reply(request: &Request) -> Value {
    match request.step() {
        "frame" => json!({ "scope": "", "success_criteria": ["An answer"], "kind": "analysis" }),
        "plan" => {
            let contract =
                question::plain_contract(field(request.prompt(), "Question: "), None, "");
            let parts = question::plain_plan(&contract, &[]).subquestions.into_iter();
            let parts = parts.map(|part| json!({ "question": part.text, "heading": part.heading, "queries": part.queries }));
            json!({ "perspectives": [], "subquestions": parts.collect::<Value>() })
        }
        "extract" => extract(request),
        "counter_queries" => {
            json!({ "queries": [question::keywords(request.blocks("claim")[0].1)] })
        }
        "direct" => vote(request, states, "supports", ["supported", "insufficient"]),
        "inverse" => {
            vote(request, rivals, "contradicts", ["strong_counter_evidence", "no_counter_evidence"])
        }
        "cross_reference" => vote(request, rivals, "contradicts", ["contradicts", "consistent"]),
        "check" => check(request),
        "write" => write(request),
        "challenge" => json!({ "challenges": [] }),
        _ => json!({ "faults": [] }),
    }
}
