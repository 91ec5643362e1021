//! `tercet worker`.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tercet_actors::{Halt, Worker};
use tercet_cluster::{Node, Side};
use tercet_method::text::{one_line, shorten};
use tokio::sync::watch;

use super::{App, serve};
use crate::exit::{Exit, Failure};
use crate::{cli, signals, telemetry};

const NAME_CHARS: usize = 80;

fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub async fn work(app: &App, arguments: &cli::Worker) -> Result<Exit, Failure> {
    let cluster = &app.settings.cluster;
    let on_loopback = arguments.join.iter().all(|address| is_loopback(address));
    let trust = cluster.trust(Side::Worker, &arguments.security, on_loopback)?;
    let stop = signals::interruption()?;
    let name = arguments.name.clone().unwrap_or_else(telemetry::process_name);
    let slots = arguments.slots.unwrap_or(app.settings.slots());
    let worker =
        Worker::start(shorten(&one_line(&name), NAME_CHARS), slots, Arc::default()).await?;
    let (node, joined) = (Node::start(trust).await?, watch::Sender::new(false));
    if let Some(address) = arguments.listen {
        let probes = serve::listen(address).await?;
        tracing::info!("probes are at http://{}", probes.local_addr()?);
        tokio::spawn(tercet_server::serve_probes(probes, joined.subscribe()));
    }

    let drained = async {
        stop.await;
        tracing::info!("draining, for at most {} s; ask again to stop now", cluster.drain_secs);
        let patience = Duration::from_secs(cluster.drain_secs);
        tokio::select! {
            _ = tokio::time::timeout(patience, worker.drain()) => {}
            () = signals::interruption()? => {}
        }
        Ok(Exit::Done)
    };
    let dismissed = async {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
        // Without its parent, a child has nobody to deliver to.
        let mut is_joined = joined.subscribe();
        tokio::select! {
            () = worker.drain() => {}
            _ = is_joined.wait_for(|is_joined| !is_joined) => {}
        }
    };
    tokio::select! {
        ending = drained => ending,
        () = dismissed, if arguments.child => Ok(Exit::Done),
        () = tercet_cluster::work_for(&arguments.join, &node, &worker, &joined) => Ok(Exit::Done),
        () = worker.stopped() => Err(Halt::TreeStopped.into()),
    }
}
