//! The OpenAI Chat Completions protocol.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode, redirect};
use serde_json::{Value, json};
use tercet_method::{pattern, text};
use tercet_proto::{ChatModel, Provider, Receipt, Tokens, Usage};
use tracing::field::Empty;
use tracing::{Instrument, Span};

use crate::meter::token_bound;
use crate::{Meter, ModelError, Permit, root_cause};

const KEY_VARIABLE: &str = "OPENAI_API_KEY";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: u32 = 2;
/// What a server's chat template may add to a prompt.
const TEMPLATE_TOKENS: u64 = 128;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pattern!(
    OVERFLOW = r"(?i)context_length_exceeded|exceed_context_size|exceeds the context window|maximum (?:context|prompt) length|prompt is too long|input token count|available context size|longer than the context length|request too large"
);
pattern!(
    NO_CREDIT = r"(?i)insufficient_quota|credit_balance|spend_limit|usage_limit_exceeded|used all available credits"
);
pattern!(FORMAT_REFUSED = r"(?i)response_format|json_schema|json_object");

/// Ways to ask for JSON, from the strictest. Servers differ in which they accept.
const REPLY_FORMATS: usize = 3;

pub struct Endpoint {
    pub model: ChatModel,
    client: Client,
    key: Option<String>,
    /// The strictest reply format that the server has not refused.
    format: AtomicUsize,
    /// Whether the last call broke off. Such a call counts in full against a cap, so the next one
    /// waits until a free request is answered.
    broke_off: AtomicBool,
}

pub struct Completion {
    pub content: String,
    pub cut_off: bool,
}

/// A request for a reply that fits `schema`.
pub struct Request<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub messages: &'a [Value],
}

/// The kind of an error, without its message, in which a provider may quote the prompt.
fn error_type(error: &ModelError) -> &'static str {
    match error {
        ModelError::Unreachable { .. } => "unreachable",
        ModelError::Busy(_) => "busy",
        ModelError::Refused(_) => "refused",
        ModelError::Overflow => "overflow",
        ModelError::TimedOut(_) => "timeout",
        _ => "_OTHER",
    }
}

impl Endpoint {
    pub fn new(model: ChatModel) -> Result<Self, ModelError> {
        let builder =
            Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        let client = builder.timeout(Duration::from_secs(model.timeout_secs)).build();
        Ok(Self {
            client: client.map_err(|error| ModelError::Unreachable {
                url: model.url.clone(),
                cause: root_cause(&error),
            })?,
            key: std::env::var(KEY_VARIABLE)
                .ok()
                .map(|key| key.trim().to_owned())
                .filter(|key| !key.is_empty()),
            format: AtomicUsize::new(0),
            broke_off: AtomicBool::new(false),
            model,
        })
    }

    fn is_openai(&self) -> bool {
        self.model.url.starts_with("https://api.openai.com/")
    }

    fn url(&self, route: &str) -> String {
        format!(
            "{}/{route}",
            self.model.url.trim_end_matches('/').trim_end_matches("/chat/completions")
        )
    }

    /// The status, the seconds in `Retry-After`, and the body.
    async fn send(
        &self,
        request: RequestBuilder,
    ) -> reqwest::Result<(StatusCode, Option<u64>, String)> {
        let response = self.key.iter().fold(request, RequestBuilder::bearer_auth).send().await?;
        let wait = response
            .headers()
            .get("retry-after")
            .and_then(|value| value.to_str().ok()?.parse().ok());
        Ok((response.status(), wait, response.text().await?))
    }

    fn broken(&self, error: &reqwest::Error) -> ModelError {
        if error.is_timeout() && !error.is_connect() {
            ModelError::TimedOut(self.model.timeout_secs)
        } else {
            self.unreachable(error)
        }
    }

    fn unreachable(&self, error: &reqwest::Error) -> ModelError {
        ModelError::Unreachable { url: self.model.url.clone(), cause: root_cause(error) }
    }

    async fn list_models(&self) -> reqwest::Result<(StatusCode, Option<u64>, String)> {
        self.send(self.client.get(self.url("models")).timeout(CONNECT_TIMEOUT)).await
    }

    /// Costs nothing. Not every server lists its models, so any answer but a refusal will do.
    pub async fn probe(&self) -> Result<(), ModelError> {
        if self.is_openai() && self.key.is_none() {
            return Err(ModelError::Refused(format!(
                "OpenAI needs a key. Set {KEY_VARIABLE}, or name another server with --model-url."
            )));
        }
        match self.list_models().await.map_err(|error| self.broken(&error)) {
            Ok((StatusCode::UNAUTHORIZED, _, body)) => Err(self.classify(401, &body)),
            Ok(_) | Err(ModelError::TimedOut(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn body(&self, request: &Request<'_>, format: usize, max_tokens: u64) -> Value {
        let cap = if self.is_openai() { "max_completion_tokens" } else { "max_tokens" };
        let mut body =
            json!({ "model": self.model.name, cap: max_tokens, "messages": request.messages });
        let schema = json!({ "name": request.name, "strict": true, "schema": request.schema });
        if let Some(temperature) = self.model.temperature {
            body["temperature"] = temperature.into();
        }
        match format {
            0 => body["response_format"] = json!({ "type": "json_schema", "json_schema": schema }),
            1 => body["response_format"] = json!({ "type": "json_object" }),
            _ => {}
        }
        body
    }

    pub async fn complete(
        &self,
        request: &Request<'_>,
        meter: &Meter,
    ) -> Result<Completion, ModelError> {
        let messages = request.messages.iter().filter_map(|message| message["content"].as_str());
        let at_most = Tokens {
            input: messages.map(token_bound).sum::<u64>()
                + token_bound(&request.schema.to_string())
                + TEMPLATE_TOKENS,
            output: self.model.max_output_tokens as u64,
        };
        if self.broke_off.load(Ordering::Relaxed) {
            self.list_models().await.map_err(|error| self.unreachable(&error))?;
            self.broke_off.store(false, Ordering::Relaxed);
        }
        let mut retries = 0;
        loop {
            let permit = meter.permit(Provider::Chat(self.model.url.clone()), at_most).await;
            let mut permit = permit.map_err(ModelError::Forbidden)?;
            let format = self.format.load(Ordering::Relaxed);
            let span = self.span(request.name, permit.output_tokens);
            let call = self.call(request, format, &mut permit, meter);
            let outcome = call.instrument(span.clone()).await;
            if let Err(error) = &outcome {
                span.record("otel.status_code", "ERROR").record("error.type", error_type(error));
            }
            let wait = permit.receipt.retry_after_secs.map(Duration::from_secs);
            drop((permit, span));
            let pause = wait.unwrap_or(FIRST_PAUSE * 2_u32.pow(retries));
            match outcome {
                Ok(Some(completion)) => return Ok(completion),
                Ok(None) => drop(self.format.fetch_max(format + 1, Ordering::Relaxed)),
                Err(ModelError::Busy(_)) if retries < RETRIES && pause <= LONGEST_PAUSE => {
                    retries += 1;
                    tokio::time::sleep(pause).await;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Named by OpenTelemetry's conventions for generative AI. It holds no prompt and no reply.
    fn span(&self, step: &str, max_tokens: u64) -> Span {
        let address = reqwest::Url::parse(&self.model.url).ok();
        tracing::info_span!(
            "chat",
            otel.name = format!("chat {}", self.model.name),
            otel.kind = "client",
            otel.status_code = Empty,
            "error.type" = Empty,
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = "openai",
            "gen_ai.output.type" = "json",
            gen_ai.request.model = self.model.name,
            gen_ai.request.max_tokens = max_tokens as i64,
            gen_ai.request.temperature = self.model.temperature,
            gen_ai.response.model = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            server.address = address.as_ref().and_then(reqwest::Url::host_str),
            server.port =
                address.as_ref().and_then(reqwest::Url::port_or_known_default).map(i64::from),
            tercet.prompt = step,
        )
    }

    /// One request. `None` if the server refuses this reply format and a looser one remains.
    async fn call(
        &self,
        request: &Request<'_>,
        format: usize,
        permit: &mut Permit,
        meter: &Meter,
    ) -> Result<Option<Completion>, ModelError> {
        let body = self.body(request, format, permit.output_tokens);
        let post = self.client.post(self.url("chat/completions")).json(&body);
        let (status, wait, body) = self.send(post).await.map_err(|error| {
            if error.is_connect() {
                permit.receipt = Receipt::NOTHING_SPENT;
            } else if !error.is_timeout() {
                self.broke_off.store(true, Ordering::Relaxed);
            }
            self.broken(&error)
        })?;
        if status.is_success() {
            return self.read(&body, permit, meter).map(Some);
        }
        permit.receipt = Receipt { retry_after_secs: wait, ..Receipt::NOTHING_SPENT };
        let has_looser = format + 1 < REPLY_FORMATS;
        if matches!(status.as_u16(), 400 | 422) && has_looser && FORMAT_REFUSED.is_match(&body) {
            return Ok(None);
        }
        Err(self.classify(status.as_u16(), &body))
    }

    fn read(
        &self,
        body: &str,
        permit: &mut Permit,
        meter: &Meter,
    ) -> Result<Completion, ModelError> {
        let reply: Value =
            serde_json::from_str(body).map_err(|_| self.wrong_address("did not answer in JSON"))?;
        let choice = &reply["choices"][0];
        // Some gateways report a failure inside a 200.
        if let Some(error) =
            [&reply["error"], &choice["error"]].into_iter().find(|error| !error.is_null())
        {
            return Err(self.classify(error["code"].as_u64().map_or(503, |code| code as u16), body));
        }
        let count = |name: &str| reply["usage"][name].as_u64().unwrap_or(0);
        let input_tokens = count("prompt_tokens");
        let output_tokens =
            count("completion_tokens").max(count("total_tokens").saturating_sub(input_tokens));
        let tokens = Tokens { input: input_tokens, output: output_tokens };
        permit.receipt.spent = (tokens.total() > 0).then_some(tokens);
        Span::current()
            .record("gen_ai.response.model", reply["model"].as_str())
            .record("gen_ai.usage.input_tokens", input_tokens as i64)
            .record("gen_ai.usage.output_tokens", output_tokens as i64);
        meter.add(Usage {
            model_calls: 1,
            input_tokens,
            output_tokens,
            cost_usd: self.model.prices.map(|prices| tokens.cost(prices)),
            ..Usage::default()
        });
        if choice["message"]["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
            return Err(ModelError::BadReply("it refused the task".to_owned()));
        }
        Ok(Completion {
            content: choice["message"]["content"].as_str().unwrap_or_default().to_owned(),
            cut_off: choice["finish_reason"] == "length",
        })
    }

    fn wrong_address(&self, what: &str) -> ModelError {
        ModelError::Refused(format!(
            "{} {what}. Check the name in --model, and that --model-url is the API's base, which usually ends in /v1.",
            self.url("chat/completions")
        ))
    }

    fn classify(&self, status: u16, body: &str) -> ModelError {
        let reply: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &reply.get(0).unwrap_or(&reply)["error"];
        let mut said =
            error["message"].as_str().or(error.as_str()).unwrap_or("no reason given").to_owned();
        if let Some(key) = &self.key {
            said = said.replace(key, "(the key)");
        }
        let said = format!("{status}: {}", text::shorten(&text::one_line(&said), 240));
        match status {
            _ if status == 402 || NO_CREDIT.is_match(body) => ModelError::Refused(format!(
                "the model's account is out of credit ({said}). Add credit or raise its limit."
            )),
            _ if status == 413 || OVERFLOW.is_match(body) => ModelError::Overflow,
            401 | 403 => ModelError::Refused(format!(
                "the model's provider refused the key ({said}). Set {KEY_VARIABLE} to a valid one."
            )),
            300..=399 | 404 | 405 => self.wrong_address(&format!("answered {said}")),
            408 | 409 | 429 | 500.. => ModelError::Busy(said),
            _ => ModelError::BadReply(said),
        }
    }
}
