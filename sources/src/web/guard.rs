//! Keeping a search result or a redirect from steering the fetcher into a private network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

#[derive(Debug, thiserror::Error)]
#[error("it is on a private network; pass --allow-private-hosts to fetch from one")]
pub struct PrivateHost;

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let [a, b, c, _] = v4.octets();
            let shared = a == 100 && (64..128).contains(&b);
            let reserved =
                a == 0 || a >= 224 || (a, b, c) == (192, 0, 0) || a == 198 && b & 0xFE == 18;
            !(v4.is_loopback() || v4.is_private() || v4.is_link_local() || shared || reserved)
        }
        IpAddr::V6(v6) => {
            let embedded =
                |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into();
            match v6.segments() {
                // NAT64 and 6to4 addresses lead to the IPv4 address inside them.
                [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                    is_public(embedded(high, low))
                }
                [first, ..] => first & 0xE000 == 0x2000,
            }
        }
    }
}

/// Checks a URL that gives its address outright; names are checked as they resolve.
pub fn check_literal(url: &Url) -> Result<(), PrivateHost> {
    match url.host() {
        Some(Host::Ipv4(v4)) if !is_public(v4.into()) => Err(PrivateHost),
        Some(Host::Ipv6(v6)) if !is_public(v6.into()) => Err(PrivateHost),
        _ => Ok(()),
    }
}

/// Hands the client only public addresses, so that the one checked is the one dialled.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let resolved = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> =
                resolved.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                return Err(PrivateHost.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 2130706433 0x7f.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
            0.0.0.0 [::1] [::] [::ffff:10.0.0.1] [fe80::1] [fd00::1] [64:ff9b::a00:1] [2002:a00:1::]";
        let check = |host: &str| check_literal(&Url::parse(&format!("http://{host}/")).unwrap());
        for host in hosts.split_whitespace() {
            assert!(check(host).is_err(), "{host}");
        }
        for host in ["203.0.114.7", "[2a00::1]", "example.org"] {
            assert!(check(host).is_ok(), "{host}");
        }
    }
}
