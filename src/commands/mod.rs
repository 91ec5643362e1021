//! One module for each group of commands, and for what they share.

mod audit;
mod batch;
mod cluster;
mod deliver;
mod documents;
mod here;
mod jobs;
mod remote;
mod research;
mod resume;
mod serve;
mod venue;
mod worker;

use clap::CommandFactory;
use tercet_server::Client;
use tercet_store::{JobRecord, Store, StoreError};

use crate::cli::{Cli, Cluster, Command, Options, Servers};
use crate::exit::{Exit, Failure};
use crate::output;
use crate::settings::{self, Settings};

/// What every command that touches jobs starts from.
pub struct App {
    settings: Settings,
    options: Options,
}

pub async fn run(cli: Cli, settings: Result<Settings, Failure>) -> Result<Exit, Failure> {
    let format = cli.options.format;
    let app = settings.map(|settings| App { settings, options: cli.options });
    match cli.command {
        Command::Research(arguments) => research::research(&app?, &arguments).await,
        Command::Resume(arguments) => resume::resume(&app?, &arguments).await,
        Command::Export { job, out } => resume::export(&app?, &job, &out).await,
        Command::Audit { dir } => audit::audit(&dir, format),
        Command::Jobs(servers) => jobs::list(&app?, &servers).await,
        Command::Status(job) => jobs::status(&app?, &job).await,
        Command::Cancel(job) => jobs::cancel(&app?, &job).await,
        Command::Prune { older_than } => jobs::prune(&app?, older_than).await,
        Command::Serve(arguments) => serve::serve(&app?, &arguments).await,
        Command::Worker(arguments) => worker::work(&app?, &arguments).await,
        Command::Cluster(Cluster::Status(servers)) => cluster::status(&app?, &servers).await,
        Command::Cluster(Cluster::Certs { dir }) => cluster::certificates(&dir, format),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tercet", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Done)
        }
    }
}

/// A failure of the store, which may be the user's mistake.
fn of_store(error: StoreError) -> Failure {
    match error {
        StoreError::NoJob(_) | StoreError::AmbiguousJob(_) | StoreError::BadAddress => {
            Failure::usage(error)
        }
        other => other.into(),
    }
}

impl App {
    async fn store(&self) -> Result<Store, Failure> {
        let url = self.options.store.as_deref().or(self.settings.store_url());
        Store::open(&settings::home()?, url).await.map_err(of_store)
    }

    async fn find_job(&self, id: &str) -> Result<(Store, JobRecord), Failure> {
        let store = self.store().await?;
        let job = store.job(id.trim()).await.map_err(of_store)?;
        Ok((store, job))
    }

    /// `None` without `--server`.
    fn client(&self, Servers { server }: &Servers) -> Result<Option<Client>, Failure> {
        let urls = server.iter().map(|url| settings::http_url(url, "--server"));
        let urls: Vec<String> = urls.collect::<Result<_, _>>()?;
        let client = (!urls.is_empty()).then(|| Client::new(urls, self.settings.server.token()));
        Ok(client.transpose()?)
    }
}

impl Servers {
    /// As they would end a command.
    fn flags(&self) -> String {
        self.server.iter().flat_map(|url| [" --server ", url]).collect()
    }

    /// The command that carries on with a job.
    fn resume_command(&self, job: &tercet_proto::JobId) -> String {
        format!("tercet resume {job}{}", self.flags())
    }
}
