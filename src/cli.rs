//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use tercet_proto::Depth;

/// Deep research that can be audited: every claim rests on a quote that code found in a stored source
#[derive(Parser)]
#[command(name = "tercet", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done; 1 failed, or an audit found a fault; 2 wrong usage or input; 3 research was cut short or found nothing; 130 interrupted."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// How to print results on stdout
    #[arg(long, global = true, value_enum, default_value_t = Format::Text, display_order = 100)]
    pub format: Format,

    /// Read settings from this TOML file, on top of your tercet.toml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,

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
    /// Research a question and write a dossier
    #[command(
        after_help = "Examples:\n  tercet research \"What did the barrier cost?\" --docs ./papers\n  tercet research \"...\" --search searxng=http://localhost:8888 --model openai:gpt-5"
    )]
    Research(Research),
    /// Recheck a dossier's hashes, quotes, citations and votes, with no model or network
    Audit {
        /// The dossier's folder
        dir: PathBuf,
    },
    /// List jobs, the newest first
    Jobs,
    /// Show how far a job has come
    Status(JobRef),
    /// Carry on with a job from its last finished task
    Resume {
        #[command(flatten)]
        job: JobRef,
        #[command(flatten)]
        access: Access,
    },
    /// Stop a job; it can still be resumed
    Cancel(JobRef),
    /// Write a finished job's dossier again
    Export {
        #[command(flatten)]
        job: JobRef,
        /// Where to write it
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct JobRef {
    /// The job's id, or the start of it
    pub id: String,
}

#[derive(Args)]
pub struct Research {
    /// What you want to know
    pub question: String,

    /// A file or folder to research: text, Markdown, HTML, PDF or JSON Lines; may repeat
    #[arg(long, value_name = "PATH")]
    pub docs: Vec<PathBuf>,

    /// A web search service, as `searxng=URL`; may repeat
    #[arg(long, value_name = "NAME=URL")]
    pub search: Vec<String>,

    /// `local` (the default), or `openai:NAME` for any server that speaks the OpenAI protocol
    #[arg(long, value_name = "PROVIDER:NAME")]
    pub model: Option<String>,

    #[command(flatten)]
    pub access: Access,

    /// How much work to do [default: judged from the question]
    #[arg(long, value_parser = depths())]
    pub depth: Option<Depth>,

    /// Where to write the dossier [default: RESEARCH/<name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Never stop to ask anything
    #[arg(long, short)]
    pub yes: bool,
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

fn depths() -> impl TypedValueParser<Value = Depth> {
    PossibleValuesParser::new(Depth::ALL.iter().map(|depth| depth.name()))
        .try_map(|name| Depth::from_name(&name).ok_or("not a depth"))
}
