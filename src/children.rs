//! Worker processes of this machine, kept alive by their parent.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tercet_cluster::Trust;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::cli::Options;
use crate::settings::SECRET_VARIABLE;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A child ends when its standard input closes, so none outlives even a killed parent.
pub struct Children {
    keepers: JoinSet<()>,
    wanted: watch::Sender<bool>,
}

/// How the children reach their parent.
pub struct Parent<'a> {
    pub address: SocketAddr,
    pub trust: &'a Trust,
    pub certificates: Option<&'a Path>,
    /// The start of each child's name.
    pub name: &'a str,
}

impl Children {
    pub fn start(count: usize, parent: &Parent<'_>, options: &Options) -> std::io::Result<Self> {
        let mut address = parent.address;
        if address.ip().is_unspecified() {
            let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
            address.set_ip(if address.is_ipv4() { v4 } else { v6 });
        }
        let (mut keepers, wanted) = (JoinSet::new(), watch::Sender::new(true));
        for number in 1..=count {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(["worker", "--child", "--join", &address.to_string(), "--name"]);
            command.arg(format!("{}-{number}", parent.name));
            match parent.certificates {
                Some(folder) => command.arg("--tls").arg(folder),
                None => command.arg("--insecure-no-tls"),
            };
            if let Some(config) = &options.config {
                command.arg("--config").arg(config);
            }
            command.args(std::iter::repeat_n("-v", options.verbose.into()));
            command.env(SECRET_VARIABLE, &parent.trust.secret);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true);
            // Ctrl-C is for the parent alone.
            #[cfg(unix)]
            command.process_group(0);
            keepers.spawn(keep_alive(command, wanted.subscribe()));
        }
        Ok(Self { keepers, wanted })
    }

    /// Lets them drain, and kills those that take longer.
    pub async fn dismiss(self, patience: Duration) {
        self.wanted.send_replace(false);
        let _ = tokio::time::timeout(patience, self.keepers.join_all()).await;
    }
}

async fn keep_alive(mut command: Command, mut wanted: watch::Receiver<bool>) {
    let mut pause = SHORTEST_PAUSE;
    while *wanted.borrow() {
        let began = Instant::now();
        let ending = match command.spawn() {
            Ok(mut child) => {
                let lifeline = child.stdin.take();
                let ending = tokio::select! {
                    ending = child.wait() => Some(ending),
                    _ = wanted.changed() => None,
                };
                drop(lifeline);
                let Some(ending) = ending else { return drop(child.wait().await) };
                ending.map_or_else(|error| error.to_string(), |status| status.to_string())
            }
            Err(error) => error.to_string(),
        };
        tracing::warn!("restarting a worker process: {ending}");
        pause = if began.elapsed() > LONGEST_PAUSE { SHORTEST_PAUSE } else { pause * 2 };
        pause = pause.min(LONGEST_PAUSE);
        let _ = tokio::time::timeout(pause, wanted.changed()).await;
    }
}
