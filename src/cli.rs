//! The command line.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use tercet_proto::{Caps, Depth, Priority};

const MAX_CHILDREN: u64 = 256;

/// Deep research that can be audited: every claim rests on a quote that code found in a stored source
#[derive(Parser)]
#[command(name = "tercet", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done; 1 failed, or an audit found a fault; 2 wrong usage or input; 3 research was cut short or found nothing; 130 interrupted."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Options {
    /// How to print results on stdout
    #[arg(long, global = true, value_enum, default_value_t = Format::Text, display_order = 100)]
    pub format: Format,

    /// Read settings from this TOML file, on top of your tercet.toml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,

    /// The job store, as postgres://... or sqlite:PATH [default: a file in the data folder]
    #[arg(long, global = true, value_name = "URL", display_order = 100)]
    pub store: Option<String>,

    /// Log failed attempts and restarts on stderr; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    pub verbose: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Summary,
    Json,
    Jsonl,
}

#[derive(Subcommand)]
pub enum Command {
    /// Research a question, or a file of them, and write a dossier for each
    #[command(
        after_help = "Examples:\n  tercet research \"What did the barrier cost?\" --docs ./papers\n  tercet research \"...\" --search searxng=http://localhost:8888 --model openai:gpt-5\n  tercet research --questions night.csv --docs ./papers --server http://localhost:7700"
    )]
    Research(Box<Research>),
    /// Recheck a dossier's hashes, quotes, citations and votes, with no model or network
    Audit {
        /// The dossier's folder
        dir: PathBuf,
    },
    /// List jobs, the newest first
    Jobs(Servers),
    /// Show how far a job has come
    Status(JobRef),
    /// Carry on with a job from its last finished task, and write its dossier
    Resume(Resume),
    /// Stop a job, or a cluster's batch named by its folder; it can still be resumed
    Cancel(JobRef),
    /// Write a finished job's dossier again
    Export {
        #[command(flatten)]
        job: JobRef,
        /// Where to write it
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Delete old jobs from the store, and the sources that only they used
    Prune {
        /// How long ago a job must have ended, such as 30d
        #[arg(long, value_name = "AGE", value_parser = age)]
        older_than: Duration,
    },
    /// Run a coordinator, with its HTTP API
    Serve(Serve),
    /// Run tasks for a coordinator
    Worker(Worker),
    /// Look at a cluster, or make its certificates
    #[command(subcommand)]
    Cluster(Cluster),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Cluster {
    /// Show the leader, the workers, their load, the queue and restarts
    Status(Servers),
    /// Make the certificates for mutual TLS
    Certs {
        /// The folder to write them to
        dir: PathBuf,
    },
}

#[derive(Args)]
pub struct Servers {
    /// A cluster's API, such as `http://localhost:7700`; repeat it for each coordinator
    #[arg(long, value_name = "URL", conflicts_with = "store")]
    pub server: Vec<String>,
}

#[derive(Args)]
pub struct JobRef {
    /// The job's id, or the start of it
    pub id: String,

    #[command(flatten)]
    pub servers: Servers,
}

#[derive(Args)]
pub struct Research {
    /// What you want to know
    #[arg(required_unless_present = "questions")]
    pub question: Option<String>,

    /// A batch: JSON Lines or CSV with `question` and `id`, or a question a line
    #[arg(long, value_name = "FILE", conflicts_with = "question")]
    pub questions: Option<PathBuf>,

    /// A file or folder to research: text, Markdown, HTML, PDF or JSON Lines; may repeat
    #[arg(long, value_name = "PATH")]
    pub docs: Vec<PathBuf>,

    #[command(flatten)]
    pub services: Services,

    /// How much work to do [default: judged from the question]
    #[arg(long, value_parser = named(Depth::ALL, Depth::name))]
    pub depth: Option<Depth>,

    /// Where to write the dossier, or a batch's dossiers [default: RESEARCH/<name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    #[command(flatten)]
    pub running: Running,

    #[command(flatten)]
    pub servers: Servers,

    /// On a cluster, higher goes first
    #[arg(long, value_parser = named(Priority::ALL, Priority::name), default_value = "normal")]
    pub priority: Priority,

    /// Never stop to ask anything
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    pub job: JobRef,

    #[command(flatten)]
    pub access: Access,

    #[command(flatten)]
    pub running: Running,
}

/// How one run of a job goes.
#[derive(Args)]
pub struct Running {
    /// The most that a job may cost
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,

    /// The most tokens that a job may use, in and out
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,

    /// The longest that a job may run, such as 90s, 20m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,

    /// Run on this many worker processes of this machine
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(conflicts_with = "server", value_parser = count(0, MAX_CHILDREN))]
    pub workers: usize,

    /// Leave the job with the cluster, print its id and return
    #[arg(long, requires = "server")]
    pub detach: bool,
}

impl Running {
    pub fn caps(&self) -> Caps {
        let secs = self.max_time.map(|time| time.as_secs());
        Caps { cost_usd: self.max_cost, tokens: self.max_tokens, secs }
    }
}

#[derive(Args)]
pub struct Services {
    /// A web search service, as `searxng=URL`; may repeat
    #[arg(long, value_name = "NAME=URL")]
    pub search: Vec<String>,

    /// `local` (the default), or `openai:NAME` for any server that speaks the OpenAI protocol
    #[arg(long, value_name = "PROVIDER:NAME")]
    pub model: Option<String>,

    #[command(flatten)]
    pub access: Access,
}

/// How services are reached. Unlike what a job asks, this may change when it resumes.
#[derive(Args)]
pub struct Access {
    /// The chat model's base URL, which usually ends in /v1 [default: OpenAI's]
    #[arg(long, value_name = "URL")]
    pub model_url: Option<String>,

    /// Fetch pages from loopback and private addresses
    #[arg(long)]
    pub allow_private_hosts: bool,
}

#[derive(Args)]
pub struct Serve {
    /// Where the API listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7700", value_parser = socket)]
    pub listen: SocketAddr,

    /// Where workers join [default: 127.0.0.1:7701, or a free port if that is taken]
    #[arg(long, value_name = "HOST:PORT", value_parser = socket)]
    pub cluster_listen: Option<SocketAddr>,

    /// How many tasks this process runs itself [default: run.slots, or 0 with --workers]
    #[arg(long, value_name = "N")]
    pub slots: Option<usize>,

    /// Keep this many worker processes alive on this machine
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(value_parser = count(0, MAX_CHILDREN))]
    pub workers: usize,

    #[command(flatten)]
    pub services: Services,

    #[command(flatten)]
    pub security: Security,
}

#[derive(Args)]
pub struct Worker {
    /// A coordinator's --cluster-listen address; repeat it for each coordinator
    #[arg(long, value_name = "HOST:PORT", required = true, value_parser = host_and_port)]
    pub join: Vec<String>,

    /// How many tasks it runs at once [default: run.slots]
    #[arg(long, value_name = "N", value_parser = count(1, 10_000))]
    pub slots: Option<usize>,

    /// Its name in reports and in `cluster status` [default: host and process id]
    #[arg(long)]
    pub name: Option<String>,

    /// Answer /healthz and /readyz here
    #[arg(long, value_name = "HOST:PORT", value_parser = socket)]
    pub listen: Option<SocketAddr>,

    #[command(flatten)]
    pub security: Security,

    /// Started by --workers: keep quiet, and end when standard input closes
    #[arg(long, hide = true)]
    pub child: bool,
}

#[derive(Args)]
pub struct Security {
    /// The folder of certificates from `tercet cluster certs`
    #[arg(long, value_name = "DIR")]
    pub tls: Option<PathBuf>,

    /// Let the cluster's traffic cross the network unencrypted
    #[arg(long, conflicts_with = "tls")]
    pub insecure_no_tls: bool,
}

fn named<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|value| name(*value))).try_map(move |given| {
        all.iter().copied().find(|value| name(*value) == given).ok_or("not one of the values")
    })
}

fn count(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$').parse().map_err(|_| "give dollars as a number, such as 2.50")
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    if let Ok(seconds) = text.parse() {
        return Ok(Duration::from_secs(seconds));
    }
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days));
    span.and_then(Duration::try_from).map_err(|_| "give a length of time, such as 90s, 20m or 30d")
}

/// `30`, meant as days, would delete nearly everything.
fn age(text: &str) -> Result<Duration, &'static str> {
    if text.parse::<u64>().is_ok() {
        Err("give it a unit, such as 30d or 12h")
    } else {
        duration(text)
    }
}

fn socket(text: &str) -> Result<SocketAddr, String> {
    let hosts = text.to_socket_addrs().map_err(|error| format!("{error}; give HOST:PORT"))?;
    hosts.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".to_owned())
}

/// The name is not looked up yet: its host may not exist until later.
fn host_and_port(text: &str) -> Result<String, &'static str> {
    let (host, port) = text.rsplit_once(':').unwrap_or_default();
    if host.is_empty() || host.contains('/') || port.parse::<u16>().is_err() {
        return Err("give HOST:PORT, such as 127.0.0.1:7701");
    }
    Ok(text.to_owned())
}
