//! This process as a node of `ractor_cluster`. No other module touches that crate.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use ractor::message::{BoxedDowncastErr, SerializedMessage};
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, Message, pg};
use ractor_cluster::node::{NodeConnectionMode, NodeServerSessionInformation};
use ractor_cluster::{
    BoxRead, BoxWrite, ClusterBidiStream, NodeEventSubscription, NodeServer, NodeServerMessage,
};
use tercet_proto::Digest;
use tokio::io::DuplexStream;
use tokio::sync::{mpsc, watch};

use crate::{ClusterError, Trust, random_secret};

const GROUP: &str = "tercet-gateways";
const PIPE_BYTES: usize = 64 * 1024;

/// A piece of a message on one connection. An empty one that is not the last is a heartbeat.
pub struct Frame {
    pub connection: String,
    pub last: bool,
    pub bytes: Vec<u8>,
}

impl Message for Frame {
    fn serializable() -> bool {
        true
    }

    fn serialize(self) -> Result<SerializedMessage, BoxedDowncastErr> {
        let metadata = Some(vec![u8::from(self.last)]);
        Ok(SerializedMessage::Cast { variant: self.connection, args: self.bytes, metadata })
    }

    fn deserialize(message: SerializedMessage) -> Result<Self, BoxedDowncastErr> {
        let SerializedMessage::Cast { variant, args, metadata } = message else {
            return Err(BoxedDowncastErr);
        };
        Ok(Self {
            connection: variant,
            last: metadata.is_some_and(|flag| flag == [1]),
            bytes: args,
        })
    }
}

struct Route {
    frames: mpsc::UnboundedSender<Frame>,
    peer_node: watch::Sender<Option<u64>>,
}

/// By connection.
#[derive(Clone, Default)]
struct Routes(Arc<DashMap<String, Route>>);

impl NodeEventSubscription for Routes {
    fn node_session_opened(&self, _: NodeServerSessionInformation) {}

    fn node_session_disconnected(&self, session: NodeServerSessionInformation) {
        self.0.remove(&session.peer_addr);
    }

    fn node_session_authenticated(&self, session: NodeServerSessionInformation) {
        if let Some(route) = self.0.get(&session.peer_addr) {
            route.peer_node.send_replace(Some(session.node_id));
        }
    }
}

/// The one actor that other processes can reach. It has no name, because a peer's dying proxy
/// would unregister it.
struct Gateway(Routes);

impl Actor for Gateway {
    type Msg = Frame;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Frame>, (): ()) -> Result<(), ActorProcessingErr> {
        pg::join(GROUP.to_owned(), vec![myself.get_cell()]);
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<Frame>,
        frame: Frame,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        if let Some(route) = self.0.0.get(&frame.connection) {
            let _ = route.frames.send(frame);
        }
        Ok(())
    }
}

/// What `ractor_cluster` takes for a socket. The real one stays ours, so that we can close it.
struct Pipe(DuplexStream, String);

impl ClusterBidiStream for Pipe {
    fn split(self: Box<Self>) -> (BoxRead, BoxWrite) {
        let (read, write) = tokio::io::split(self.0);
        (Box::new(read), Box::new(write))
    }

    fn peer_label(&self) -> Option<String> {
        Some(self.1.clone())
    }
}

/// Start one for each process: ractor's process groups are global.
#[derive(Clone)]
pub struct Node {
    pub(crate) trust: Trust,
    server: ActorRef<NodeServerMessage>,
    routes: Routes,
}

/// A connection that `ractor_cluster` is serving.
pub struct Session {
    pub frames: mpsc::UnboundedReceiver<Frame>,
    peer_node: watch::Receiver<Option<u64>>,
    connection: String,
    routes: Routes,
}

impl Node {
    pub async fn start(trust: Trust) -> Result<Self, ClusterError> {
        let failed = |error: &dyn std::error::Error| ClusterError::Node(error.to_string());
        let routes = Routes::default();
        Actor::spawn(None, Gateway(routes.clone()), ()).await.map_err(|error| failed(&error))?;
        // A name or host that was seen before is refused. The built-in listener cannot be turned
        // off, so it is parked on loopback, where a caller would find no route for its frames.
        let (name, cookie) = (random_secret(), Digest::of(&trust.secret).0);
        let mode = Some(NodeConnectionMode::Isolated);
        let server = NodeServer::new(0, cookie, name.clone(), name, None, mode)
            .with_listen_addr(Ipv4Addr::LOCALHOST.into());
        let (server, _) = Actor::spawn(None, server, ()).await.map_err(|error| failed(&error))?;
        let subscription = Box::new(routes.clone());
        server
            .cast(NodeServerMessage::SubscribeToEvents { id: GROUP.to_owned(), subscription })
            .map_err(|error| ClusterError::Node(error.to_string()))?;
        Ok(Self { trust, server, routes })
    }

    /// The session ends when the stream that is returned with it is dropped.
    pub(crate) fn open(&self, connection: &str, is_server: bool) -> (Session, DuplexStream) {
        let ((sender, frames), (peer, peer_node)) =
            (mpsc::unbounded_channel(), watch::channel(None));
        self.routes.0.insert(connection.to_owned(), Route { frames: sender, peer_node: peer });
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let stream = Box::new(Pipe(theirs, connection.to_owned()));
        let _ = self.server.cast(NodeServerMessage::ConnectionOpenedExternal { stream, is_server });
        let (connection, routes) = (connection.to_owned(), self.routes.clone());
        (Session { frames, peer_node, connection, routes }, ours)
    }
}

impl Session {
    /// The peer's gateway, once the two nodes have told each other of their actors.
    pub async fn peer(&mut self) -> Option<ActorRef<Frame>> {
        let peer = (*self.peer_node.wait_for(Option::is_some).await.ok()?)?;
        while self.peer_node.has_changed().is_ok() {
            let gateway = pg::get_members(&GROUP.to_owned()).into_iter().find(
                |member| matches!(member.get_id(), ActorId::Remote { node_id, .. } if node_id == peer),
            );
            if let Some(gateway) = gateway {
                return Some(gateway.into());
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        None
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.routes.0.remove(&self.connection);
    }
}
