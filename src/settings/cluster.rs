//! The settings of a server and its cluster, and what listening beyond loopback demands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tercet_cluster::{Side, Tls, Trust};

use crate::cli::Security;
use crate::exit::Failure;

pub const SECRET_VARIABLE: &str = "TERCET_CLUSTER__SECRET";
pub const TOKEN_VARIABLE: &str = "TERCET_SERVER__TOKEN";
const SHORTEST_SECRET: usize = 16;
/// Loopback needs no secret, and the handshake needs some word.
const LOOPBACK_SECRET: &str = "loopback";

#[derive(Serialize, Deserialize)]
pub struct ServerSettings {
    token: Option<String>,
    pub max_queued: u64,
    pub outage_patience_secs: u64,
}

#[derive(Serialize, Deserialize)]
pub struct ClusterSettings {
    secret: Option<String>,
    tls: Option<PathBuf>,
    insecure_no_tls: bool,
    pub timeout_secs: u64,
    pub lease_secs: u64,
    pub drain_secs: u64,
}

/// A secret from a file often ends in a line break.
fn given(secret: Option<&str>) -> Option<&str> {
    secret.map(str::trim).filter(|secret| !secret.is_empty())
}

fn demand(secret: Option<&str>, variable: &str, what: &str) -> Result<(), Failure> {
    if secret.is_some_and(|secret| secret.len() >= SHORTEST_SECRET) {
        return Ok(());
    }
    Err(Failure::usage(format!(
        "{what} beyond loopback needs {variable}, of at least {SHORTEST_SECRET} characters. `openssl rand -hex 24` makes one."
    )))
}

impl ServerSettings {
    pub fn token(&self) -> Option<String> {
        given(self.token.as_deref()).map(str::to_owned)
    }

    pub fn demand_token(&self) -> Result<(), Failure> {
        demand(self.token().as_deref(), TOKEN_VARIABLE, "an API")
    }
}

impl ClusterSettings {
    pub fn certificates<'a>(&'a self, flags: &'a Security) -> Option<&'a Path> {
        let folder = flags.tls.as_deref().or(self.tls.as_deref());
        folder.filter(|folder| !flags.insecure_no_tls && !folder.as_os_str().is_empty())
    }

    pub fn trust(&self, side: Side, flags: &Security, is_loopback: bool) -> Result<Trust, Failure> {
        let (secret, certificates) = (given(self.secret.as_deref()), self.certificates(flags));
        if !is_loopback {
            demand(secret, SECRET_VARIABLE, "a cluster")?;
            if certificates.is_none() && !flags.insecure_no_tls && !self.insecure_no_tls {
                return Err(Failure::usage(
                    "a cluster beyond loopback needs mutual TLS. Make certificates with `tercet cluster certs DIR` and give --tls DIR, or on a network that you trust, --insecure-no-tls.",
                ));
            }
        }
        let tls = certificates.map(|folder| Tls::load(folder, side)).transpose();
        let secret = secret.unwrap_or(LOOPBACK_SECRET).to_owned();
        Ok(Trust { tls: tls.map_err(Failure::usage)?, secret, ..self.private_trust() })
    }

    /// For workers that only this process starts.
    pub fn private_trust(&self) -> Trust {
        let timeout = Duration::from_secs(self.timeout_secs);
        Trust { secret: tercet_cluster::random_secret(), tls: None, timeout }
    }
}
