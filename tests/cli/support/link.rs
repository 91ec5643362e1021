//! A network link on loopback that can be cut.

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

pub struct Link {
    pub address: String,
    is_cut: watch::Sender<bool>,
    _runtime: Runtime,
}

impl Link {
    pub fn to(target: &str) -> Self {
        let runtime = super::server::runtime();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, is_cut) = (listener.local_addr().unwrap(), watch::Sender::new(false));
        let (target, state) = (target.to_owned(), is_cut.subscribe());
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(carry(near, target.clone(), state.clone()));
            }
        });
        Self { address: address.to_string(), is_cut, _runtime: runtime }
    }

    /// Nothing passes while it is cut, and neither end is told.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

async fn carry(mut near: TcpStream, target: String, mut is_cut: watch::Receiver<bool>) {
    let Ok(mut far) = TcpStream::connect(target).await else { return };
    let _ = (near.set_nodelay(true), far.set_nodelay(true));
    tokio::select! {
        biased;
        _ = is_cut.wait_for(|is_cut| *is_cut) => {}
        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => return,
    }
    let _ = is_cut.wait_for(|is_cut| !*is_cut).await;
}
