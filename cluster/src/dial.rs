//! A worker's search for whichever coordinator leads.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use futures::future::select_ok;
use futures::stream::FuturesUnordered;
use tercet_actors::{Line, Worker};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::Trust;
use crate::handshake::{self, DEADLINE, Greeted, Refusal};
use crate::node::Node;
use crate::relay::relay;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Tries every host behind a name at once: all but one of them may be standbys.
async fn dial(address: &str, trust: &Trust) -> Result<Greeted, Refusal> {
    let call = |host| {
        Box::pin(async move { handshake::introduce(TcpStream::connect(host).await?, trust).await })
    };
    let calls: Vec<_> = lookup_host(address).await?.map(call).collect();
    if calls.is_empty() {
        return Err(std::io::Error::other("the name has no address").into());
    }
    Ok(select_ok(calls).await?.0)
}

/// Each address has its own pace, so that a frozen coordinator does not hold up its successor.
async fn find_leader<'a>(addresses: &'a [String], trust: &Trust) -> (&'a str, Greeted) {
    let try_after = |pause: Duration, address: &'a str| async move {
        sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        let outcome = timeout(DEADLINE, dial(address, trust)).await;
        (pause, address, outcome.unwrap_or(Err(Refusal::Silent)))
    };
    let mut tries: FuturesUnordered<_> =
        addresses.iter().map(|address| try_after(SHORTEST_PAUSE, address)).collect();
    let mut reasons = HashMap::new();
    while let Some((pause, address, outcome)) = tries.next().await {
        let reason = match outcome {
            Ok(greeted) => return (address, greeted),
            Err(refusal) => refusal.to_string(),
        };
        if reasons.insert(address, reason.clone()).is_none_or(|last| last != reason) {
            tracing::info!("cannot join {address}: {reason}. Still trying.");
        }
        tries.push(try_after((pause * 2).min(LONGEST_PAUSE), address));
    }
    std::future::pending().await
}

/// Lends `worker` to the leader among `addresses`, and redials for ever.
pub async fn work_for(
    addresses: &[String],
    node: &Node,
    worker: &Worker,
    joined: &watch::Sender<bool>,
) {
    loop {
        let (address, greeted) = find_leader(addresses, &node.trust).await;
        tracing::info!("joined {address}");
        joined.send_replace(true);
        let (near, far) = Line::pair();
        let ((), parting) = tokio::join!(worker.serve(near), relay(node, greeted, false, far));
        joined.send_replace(false);
        tracing::warn!("lost {address}: {parting}");
    }
}
