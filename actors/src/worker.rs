//! The worker's supervisor: a fresh role actor for each task, and a report when one dies.

use std::collections::BTreeMap;
use std::sync::Arc;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use tercet_proto::{Assignment, Completion, TaskError, Ticket};

use crate::address::Address;
use crate::dispatcher::{DispatcherMsg, WorkerLink};
use crate::roles;
use crate::tools::Workshop;

/// The worker that runs inside the coordinator's own process.
const NAME: &str = "local";

pub enum WorkerMsg {
    /// Drop all work, and offer the slots to the dispatcher.
    Join,
    Assign(Box<Assignment>),
    Cancel(Ticket),
    Done(Box<Completion>),
}

pub struct WorkerSupervisor {
    pub workshop: Workshop,
    pub dispatcher: Address<DispatcherMsg>,
    pub slots: usize,
}

impl WorkerLink for ActorRef<WorkerMsg> {
    fn assign(&self, assignment: Assignment) {
        let _ = self.cast(WorkerMsg::Assign(Box::new(assignment)));
    }

    fn cancel(&self, ticket: Ticket) {
        let _ = self.cast(WorkerMsg::Cancel(ticket));
    }
}

impl WorkerSupervisor {
    fn report(&self, completion: Completion) {
        self.dispatcher.cast(DispatcherMsg::Finished(Box::new(completion)));
    }
}

impl Actor for WorkerSupervisor {
    type Msg = WorkerMsg;
    type State = BTreeMap<Ticket, ActorCell>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<WorkerMsg>,
        (): (),
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(BTreeMap::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<WorkerMsg>,
        message: WorkerMsg,
        roles: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            WorkerMsg::Join => {
                std::mem::take(roles).values().for_each(ActorCell::kill);
                self.dispatcher.cast(DispatcherMsg::Joined {
                    name: NAME.to_owned(),
                    slots: self.slots,
                    link: Arc::new(myself),
                });
            }
            WorkerMsg::Assign(assignment) => {
                let ticket = assignment.ticket;
                match roles::spawn(*assignment, &self.workshop, myself).await {
                    Ok(role) => drop(roles.insert(ticket, role)),
                    Err(error) => self.report(Completion::failed(ticket, error)),
                }
            }
            WorkerMsg::Cancel(ticket) => roles.remove(&ticket).iter().for_each(ActorCell::kill),
            WorkerMsg::Done(completion) => {
                roles.remove(&completion.ticket);
                self.report(*completion);
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<WorkerMsg>,
        event: SupervisionEvent,
        roles: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        // A role that ends normally has already sent its result, which may still be in the mailbox.
        if let SupervisionEvent::ActorFailed(dead, error) = event {
            for (ticket, _) in roles.extract_if(.., |_, role| role.get_id() == dead.get_id()) {
                self.report(Completion::failed(
                    ticket,
                    TaskError::Failed(format!("its actor crashed: {error}")),
                ));
            }
        }
        Ok(())
    }
}
