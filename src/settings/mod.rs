//! Settings, layered: defaults, the user's `tercet.toml`, `--config`, variables, then flags.

mod cluster;

use std::path::{Path, PathBuf};
use std::time::Duration;

use config::{Config, Environment, File, FileFormat};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tercet_actors::{Limits, Rates};
use tercet_proto::{ChatModel, FetchPolicy, LocalModels, ModelChoice, SearchService, Setup};

use crate::cli::{Access, Services};
use crate::exit::Failure;
pub use cluster::SECRET_VARIABLE;
use cluster::{ClusterSettings, ServerSettings, TOKEN_VARIABLE};

const DEFAULTS: &str = include_str!("defaults.toml");
const OPENAI_URL: &str = "https://api.openai.com/v1";
const MIN_CONTEXT_TOKENS: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    model: ModelSettings,
    search: SearchSettings,
    fetch: FetchPolicy,
    run: RunSettings,
    store: StoreSettings,
    pub server: ServerSettings,
    pub cluster: ClusterSettings,
    telemetry: TelemetrySettings,
}

#[derive(Serialize, Deserialize)]
struct ModelSettings {
    name: String,
    url: Option<String>,
    ranker: String,
    judge: String,
    reader: String,
    context_tokens: usize,
    max_output_tokens: usize,
    timeout_secs: u64,
    temperature: Option<f64>,
    input_price: Option<f64>,
    output_price: Option<f64>,
    requests_per_minute: Option<u64>,
    tokens_per_minute: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct SearchSettings {
    services: Vec<String>,
    requests_per_minute: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoreSettings {
    url: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct TelemetrySettings {
    endpoint: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct RunSettings {
    slots: usize,
    task_deadline_secs: u64,
    outage_patience_secs: u64,
}

fn chosen_home() -> Option<PathBuf> {
    std::env::var_os("TERCET_HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

/// Where the store and the indexes are kept.
pub fn home() -> Result<PathBuf, Failure> {
    let standard = || dirs::data_dir().map(|data| data.join("tercet"));
    chosen_home()
        .or_else(standard)
        .ok_or_else(|| Failure::usage("this system has no data folder. Set TERCET_HOME to one."))
}

/// The dotted names of the values in a table of tables.
fn keys(settings: &Value) -> Vec<String> {
    let sections = settings.as_object().into_iter().flatten();
    let names = sections.flat_map(|(section, values)| match values.as_object() {
        Some(values) => values.keys().map(|key| format!("{section}.{key}")).collect(),
        None => vec![section.clone()],
    });
    names.collect()
}

fn toml_file(path: &Path) -> Result<impl config::Source + Send + Sync + 'static, Failure> {
    let unreadable = |cause: String| {
        Failure::usage(format!("cannot read the settings in {}: {cause}", path.display()))
    };
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let text =
        tercet_sources::decode_text(&bytes).map_err(|error| unreadable(error.to_string()))?;
    Config::builder()
        .add_source(File::from_str(&text, FileFormat::Toml))
        .build()
        .map_err(|error| unreadable(error.to_string()))
}

pub fn http_url(url: &str, option: &str) -> Result<String, Failure> {
    let Some(rest) = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://")) else {
        return Err(Failure::usage(format!(
            "{option} needs an address that begins with http:// or https://, not {url}"
        )));
    };
    if rest.split('/').next().is_some_and(|host| host.contains('@')) {
        return Err(Failure::usage(format!(
            "the address in {option} holds a password, which would be stored or shown. Leave it out."
        )));
    }
    Ok(url.to_owned())
}

impl Settings {
    pub fn load(extra: Option<&Path>) -> Result<Self, Failure> {
        let folder =
            chosen_home().or_else(|| dirs::config_dir().map(|config| config.join("tercet")));
        let own = folder.map(|folder| folder.join("tercet.toml")).filter(|path| path.exists());
        let mut layers = Config::builder().add_source(File::from_str(DEFAULTS, FileFormat::Toml));
        for path in own.as_deref().into_iter().chain(extra) {
            layers = layers.add_source(toml_file(path)?);
        }
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let environment = Environment::with_prefix("TERCET")
            .prefix_separator("_")
            .separator("__")
            .try_parsing(true)
            .list_separator(",")
            .with_list_parse_key("search.services")
            .source(Some(variables.filter(|(name, _)| name.contains("__")).collect()));
        let invalid = |error| Failure::usage(format!("a setting is wrong: {error}"));
        layers = layers.add_source(environment);
        // A secret that looks like a number must not be read as one.
        for (key, variable) in
            [("cluster.secret", SECRET_VARIABLE), ("server.token", TOKEN_VARIABLE)]
        {
            layers =
                layers.set_override_option(key, std::env::var(variable).ok()).map_err(invalid)?;
        }
        let layered = layers.build().map_err(invalid)?;
        let settings: Self = layered.clone().try_deserialize().map_err(invalid)?;

        let known = keys(&serde_json::to_value(&settings)?);
        if let Some(unknown) = keys(&layered.try_deserialize().map_err(invalid)?)
            .into_iter()
            .find(|key| !known.contains(key))
        {
            let nearest = known.iter().min_by_key(|key| strsim::damerau_levenshtein(key, &unknown));
            return Err(Failure::usage(format!(
                "there is no setting {unknown}. Did you mean {}?",
                nearest.map_or("", String::as_str)
            )));
        }
        settings.checked()
    }

    fn checked(self) -> Result<Self, Failure> {
        self.trace_endpoint().map(|url| http_url(url, "telemetry.endpoint")).transpose()?;
        let minimums = [
            ("run.slots", self.run.slots as u64, 1),
            ("run.task_deadline_secs", self.run.task_deadline_secs, 1),
            ("server.max_queued", self.server.max_queued, 1),
            ("cluster.timeout_secs", self.cluster.timeout_secs, 2),
            ("cluster.lease_secs", self.cluster.lease_secs, 2),
            ("model.requests_per_minute", self.model.requests_per_minute.unwrap_or(1), 1),
            ("model.tokens_per_minute", self.model.tokens_per_minute.unwrap_or(1), 1),
            ("search.requests_per_minute", self.search.requests_per_minute.unwrap_or(1), 1),
            ("fetch.timeout_secs", self.fetch.timeout_secs, 1),
            ("model.timeout_secs", self.model.timeout_secs, 1),
            ("model.max_output_tokens", self.model.max_output_tokens as u64, 1),
            ("model.context_tokens", self.model.context_tokens as u64, MIN_CONTEXT_TOKENS as u64),
        ];
        match minimums.into_iter().find(|(_, value, least)| value < least) {
            Some((key, _, least)) => {
                Err(Failure::usage(format!("the setting {key} must be at least {least}")))
            }
            None => Ok(self),
        }
    }

    pub fn slots(&self) -> usize {
        self.run.slots
    }

    pub fn store_url(&self) -> Option<&str> {
        self.store.url.as_deref().filter(|url| !url.is_empty())
    }

    pub fn trace_endpoint(&self) -> Option<&str> {
        self.telemetry.endpoint.as_deref().filter(|url| !url.is_empty())
    }

    /// The services of a job that is accepted today. It has no documents yet.
    pub fn setup(&self, flags: &Services, has_documents: bool) -> Result<Setup, Failure> {
        Ok(Setup {
            date: jiff::Timestamp::now().strftime("%Y-%m-%d").to_string(),
            model: self.model(flags.model.as_deref(), &flags.access)?,
            corpus: None,
            search: self.search(&flags.search, has_documents)?,
            fetch: self.fetch_policy(&flags.access),
        })
    }

    pub fn limits(&self) -> Limits {
        Limits {
            task_deadline: Duration::from_secs(self.run.task_deadline_secs),
            outage_patience: Duration::from_secs(self.run.outage_patience_secs),
            rates: Rates {
                model_requests: self.model.requests_per_minute,
                model_tokens: self.model.tokens_per_minute,
                searches: self.search.requests_per_minute,
            },
        }
    }

    pub fn fetch_policy(&self, access: &Access) -> FetchPolicy {
        FetchPolicy {
            allow_private_hosts: self.fetch.allow_private_hosts || access.allow_private_hosts,
            ..self.fetch
        }
    }

    fn model(&self, flag: Option<&str>, access: &Access) -> Result<ModelChoice, Failure> {
        let model = &self.model;
        let name = flag.unwrap_or(&model.name);
        match name.split_once(':') {
            None if name == "local" && access.model_url.is_some() => Err(Failure::usage(
                "--model-url is for a chat model. Name one too, with --model openai:NAME.",
            )),
            None if name == "local" => {
                let located = |name: &String| {
                    std::fs::canonicalize(name)
                        .map_or_else(|_| name.clone(), |path| path.display().to_string())
                };
                Ok(ModelChoice::Local(LocalModels {
                    ranker: located(&model.ranker),
                    judge: located(&model.judge),
                    reader: located(&model.reader),
                }))
            }
            Some(("openai", name)) if !name.is_empty() => Ok(ModelChoice::Chat(self.chat_model(
                name,
                model.url.as_deref().unwrap_or(OPENAI_URL),
                access,
            )?)),
            _ => Err(Failure::usage(format!(
                "there is no model {name}. Use local, or openai:NAME with --model-url for any server that speaks the OpenAI protocol."
            ))),
        }
    }

    pub fn chat_model(&self, name: &str, url: &str, access: &Access) -> Result<ChatModel, Failure> {
        let model = &self.model;
        Ok(ChatModel {
            name: name.to_owned(),
            url: http_url(access.model_url.as_deref().unwrap_or(url), "--model-url")?,
            context_tokens: model.context_tokens,
            max_output_tokens: model.max_output_tokens,
            timeout_secs: model.timeout_secs,
            temperature: model.temperature,
            prices: model.input_price.zip(model.output_price),
        })
    }

    /// The services named by flags. Those in the settings serve only when no documents are given,
    /// so that words from private documents never leave the machine unasked.
    fn search(&self, flags: &[String], has_documents: bool) -> Result<Vec<SearchService>, Failure> {
        let named = if flags.is_empty() && !has_documents { &self.search.services } else { flags };
        let service = |entry: &String| match entry.split_once('=') {
            Some(("searxng", url)) => {
                Ok(SearchService::Searxng { url: http_url(url, "--search")? })
            }
            _ => Err(Failure::usage(format!(
                "cannot search with {entry}. Name a SearXNG instance, as --search searxng=URL."
            ))),
        };
        named.iter().filter(|entry| !entry.is_empty()).map(service).collect()
    }
}
