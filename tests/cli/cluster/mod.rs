//! Many processes. With `TERCET_TEST_POSTGRES` set, their store is PostgreSQL.

mod api;
mod faults;
mod scheduling;
mod security;
mod telemetry;
mod workers;

use crate::support::cluster::{Coordinator, joined, new_store};
use crate::support::process::Process;
use crate::support::provider::Provider;
use crate::support::{Sandbox, claim};

const QUICK: &str = "When did the Keld Bay barrier open?";

/// A coordinator with no worker yet.
fn cluster(model: &Provider) -> (Sandbox, Coordinator) {
    let sandbox = Sandbox::new();
    let coordinator = Coordinator::start(&mut sandbox.serve(&new_store(&sandbox), model));
    (sandbox, coordinator)
}

impl Coordinator {
    fn hire(&self, sandbox: &Sandbox, name: &str) -> Process {
        joined(&mut sandbox.worker(name, &[&self.door]))
    }
}

/// The report in `out` is audited, and says all that an untroubled run would.
#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    let report = sandbox.report();
    assert_eq!(report["state"], "done");
    assert_eq!(claim(&report, "£48 million")["verdict"], "disputed");
    let tasks = crate::support::cluster::tasks(sandbox, "out");
    assert!(tasks.iter().all(|task| task["failure"].is_null()), "{tasks:#?}");
}
