//! The coordinator's side of one connection to a worker.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use tercet_proto::{
    Call, Deposit, Receipt, Reply, Request, TaskError, Ticket, ToCoordinator, ToWorker, Tokens,
};
use tercet_store::Store;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::address::Address;
use crate::dispatcher::{DispatcherMsg, Link, SessionId};
use crate::library::{Library, LibraryMsg};
use crate::line::{CoordinatorLine, Line};
use crate::spending::Pacers;

static NEXT_SESSION: AtomicU64 = AtomicU64::new(1);

/// All of the coordinator that a worker can reach.
#[derive(Clone)]
pub struct Desk {
    pub store: Store,
    pub dispatcher: Address<DispatcherMsg>,
    pub library: Address<LibraryMsg>,
    pub pacers: Arc<Pacers>,
}

/// Tells the dispatcher that a worker has gone, however its session ends.
struct Presence<'a>(SessionId, &'a Address<DispatcherMsg>);

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.1.cast(DispatcherMsg::Left(self.0));
    }
}

impl Desk {
    pub async fn serve(self, Line { mut incoming, outgoing }: CoordinatorLine) {
        let Some(ToCoordinator::Hello(hello)) = incoming.recv().await else { return };
        let id = SessionId(NEXT_SESSION.fetch_add(1, Ordering::Relaxed));
        // The dispatcher hangs up by dropping the link, as it also does when it dies.
        let (link, mut hung_up) = Link::new(outgoing.clone());
        self.dispatcher.cast(DispatcherMsg::Joined(id, hello, link));
        let _presence = Presence(id, &self.dispatcher);
        let mut permits: HashMap<u64, oneshot::Sender<Receipt>> = HashMap::new();
        loop {
            let message = tokio::select! {
                message = incoming.recv() => message,
                _ = &mut hung_up => None,
            };
            match message {
                None | Some(ToCoordinator::Hello(_)) => return,
                Some(ToCoordinator::Finished(completion)) => {
                    self.dispatcher.cast(DispatcherMsg::Finished(id, completion));
                }
                Some(ToCoordinator::Draining) => self.dispatcher.cast(DispatcherMsg::Draining(id)),
                Some(ToCoordinator::Receipt(number, receipt, deposit)) => {
                    match (permits.remove(&number), deposit.zip(receipt.spent)) {
                        (Some(permit), _) => drop(permit.send(receipt)),
                        (None, Some((deposit, spent))) => self.refund(deposit, spent),
                        (None, None) => {}
                    }
                }
                Some(ToCoordinator::Ask(number, request)) => {
                    let (desk, asker) = (self.clone(), Asker(number, outgoing.clone()));
                    match *request {
                        Request::Library(request) => tokio::spawn(async move {
                            let reply = Library::call(&desk.library, *request).await;
                            asker.answer(reply.map(|reply| Reply::Library(Box::new(reply))));
                        }),
                        Request::Permit(ticket, call) => {
                            let (hand_in, receipt) = oneshot::channel();
                            permits.insert(number, hand_in);
                            tokio::spawn(desk.permit(ticket, call, asker, receipt))
                        }
                    };
                }
            }
        }
    }

    /// Settles a permit from an earlier connection, once its task is adopted.
    fn refund(&self, deposit: Deposit, spent: Tokens) {
        let (reply, holder) = oneshot::channel();
        // Asked at once, so that the dispatcher hears of it before the task's result.
        self.dispatcher.cast(DispatcherMsg::Holder(deposit.ticket, reply.into()));
        let store = self.store.clone();
        tokio::spawn(async move {
            if let Ok(Some(task)) = holder.await {
                task.job.purse.refund(deposit.tokens, spent, &task.job.run, &store).await;
            }
        });
    }

    /// Sees one call through: reserves its cost, waits for its turn, and settles up.
    async fn permit(
        self,
        ticket: Ticket,
        call: Call,
        asker: Asker,
        mut receipt: oneshot::Receiver<Receipt>,
    ) {
        // With no holder the task is no longer wanted, and its worker is being told so.
        let holder = self.dispatcher.call(|reply| DispatcherMsg::Holder(ticket, reply)).await;
        let Some(task) = holder.flatten() else { return };
        let (job, role) = (&task.job, task.brief.role());
        let waiting = Waiting::on(&task.permits_awaited);
        let is_wanted = || receipt.try_recv() == Err(oneshot::error::TryRecvError::Empty);
        let reserving = job.purse.reserve(call.at_most, role, &job.run, &self.store, is_wanted);
        let reservation = match reserving.await {
            Ok(reservation) => reservation,
            Err(refusal) => return asker.answer(Err(refusal)),
        };
        let pacer = self.pacers.of(&call.provider);
        let tokens = reservation.tokens;
        let spent = tokio::select! {
            biased;
            _ = &mut receipt => Receipt::NOTHING_SPENT,
            () = pacer.wait_turn(tokens.total()) => {
                drop(waiting);
                let deposit = reservation.is_charged().then_some(Deposit { ticket, tokens });
                asker.answer(Ok(Reply::Permit(tokens.output, deposit)));
                // A worker that was lost may have made the call.
                let receipt = receipt.await.unwrap_or_default();
                pacer.settle(tokens.total(), receipt);
                receipt
            }
        };
        reservation.settle(spent.spent, &job.run, &self.store).await;
    }
}

/// Counts itself for as long as it lives.
struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn on(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The way back to whoever sent a request.
struct Asker(u64, UnboundedSender<ToWorker>);

impl Asker {
    fn answer(self, reply: Result<Reply, TaskError>) {
        let _ = self.1.send(ToWorker::Answer(self.0, Box::new(reply)));
    }
}
