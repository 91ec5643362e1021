//! A web server on loopback that lives as long as its handle.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use tokio::runtime::Runtime;

pub struct Server {
    pub port: u16,
    _runtime: Runtime,
}

impl Server {
    /// `answer` gets each request's address, headers and body. `None` never answers.
    pub fn start(
        answer: impl Fn(&Uri, &HeaderMap, &str) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let answer = Arc::new(answer);
        let routes =
            Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| async move {
                match answer(&uri, &headers, &body) {
                    Some(response) => response,
                    None => std::future::pending().await,
                }
            });
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { port, _runtime: runtime }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

/// An address that refuses connections for as long as its holder lives.
pub fn closed_port() -> (String, impl Sized) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

/// A server that answers each request with these bytes, and hangs up.
pub fn raw_server(reply: &'static str) -> String {
    use std::io::{Read, Write};
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = stream.write_all(reply.as_bytes());
        }
    });
    url
}
