//! A root supervisor: it replaces each child that dies, until too many do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};

use crate::address::Address;

/// More restarts than this within the window stop the whole tree.
const MAX_RESTARTS: usize = 5;
const RESTART_WINDOW: Duration = Duration::from_mins(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(50);

type Start = dyn Fn(ActorCell) -> BoxFuture<'static, Result<ActorId, SpawnErr>> + Send + Sync;

pub struct Child {
    name: &'static str,
    start: Box<Start>,
}

impl Child {
    /// Each life of the child is a clone of `actor`, which `address` then reaches.
    pub fn new<A>(name: &'static str, actor: A, address: &Address<A::Msg>) -> Self
    where
        A: Actor<Arguments = ()> + Clone,
    {
        let address = address.clone();
        let start = move |root| {
            let (actor, address) = (actor.clone(), address.clone());
            async move {
                let (actor, _) = Actor::spawn_linked(None, actor, (), root).await?;
                address.set(actor.clone());
                Ok(actor.get_id())
            }
            .boxed()
        };
        Self { name, start: Box::new(start) }
    }
}

/// Dropping it stops every actor in it.
pub struct Tree {
    root: ActorRef<Restart>,
    restarts: Arc<AtomicU64>,
}

impl Tree {
    pub async fn start(children: Vec<Child>) -> Result<Self, SpawnErr> {
        let restarts = Arc::<AtomicU64>::default();
        let (root, _) =
            Actor::spawn(None, Root { children, restarts: restarts.clone() }, ()).await?;
        Ok(Self { root, restarts })
    }

    pub fn restarts(&self) -> u64 {
        self.restarts.load(Ordering::Relaxed)
    }

    /// Ends when the root has given up.
    pub async fn stopped(&self) {
        let _ = self.root.wait(None).await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.root.stop(None);
    }
}

/// Start the child at this position again.
struct Restart(usize);

impl ractor::Message for Restart {}

struct Root {
    children: Vec<Child>,
    restarts: Arc<AtomicU64>,
}

struct Lives {
    /// In the order of the children.
    running: Vec<ActorId>,
    restarts: Vec<Instant>,
}

impl Actor for Root {
    type Msg = Restart;
    type State = Lives;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Restart>,
        (): (),
    ) -> Result<Lives, ActorProcessingErr> {
        let mut running = Vec::new();
        for child in &self.children {
            running.push((child.start)(myself.get_cell()).await?);
        }
        Ok(Lives { running, restarts: Vec::new() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Restart>,
        Restart(position): Restart,
        lives: &mut Lives,
    ) -> Result<(), ActorProcessingErr> {
        lives.running[position] = (self.children[position].start)(myself.get_cell()).await?;
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Restart>,
        event: SupervisionEvent,
        lives: &mut Lives,
    ) -> Result<(), ActorProcessingErr> {
        let (SupervisionEvent::ActorFailed(ended, _)
        | SupervisionEvent::ActorTerminated(ended, ..)) = &event
        else {
            return Ok(());
        };
        let Some(position) = lives.running.iter().position(|id| *id == ended.get_id()) else {
            return Ok(());
        };
        let name = self.children[position].name;
        lives.restarts.retain(|at| at.elapsed() < RESTART_WINDOW);
        if lives.restarts.len() == MAX_RESTARTS {
            return Err(format!("the {name} actor keeps failing").into());
        }
        tracing::warn!("restarting the {name} actor: {event}");
        let backoff = FIRST_BACKOFF * 2_u32.pow(lives.restarts.len() as u32);
        myself.send_after(backoff, move || Restart(position));
        lives.restarts.push(Instant::now());
        self.restarts.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
