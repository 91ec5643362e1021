//! The `tercet` command: arguments, settings, logging and wiring. The rules live in the crates.

mod cli;
mod commands;
mod exit;
mod output;
mod progress;
mod settings;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::cli::Cli;

fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging(cli.verbose);
    let outcome = tokio::runtime::Runtime::new().map_err(exit::Failure::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::run(cli));
        // An encoder may be in the middle of a batch that nobody wants any more.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(exit::Failure::report).into()
}

fn start_logging(verbosity: u8) {
    let level = ["off", "tercet=warn", "tercet=debug"][usize::from(verbosity.min(2))];
    let filter = EnvFilter::try_from_env("TERCET_LOG").unwrap_or_else(|_| EnvFilter::new(level));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    // Supervisors and readers recover from panics and report them in their own words.
    let standard = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() == Some("main") {
            standard(panic);
        } else {
            tracing::warn!("{panic}");
        }
    }));
}
