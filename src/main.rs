//! The `tercet` command: arguments, settings, logging and wiring. The rules live in the crates.

mod children;
mod cli;
mod commands;
mod exit;
mod output;
mod progress;
mod settings;
mod signals;
mod telemetry;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::exit::{Exit, Failure};
use crate::settings::Settings;
use crate::telemetry::Telemetry;

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(Failure::report).into()
}

fn run(cli: Cli) -> Result<Exit, Failure> {
    let settings = Settings::load(cli.options.config.as_deref());
    let (role, is_service) = match &cli.command {
        Command::Serve(_) => (Some("coordinator"), true),
        Command::Worker(worker) => (Some("worker"), !worker.child),
        Command::Research(_) | Command::Resume(_) => (Some("coordinator"), false),
        _ => (None, false),
    };
    let log = match (cli.options.verbose, is_service) {
        (0, false) => "off",
        (1, false) => "tercet=warn",
        (0, true) => "tercet=info",
        _ => "tercet=debug",
    };
    let endpoint = settings.as_ref().ok().and_then(Settings::trace_endpoint);
    let _telemetry = Telemetry::start(log, endpoint, role)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(Box::pin(commands::run(cli, settings)));
    // An encoder may be in the middle of a batch that nobody wants any more.
    runtime.shutdown_background();
    outcome
}
