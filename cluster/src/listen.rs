//! Where workers join a coordinator.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashSet;
use tercet_actors::{Coordinator, CoordinatorLine, Line};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinSet};

use crate::ClusterError;
use crate::handshake::{self, DEADLINE, Refusal};
use crate::node::Node;
use crate::relay::{Parting, relay};

/// One more connection than this that has not proved itself pushes the oldest out.
const MAX_STRANGERS: usize = 64;
const REFUSALS_REMEMBERED: usize = 1024;

/// Where the lines of new workers go. It is closed unless this process leads.
type Inlet = watch::Sender<mpsc::UnboundedSender<CoordinatorLine>>;

pub struct Listener {
    address: SocketAddr,
    inlet: Inlet,
    _accepting: JoinSet<()>,
}

#[derive(Clone)]
struct Door {
    node: Node,
    inlet: Inlet,
    /// A refused worker redials for ever, and is logged once.
    refusals: Arc<DashSet<String>>,
}

impl Listener {
    pub async fn bind(address: SocketAddr, node: Node) -> Result<Self, ClusterError> {
        let failed = |cause| ClusterError::Listen { address: address.to_string(), cause };
        let socket = TcpListener::bind(address).await.map_err(failed)?;
        let address = socket.local_addr().map_err(failed)?;
        let inlet = Inlet::new(mpsc::unbounded_channel().0);
        let mut accepting = JoinSet::new();
        accepting.spawn(Door { node, inlet: inlet.clone(), refusals: Arc::default() }.keep(socket));
        Ok(Self { address, inlet, _accepting: accepting })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Brings workers to `coordinator`. Dropping this future sends them all away.
    pub async fn feed(&self, coordinator: &Coordinator) {
        let (inlet, mut lines) = mpsc::unbounded_channel();
        self.inlet.send_replace(inlet);
        let mut sessions = JoinSet::new();
        while let Some(line) = lines.recv().await {
            while sessions.try_join_next().is_some() {}
            sessions.spawn(coordinator.serve(line));
        }
    }
}

impl Door {
    async fn keep(self, socket: TcpListener) {
        let mut strangers: VecDeque<AbortHandle> = VecDeque::new();
        loop {
            let Ok((stream, peer)) = socket.accept().await else {
                // Out of file descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            strangers.retain(|stranger| !stranger.is_finished());
            if strangers.len() == MAX_STRANGERS {
                strangers.pop_front().inspect(AbortHandle::abort);
            }
            strangers.push_back(tokio::spawn(self.clone().admit(stream, peer)).abort_handle());
        }
    }

    async fn admit(self, stream: TcpStream, peer: SocketAddr) {
        let is_leading = || !self.inlet.borrow().is_closed();
        let exam = handshake::examine(stream, &self.node.trust, is_leading);
        match tokio::time::timeout(DEADLINE, exam).await.unwrap_or(Err(Refusal::Silent)) {
            Ok(greeted) => {
                let (near, far) = Line::pair();
                let _ = self.inlet.borrow().send(near);
                tokio::spawn(async move {
                    let parting = relay(&self.node, greeted, true, far).await;
                    if !matches!(parting, Parting::Closed | Parting::HungUp) {
                        tracing::warn!("dropped the worker at {peer}: {parting}");
                    }
                });
            }
            Err(Refusal::Standby | Refusal::Io(_) | Refusal::Silent) => {}
            Err(refusal) => {
                if self.refusals.len() >= REFUSALS_REMEMBERED {
                    self.refusals.clear();
                }
                let message = format!("refused a connection from {}: {refusal}", peer.ip());
                if self.refusals.insert(message.clone()) {
                    tracing::warn!("{message}");
                }
            }
        }
    }
}
