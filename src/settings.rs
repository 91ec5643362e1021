//! Settings, layered: defaults, the user's `tercet.toml`, `--config`, variables, then flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use config::{Config, Environment, File, FileFormat};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tercet_actors::Limits;
use tercet_proto::{ChatModel, FetchPolicy, LocalModels, ModelChoice, SearchService};

use crate::cli::Access;
use crate::exit::Failure;

const DEFAULTS: &str = include_str!("defaults.toml");
const OPENAI_URL: &str = "https://api.openai.com/v1";
const MIN_CONTEXT_TOKENS: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    model: ModelSettings,
    search: SearchSettings,
    fetch: FetchPolicy,
    run: RunSettings,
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
}

#[derive(Serialize, Deserialize)]
struct SearchSettings {
    services: Vec<String>,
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

fn http_url(url: &str, option: &str) -> Result<String, Failure> {
    let Some(rest) = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://")) else {
        return Err(Failure::usage(format!(
            "{option} needs an address that begins with http:// or https://, not {url}"
        )));
    };
    if rest.split('/').next().is_some_and(|host| host.contains('@')) {
        return Err(Failure::usage(format!(
            "the address in {option} holds a password, which would be stored with the job. Leave it out."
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
        let layered = layers.add_source(environment).build().map_err(invalid)?;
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
        let minimums = [
            ("run.slots", self.run.slots as u64, 1),
            ("run.task_deadline_secs", self.run.task_deadline_secs, 1),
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

    pub fn limits(&self) -> Limits {
        Limits {
            slots: self.run.slots,
            task_deadline: Duration::from_secs(self.run.task_deadline_secs),
            outage_patience: Duration::from_secs(self.run.outage_patience_secs),
        }
    }

    pub fn fetch_policy(&self, access: &Access) -> FetchPolicy {
        FetchPolicy {
            allow_private_hosts: self.fetch.allow_private_hosts || access.allow_private_hosts,
            ..self.fetch
        }
    }

    pub fn model(&self, flag: Option<&str>, access: &Access) -> Result<ModelChoice, Failure> {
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
    pub fn search(
        &self,
        flags: &[String],
        has_documents: bool,
    ) -> Result<Vec<SearchService>, Failure> {
        let named = if flags.is_empty() && !has_documents { &self.search.services } else { flags };
        let service = |entry: &String| match entry.split_once('=') {
            Some(("searxng", url)) => {
                Ok(SearchService::Searxng { url: http_url(url, "--search")? })
            }
            _ => Err(Failure::usage(format!(
                "cannot search with {entry}. Name a SearXNG instance, as --search searxng=URL."
            ))),
        };
        named.iter().map(service).collect()
    }
}
