//! A chat endpoint that derives its replies from the request, and misbehaves on demand.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::process::eventually;
use super::script;
use super::server::Server;

#[derive(Clone)]
pub struct Request {
    pub body: Value,
    pub key: Option<String>,
}

impl Request {
    /// The step that is being asked for, known by the shape of reply that the prompt demands.
    pub fn step(&self) -> &'static str {
        let shape = super::text(&self.body["messages"][0]["content"]).lines().last().unwrap();
        let signs = [
            ("success_criteria", "frame"),
            ("subquestions", "plan"),
            ("critical", "extract"),
            ("queries", "counter_queries"),
            ("insufficient", "direct"),
            ("no_counter_evidence", "inverse"),
            ("in_tension", "cross_reference"),
            ("checks", "check"),
            ("paragraphs", "write"),
            ("challenges", "challenge"),
            ("faults", "evaluate"),
        ];
        signs.into_iter().find(|(sign, _)| shape.contains(sign)).unwrap().1
    }

    pub fn prompt(&self) -> &str {
        super::text(&self.body["messages"][1]["content"])
    }

    /// The tokens in and out, if this is the reply.
    pub fn bill(&self, reply: &str) -> (usize, usize) {
        (self.prompt().len() / 4, reply.len() / 4)
    }

    pub fn is_repair(&self) -> bool {
        super::items(&self.body["messages"]).len() > 2
    }

    /// The data blocks whose name begins with `kind`: the rest of the name, and the content.
    pub fn blocks(&self, kind: &str) -> Vec<(&str, &str)> {
        let blocks = self
            .prompt()
            .split("<data name=\"")
            .skip(1)
            .filter_map(|block| block.split("\n</data>").next()?.split_once("\">\n"));
        blocks
            .filter_map(|(name, content)| Some((name.strip_prefix(kind)?.trim(), content)))
            .collect()
    }
}

pub enum Reply {
    Json(Value),
    Text(String),
    Error(u16, Value),
    Silence,
}

pub struct Provider {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
    tokens: Arc<AtomicUsize>,
    _server: Server,
}

/// Keeps the replies to one step back, so that a test can act while tasks are in flight.
#[derive(Clone, Default)]
pub struct Hold {
    reached: Arc<OnceLock<()>>,
    released: Arc<OnceLock<()>>,
}

impl Hold {
    pub fn reached(&self) {
        eventually("the held step", || self.reached.get());
    }

    pub fn release(&self) {
        let _ = self.released.set(());
    }
}

impl Provider {
    pub fn honest() -> Self {
        Self::with(|_, honest| Reply::Json(honest))
    }

    pub fn holding(step: &'static str) -> (Self, Hold) {
        let hold = Hold::default();
        let Hold { reached, released } = hold.clone();
        let provider = Self::with(move |request, honest| {
            if request.step() == step {
                let _ = reached.set(());
                released.wait();
            }
            Reply::Json(honest)
        });
        (provider, hold)
    }

    /// `behave` gets each request with the reply that an honest model would give.
    pub fn with(behave: impl Fn(&Request, Value) -> Reply + Send + Sync + 'static) -> Self {
        let log = Arc::<Mutex<Vec<Request>>>::default();
        let tokens = Arc::<AtomicUsize>::default();
        let (requests, billed) = (log.clone(), tokens.clone());
        let server = Server::start(move |uri, headers, body| {
            if uri.path() != "/v1/chat/completions" {
                return Some(StatusCode::NOT_FOUND.into_response());
            }
            let key = headers.get("authorization").map(|key| key.to_str().unwrap().to_owned());
            let request = Request { body: serde_json::from_str(body).unwrap(), key };
            requests.lock().unwrap().push(request.clone());
            let content = match behave(&request, script::honest_reply(&request)) {
                Reply::Json(value) => value.to_string(),
                Reply::Text(text) => text,
                Reply::Error(status, error) => {
                    let status = StatusCode::from_u16(status).unwrap();
                    return Some(
                        (status, [("retry-after", "0")], Json(json!({ "error": error })))
                            .into_response(),
                    );
                }
                Reply::Silence => return None,
            };
            let (input, output) = request.bill(&content);
            billed.fetch_add(input + output, Ordering::Relaxed);
            let usage = json!({ "prompt_tokens": input, "completion_tokens": output });
            Some(Json(json!({ "choices": [{ "finish_reason": "stop", "message": { "content": content } }], "usage": usage })).into_response())
        });
        Self { url: format!("{}/v1", server.url()), log, tokens, _server: server }
    }

    /// What it has billed, in and out.
    pub fn tokens(&self) -> usize {
        self.tokens.load(Ordering::Relaxed)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }
}
