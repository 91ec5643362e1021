//! One module for each group of commands.

mod audit;
mod jobs;
mod research;
mod run;

use clap::CommandFactory;
use tercet_store::{JobRecord, Store, StoreError};

use crate::cli::{Cli, Command, JobRef};
use crate::exit::{Exit, Failure};
use crate::output;
use crate::settings::{self, Settings};

pub async fn run(Cli { command, format, config, .. }: Cli) -> Result<Exit, Failure> {
    let settings = || Settings::load(config.as_deref());
    match command {
        Command::Research(arguments) => research::research(arguments, &settings()?, format).await,
        Command::Resume { job, access } => run::resume(&job, &access, &settings()?, format).await,
        Command::Export { job, out } => run::export(&job, &out, format).await,
        Command::Audit { dir } => audit::audit(&dir, format),
        Command::Jobs => jobs::list(format).await,
        Command::Status(job) => jobs::status(&job, format).await,
        Command::Cancel(job) => jobs::cancel(&job, format).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tercet", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Done)
        }
    }
}

async fn open_store() -> Result<Store, Failure> {
    Ok(Store::open(&settings::home()?).await?)
}

async fn find_job(job: &JobRef) -> Result<(Store, JobRecord), Failure> {
    let store = open_store().await?;
    match store.job(job.id.trim()).await {
        Ok(record) => Ok((store, record)),
        Err(error @ (StoreError::NoJob(_) | StoreError::AmbiguousJob(_))) => {
            Err(Failure::usage(error))
        }
        Err(error) => Err(error.into()),
    }
}
