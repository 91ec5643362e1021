//! The worker's supervisor: a fresh role actor for each task, and a report when one dies.

use std::collections::BTreeMap;
use std::sync::Arc;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use tercet_proto::{Assignment, Completion, Held, Hello, TaskError, Ticket, ToCoordinator};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{oneshot, watch};

use super::{Shift, TaskGate, Uplink};
use crate::roles;
use crate::tools::Workshop;

pub enum WorkerMsg {
    /// The second part is dropped to hang up.
    Connected(UnboundedSender<ToCoordinator>, oneshot::Sender<()>),
    Disconnected,
    Assign(Box<Assignment>),
    Release(Ticket),
    Done(Box<Completion>),
    Drain,
}

impl ractor::Message for WorkerMsg {}

#[derive(Clone)]
pub struct WorkerSupervisor {
    pub name: String,
    pub instance: u64,
    pub slots: usize,
    pub workshop: Arc<Workshop>,
    pub uplink: Arc<Uplink>,
    pub(super) shift: watch::Sender<Shift>,
}

enum Stage {
    Running(ActorCell),
    /// Kept until it is released, in case its coordinator dies before committing it.
    Finished(Box<Completion>),
}

#[derive(Default)]
pub struct Bench {
    tasks: BTreeMap<Ticket, (Held, Stage)>,
    connection: Option<oneshot::Sender<()>>,
}

impl WorkerSupervisor {
    fn greet(&self, line: UnboundedSender<ToCoordinator>, bench: &Bench) {
        let _ = line.send(ToCoordinator::Hello(Hello {
            name: self.name.clone(),
            instance: self.instance,
            slots: self.slots,
            draining: *self.shift.borrow() != Shift::Working,
            held: bench.tasks.values().map(|(held, _)| held.clone()).collect(),
        }));
        self.uplink.attach(Some(line));
        for (_, stage) in bench.tasks.values() {
            if let Stage::Finished(completion) = stage {
                self.uplink.send(ToCoordinator::Finished(completion.clone()));
            }
        }
    }

    fn report(&self, completion: Box<Completion>) -> Stage {
        self.uplink.send(ToCoordinator::Finished(completion.clone()));
        Stage::Finished(completion)
    }

    async fn begin(&self, assignment: Assignment, myself: ActorRef<WorkerMsg>) -> (Held, Stage) {
        let Assignment { ticket, capped, .. } = assignment;
        let held = Held { ticket, job: assignment.job.clone(), key: assignment.key.clone() };
        let gate = TaskGate { uplink: self.uplink.clone(), ticket, capped };
        let stage = match roles::spawn(assignment, &self.name, gate, &self.workshop, myself).await {
            Ok(role) => Stage::Running(role),
            Err(error) => self.report(Box::new(Completion::failed(ticket, error))),
        };
        (held, stage)
    }
}

impl Actor for WorkerSupervisor {
    type Msg = WorkerMsg;
    type State = Bench;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<WorkerMsg>, (): ()) -> Result<Bench, ActorProcessingErr> {
        self.uplink.attach(None);
        Ok(Bench::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<WorkerMsg>,
        message: WorkerMsg,
        bench: &mut Bench,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            WorkerMsg::Connected(line, open) => {
                bench.connection = Some(open);
                self.greet(line, bench);
            }
            WorkerMsg::Disconnected => {
                bench.connection = None;
                self.uplink.attach(None);
            }
            WorkerMsg::Assign(assignment) => {
                let (held, stage) = self.begin(*assignment, myself).await;
                bench.tasks.insert(held.ticket, (held, stage));
            }
            WorkerMsg::Release(ticket) => {
                if let Some((_, Stage::Running(role))) = bench.tasks.remove(&ticket) {
                    role.kill();
                }
            }
            WorkerMsg::Done(completion) => {
                if let Some((_, stage)) = bench.tasks.get_mut(&completion.ticket) {
                    *stage = self.report(completion);
                }
            }
            WorkerMsg::Drain => self.uplink.send(ToCoordinator::Draining),
        }
        let is_draining = *self.shift.borrow() == Shift::Draining;
        if is_draining && bench.connection.is_none() && bench.tasks.is_empty() {
            self.shift.send_replace(Shift::Over);
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<WorkerMsg>,
        event: SupervisionEvent,
        bench: &mut Bench,
    ) -> Result<(), ActorProcessingErr> {
        // A role that ends normally has already sent its result, which may still be in the mailbox.
        let SupervisionEvent::ActorFailed(dead, error) = event else { return Ok(()) };
        for (ticket, (_, stage)) in &mut bench.tasks {
            if matches!(stage, Stage::Running(role) if role.get_id() == dead.get_id()) {
                let error = TaskError::Failed(format!("its actor crashed: {error}"));
                *stage = self.report(Box::new(Completion::failed(*ticket, error)));
            }
        }
        Ok(())
    }
}
