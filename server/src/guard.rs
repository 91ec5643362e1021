//! Who may call: the holder of the token, or without one, a program on this machine.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;
use tercet_proto::Digest;
use url::{Host, Url};

use crate::Shared;
use crate::error::ApiError;

fn is_loopback(authority: &str) -> bool {
    Url::parse(&format!("http://{authority}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

fn check(headers: &HeaderMap, token: Option<&str>) -> Result<(), ApiError> {
    let value =
        |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if let Some(token) = token {
        let offered = value(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // Hashes, so that the time taken does not give the length away.
        let (offered, expected) = (Digest::of(offered.unzip().1.unwrap_or("")), Digest::of(token));
        return if offered.0.as_bytes().ct_eq(expected.0.as_bytes()).into() {
            Ok(())
        } else {
            Err(ApiError::new(
                StatusCode::UNAUTHORIZED,
                "the server needs its token. Set TERCET_SERVER__TOKEN, or send it as a bearer token.",
            ))
        };
    }
    // A web page can make a browser call loopback, but not hide where the page came from.
    let host = value(header::HOST).unwrap_or_default();
    let is_own = |origin: &str| origin.strip_prefix("http://") == Some(host);
    if is_loopback(host) && value(header::ORIGIN).is_none_or(is_own) {
        return Ok(());
    }
    Err(ApiError::new(
        StatusCode::FORBIDDEN,
        "without a token, the server answers only to localhost. Set TERCET_SERVER__TOKEN on it.",
    ))
}

pub async fn guard(
    State(service): Shared,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    check(request.headers(), service.token.as_deref())?;
    Ok(next.run(request).await)
}
