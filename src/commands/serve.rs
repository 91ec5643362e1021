//! `tercet serve`: a coordinator, its API, and any workers of its own.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tercet_actors::{Limits, Worker};
use tercet_cluster::{Candidate, Listener, Node, Side};
use tercet_models::Models;
use tercet_server::Service;
use tokio::net::TcpListener;

use super::{App, here};
use crate::children::{Children, Parent};
use crate::cli::Serve;
use crate::exit::{Exit, Failure};
use crate::progress::Display;
use crate::{signals, telemetry};

const CLUSTER_PORT: u16 = 7701;

pub async fn listen(address: SocketAddr) -> Result<TcpListener, Failure> {
    TcpListener::bind(address).await.map_err(|error| {
        Failure::new(
            Exit::Failed,
            format!("cannot listen on {address}: {error}. Choose another with --listen."),
        )
    })
}

async fn listen_for_workers(address: Option<SocketAddr>, node: Node) -> Result<Listener, Failure> {
    let on_loopback = |port| Listener::bind((Ipv4Addr::LOCALHOST, port).into(), node.clone());
    Ok(match address {
        Some(address) => Listener::bind(address, node.clone()).await?,
        None => match on_loopback(CLUSTER_PORT).await {
            Ok(listener) => listener,
            Err(_) => on_loopback(0).await?,
        },
    })
}

pub async fn serve(app: &App, arguments: &Serve) -> Result<Exit, Failure> {
    let (settings, security) = (&app.settings, &arguments.security);
    let setup = settings.setup(&arguments.services, false)?;
    if !arguments.listen.ip().is_loopback() {
        settings.server.demand_token()?;
    }
    let is_loopback = arguments.cluster_listen.is_none_or(|address| address.ip().is_loopback());
    let trust = settings.cluster.trust(Side::Coordinator, security, is_loopback)?;
    if arguments.workers > 0 {
        settings.cluster.trust(Side::Worker, security, true)?;
    }
    let (stop, name, store) =
        (signals::interruption()?, telemetry::process_name(), app.store().await?);

    let api = listen(arguments.listen).await?;
    let node = Node::start(trust.clone()).await?;
    let listener = listen_for_workers(arguments.cluster_listen, node).await?;
    tracing::info!("the API is at http://{}", api.local_addr()?);
    tracing::info!("workers join at {}", listener.address());

    let models = Arc::<Models>::default();
    let slots =
        arguments.slots.unwrap_or(if arguments.workers == 0 { settings.slots() } else { 0 });
    let worker = match slots {
        0 => None,
        _ => Some(Worker::start(name.clone(), slots, models.clone()).await?),
    };
    let certificates = settings.cluster.certificates(security);
    let parent = Parent { address: listener.address(), trust: &trust, certificates, name: &name };
    let children = Children::start(arguments.workers, &parent, &app.options)?;

    let service = Service {
        store: store.clone(),
        name: name.clone(),
        setup: setup.clone(),
        token: settings.server.token(),
        max_queued: settings.server.max_queued,
    };
    let outage_patience = Duration::from_secs(settings.server.outage_patience_secs);
    let limits = Limits { outage_patience, ..settings.limits() };
    let term = Duration::from_secs(settings.cluster.lease_secs);
    let candidate = Candidate { name, store, limits, setup: setup.clone(), term, listener, worker };
    // A service that is down now may be back by the first job, so this only warns.
    let warm_up = async {
        if slots + arguments.workers > 0
            && let Err(failure) = here::prepare(&setup, &models, &Display::plain()).await
        {
            tracing::warn!("{}", failure.message);
        }
        std::future::pending::<()>().await;
    };
    // The children drain while their parent still leads, and so can take their results.
    let drained = async {
        stop.await;
        let patience = Duration::from_secs(settings.cluster.drain_secs);
        if let Ok(again) = signals::interruption() {
            tokio::select! {
                () = children.dismiss(patience) => {}
                () = again => {}
            }
        }
    };
    tokio::select! {
        outcome = candidate.serve(drained) => outcome?,
        outcome = service.serve(api) => outcome?,
        () = warm_up => {}
    }
    Ok(Exit::Done)
}
