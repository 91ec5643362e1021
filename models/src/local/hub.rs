//! Model files, from a folder or from Hugging Face by way of its standard cache.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::StatusCode;
use sha2::{Digest as _, Sha256};
use tokio::fs;
use tokio::io::AsyncWriteExt;

use crate::{ModelError, root_cause};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
/// What older models have in place of a whole tokenizer.
pub const SPLIT_TOKENIZER: [&str; 2] = ["vocab.json", "merges.txt"];
const MAX_REDIRECTS: usize = 5;

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy)]
pub struct Download<'a> {
    pub model: &'a str,
    pub file: &'a str,
    pub received: u64,
    pub total: Option<u64>,
}

type Cause = Box<dyn Error + Send + Sync>;

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn cache_root() -> PathBuf {
    let caches = || {
        variable("XDG_CACHE_HOME")
            .map_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"), PathBuf::from)
    };
    let home = || variable("HF_HOME").map_or_else(|| caches().join("huggingface"), PathBuf::from);
    variable("HF_HUB_CACHE").map_or_else(|| home().join("hub"), PathBuf::from)
}

fn is_complete(folder: &Path) -> bool {
    let has = |file: &str| folder.join(file).is_file();
    has(CONFIG) && has(WEIGHTS) && (has(TOKENIZER) || SPLIT_TOKENIZER.into_iter().all(has))
}

/// The folder that holds a model's files. The hub is asked only if the cache lacks them.
pub async fn locate(
    model: &str,
    on_download: &(dyn Fn(Download) + Sync),
) -> Result<PathBuf, ModelError> {
    if Path::new(model).is_dir() {
        let cause = format!("the folder must hold {CONFIG}, {WEIGHTS} and {TOKENIZER}");
        return if is_complete(Path::new(model)) {
            Ok(model.into())
        } else {
            Err(ModelError::Weights { model: model.to_owned(), cause })
        };
    }
    let repository = cache_root().join(format!("models--{}", model.replace(['/', '\\'], "--")));
    if let Some(folder) = cached(&repository).await {
        return Ok(folder);
    }
    download(model, &repository, on_download).await.map_err(|cause| ModelError::Download {
        model: model.to_owned(),
        cause: cause.downcast_ref().map_or_else(|| cause.to_string(), root_cause),
    })
}

async fn cached(repository: &Path) -> Option<PathBuf> {
    let commit = fs::read_to_string(repository.join("refs/main")).await.ok()?;
    Some(repository.join("snapshots").join(commit.trim())).filter(|folder| is_complete(folder))
}

async fn download(
    model: &str,
    repository: &Path,
    on_download: &(dyn Fn(Download) + Sync),
) -> Result<PathBuf, Cause> {
    if variable("HF_HUB_OFFLINE").is_some_and(|value| value != "0") {
        return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
    }
    fs::create_dir_all(repository.join("refs")).await?;
    // Processes that start together take turns, and all but the first find the files there.
    let turn = std::fs::File::create(repository.join(".download.lock"))?;
    let _turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await??;
    if let Some(folder) = cached(repository).await {
        return Ok(folder);
    }

    let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_gzip()
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_mins(5))
        .build()?;
    let mut commit = None;
    let mut folder = PathBuf::new();
    let mut wanted = vec![WEIGHTS, TOKENIZER, CONFIG];
    while let Some(file) = wanted.pop() {
        let remote =
            open(&client, &format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/')))
                .await?;
        match remote.response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND if file == TOKENIZER => {
                wanted.extend(SPLIT_TOKENIZER);
                continue;
            }
            status => return Err(format!("{hub} answered {status} for {file}").into()),
        }
        let commit = commit
            .get_or_insert_with(|| remote.commit.clone().unwrap_or_else(|| "main".to_owned()));
        folder = repository.join("snapshots").join(&commit);
        fs::create_dir_all(&folder).await?;
        if !folder.join(file).is_file() {
            save(remote, &folder.join(file), |received, total| {
                on_download(Download { model, file, received, total });
            })
            .await?;
        }
        fs::write(repository.join("refs/main"), commit).await?;
    }
    Ok(folder)
}

struct Remote {
    response: reqwest::Response,
    commit: Option<String>,
    sha256: Option<String>,
}

/// Follows redirects by hand, because the commit and the hash come on the first response.
async fn open(client: &reqwest::Client, url: &str) -> Result<Remote, Cause> {
    let mut url = reqwest::Url::parse(url)?;
    let (mut commit, mut sha256) = (None, None);
    for _ in 0..=MAX_REDIRECTS {
        let response = client.get(url.clone()).send().await?;
        let header =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let hash = |name: &str, digits: usize| {
            let value = header(name)?.trim_matches('"');
            (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
                .then(|| value.to_owned())
        };
        commit = commit.or_else(|| hash("x-repo-commit", 40));
        sha256 = sha256.or_else(|| hash("x-linked-etag", 64));
        match header("location") {
            Some(location) if response.status().is_redirection() => url = url.join(location)?,
            _ => return Ok(Remote { response, commit, sha256 }),
        }
    }
    Err("the hub redirects without end".into())
}

/// Writes beside the target and renames, so that a broken download never looks complete.
async fn save(
    mut remote: Remote,
    target: &Path,
    report: impl Fn(u64, Option<u64>),
) -> Result<(), Cause> {
    let partial = target.with_extension("incomplete");
    let mut file = fs::File::create(&partial).await?;
    let (total, mut received, mut hash) = (remote.response.content_length(), 0, Sha256::new());
    while let Some(chunk) = remote.response.chunk().await? {
        file.write_all(&chunk).await?;
        hash.update(&chunk);
        received += chunk.len() as u64;
        report(received, total);
    }
    file.sync_all().await?;
    if remote
        .sha256
        .is_some_and(|expected| expected != tercet_proto::Digest::from_bytes(&hash.finalize()).0)
    {
        return Err("the file arrived damaged".into());
    }
    Ok(fs::rename(partial, target).await?)
}
