//! Carrying a line over a connection: bincode in frames, with heartbeats both ways.

use std::time::Duration;

use bincode::config::{self, Config};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tercet_actors::Line;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::handshake::Greeted;
use crate::node::{Frame, Node, Session};

/// Far below `ractor_cluster`'s limit, and small enough that a slow link still shows signs of life.
const FRAME_BYTES: usize = 256 * 1024;
const MESSAGE_BYTES: usize = 512 * 1024 * 1024;
const HEARTBEAT: Duration = Duration::from_millis(500);

fn encoding() -> impl Config {
    config::standard().with_limit::<MESSAGE_BYTES>()
}

/// Why a connection ended.
#[derive(Debug, thiserror::Error)]
pub enum Parting {
    #[error("this side hung up")]
    HungUp,
    #[error("the connection closed")]
    Closed,
    #[error("it was silent for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("a message could not be read ({0}). Run the same release of Tercet on both")]
    Garbled(String),
}

/// Runs until either side hangs up or the peer falls silent.
pub async fn relay<Sent, Received>(
    node: &Node,
    Greeted { mut socket, id }: Greeted,
    is_server: bool,
    Line { incoming, outgoing }: Line<Sent, Received>,
) -> Parting
where
    Sent: Serialize + Send,
    Received: DeserializeOwned + Send,
{
    let (mut session, mut pipe) = node.open(&id, is_server);
    let patience = node.trust.timeout;
    let talk = async {
        let Ok(peer) = timeout(patience, session.peer()).await else {
            return Parting::Silent(patience);
        };
        let Some(peer) = peer else { return Parting::Closed };
        let cast = |bytes: &[u8], last| {
            peer.cast(Frame { connection: id.clone(), last, bytes: bytes.to_vec() }).is_ok()
        };
        tokio::select! {
            parting = send(incoming, cast) => parting,
            parting = receive(&mut session, outgoing, patience) => parting,
        }
    };
    let (mut from_peer, mut to_peer) = tokio::io::split(&mut socket);
    let (mut from_node, mut to_node) = tokio::io::split(&mut pipe);
    tokio::select! {
        parting = talk => parting,
        _ = tokio::io::copy(&mut from_peer, &mut to_node) => Parting::Closed,
        _ = tokio::io::copy(&mut from_node, &mut to_peer) => Parting::Closed,
    }
}

async fn send<M: Serialize>(
    mut messages: UnboundedReceiver<M>,
    cast: impl Fn(&[u8], bool) -> bool,
) -> Parting {
    let mut heartbeats = interval(HEARTBEAT);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let sent = tokio::select! {
            _ = heartbeats.tick() => cast(&[], false),
            message = messages.recv() => {
                let Some(message) = message else { return Parting::HungUp };
                let bytes = match bincode::serde::encode_to_vec(&message, encoding()) {
                    Ok(bytes) => bytes,
                    Err(error) => return Parting::Garbled(error.to_string()),
                };
                let count = bytes.len().div_ceil(FRAME_BYTES);
                (1..).zip(bytes.chunks(FRAME_BYTES)).all(|(n, chunk)| cast(chunk, n == count))
            }
        };
        if !sent {
            return Parting::Closed;
        }
    }
}

async fn receive<M: DeserializeOwned>(
    session: &mut Session,
    messages: UnboundedSender<M>,
    patience: Duration,
) -> Parting {
    let mut bytes = Vec::new();
    loop {
        let frame = match timeout(patience, session.frames.recv()).await {
            Ok(Some(frame)) => frame,
            Ok(None) => return Parting::Closed,
            Err(_) => return Parting::Silent(patience),
        };
        bytes.extend(frame.bytes);
        if bytes.len() > MESSAGE_BYTES {
            return Parting::Garbled("it is too large".to_owned());
        }
        if frame.last {
            match bincode::serde::decode_from_slice(&std::mem::take(&mut bytes), encoding()) {
                // If nobody listens, the sending half is about to notice.
                Ok((message, _)) => drop(messages.send(message)),
                Err(error) => return Parting::Garbled(error.to_string()),
            }
        }
    }
}
