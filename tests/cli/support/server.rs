//! A web server on loopback that lives as long as its handle.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use tokio::runtime::Runtime;

pub struct Server {
    pub port: u16,
    runtime: Option<Runtime>,
}

pub fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

/// The status and the body of the reply to one request.
pub fn http(request: impl FnOnce(reqwest::Client) -> reqwest::RequestBuilder) -> (u16, String) {
    runtime().block_on(async {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = request(client).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    })
}

impl Drop for Server {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Server {
    pub fn of(routes: Router) -> Self {
        let runtime = runtime();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { port, runtime: Some(runtime) }
    }

    /// `answer` gets each request's address, headers and body, and may block. `None` never answers.
    pub fn start(
        answer: impl Fn(&Uri, &HeaderMap, &str) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let answer = Arc::new(answer);
        Self::of(Router::new().fallback(
            move |uri: Uri, headers: HeaderMap, body: String| async move {
                match tokio::task::spawn_blocking(move || answer(&uri, &headers, &body)).await {
                    Ok(Some(response)) => response,
                    _ => std::future::pending().await,
                }
            },
        ))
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
