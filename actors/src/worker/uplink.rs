//! How a worker's tasks ask the coordinator for texts and permits.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use tercet_models::{Gate, Permit};
use tercet_proto::{
    Call, Deposit, LibraryReply, LibraryRequest, Provider, Receipt, Reply, Request, TaskError,
    Ticket, ToCoordinator,
};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::library::Library;
use crate::locked;

type Answer = Result<Reply, TaskError>;

/// A request waits through a broken connection, and is put again on the next.
#[derive(Default)]
pub struct Uplink {
    state: Mutex<State>,
    numbers: AtomicU64,
}

#[derive(Default)]
struct State {
    line: Option<UnboundedSender<ToCoordinator>>,
    unanswered: BTreeMap<u64, (Request, oneshot::Sender<Answer>)>,
    /// Each is sent once at most, or its deposit could be given back twice.
    unsent_receipts: Vec<ToCoordinator>,
}

impl State {
    fn send(&self, message: ToCoordinator) {
        let _ = self.line.as_ref().map(|line| line.send(message));
    }
}

/// Withdraws a request whose task has stopped waiting.
struct Asking<'a>(&'a Uplink, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        locked(&self.0.state).unanswered.remove(&self.1);
    }
}

impl Uplink {
    pub fn attach(&self, line: Option<UnboundedSender<ToCoordinator>>) {
        let mut state = locked(&self.state);
        state.line = line;
        if state.line.is_some() {
            for receipt in std::mem::take(&mut state.unsent_receipts) {
                state.send(receipt);
            }
        }
        for (number, (request, _)) in &state.unanswered {
            state.send(ToCoordinator::Ask(*number, Box::new(request.clone())));
        }
    }

    /// Lost when there is no connection.
    pub fn send(&self, message: ToCoordinator) {
        locked(&self.state).send(message);
    }

    fn hand_in(&self, number: u64, receipt: Receipt, deposit: Option<Deposit>) {
        let (mut state, message) =
            (locked(&self.state), ToCoordinator::Receipt(number, receipt, deposit));
        match state.line {
            Some(_) => state.send(message),
            None => state.unsent_receipts.push(message),
        }
    }

    pub fn answer(&self, number: u64, answer: Answer) {
        if let Some((_, asker)) = locked(&self.state).unanswered.remove(&number) {
            let _ = asker.send(answer);
        }
    }

    fn number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    async fn ask(&self, number: u64, request: Request) -> Answer {
        let (asker, answer) = oneshot::channel();
        let _asking = Asking(self, number);
        {
            let mut state = locked(&self.state);
            state.send(ToCoordinator::Ask(number, Box::new(request.clone())));
            state.unanswered.insert(number, (request, asker));
        }
        answer.await.unwrap_or_else(|_| Err(unexpected_reply()))
    }
}

fn unexpected_reply() -> TaskError {
    TaskError::Failed("the coordinator answered another question".to_owned())
}

#[async_trait]
impl Library for Uplink {
    async fn call(&self, request: LibraryRequest) -> Result<LibraryReply, TaskError> {
        match self.ask(self.number(), Request::Library(Box::new(request))).await? {
            Reply::Library(reply) => Ok(*reply),
            Reply::Permit(..) => Err(unexpected_reply()),
        }
    }
}

/// Gets the permits of one task.
pub struct TaskGate {
    pub uplink: Arc<Uplink>,
    pub ticket: Ticket,
    pub capped: bool,
}

#[async_trait]
impl Gate for TaskGate {
    async fn admit(&self, call: Call) -> Result<Permit, TaskError> {
        if call.provider == Provider::Encoder && !self.capped {
            return Ok(Permit::new(0, drop));
        }
        let (uplink, number) = (self.uplink.clone(), self.uplink.number());
        let paid = Arc::<OnceLock<Deposit>>::default();
        let deposit = paid.clone();
        // Made first, so that a task which is stopped while it waits still hands in a receipt.
        let mut permit =
            Permit::new(0, move |receipt| uplink.hand_in(number, receipt, deposit.get().copied()));
        match self.uplink.ask(number, Request::Permit(self.ticket, call)).await? {
            Reply::Permit(output_tokens, deposit) => {
                permit.output_tokens = output_tokens;
                let _ = deposit.map(|deposit| paid.set(deposit));
            }
            Reply::Library(_) => return Err(unexpected_reply()),
        }
        Ok(permit)
    }
}
