//! The first lines on a connection. They are text, so that any two versions can read them.
//!
//! ```text
//! worker       tercet WIRE_VERSION NONCE
//! coordinator  challenge NONCE  |  wire WIRE_VERSION  |  tls
//! worker       proof HMAC
//! coordinator  welcome HMAC  |  standby  |  denied
//! ```

use std::io;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;
use tercet_proto::{Digest, WIRE_VERSION};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::tls::{Tls, coordinator_name};
use crate::{Trust, random_secret};

/// How long a peer has to prove itself.
pub const DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 200;
const TLS_FIRST_BYTE: u8 = 0x16;

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}

/// A connection whose two ends have each proved that they know the secret.
pub struct Greeted {
    pub socket: Box<dyn Socket>,
    /// The same at both ends, and different for every connection.
    pub id: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it did not answer in time")]
    Silent,
    #[error(
        "it does not speak Tercet's cluster protocol. Workers join the --cluster-listen address"
    )]
    Stranger,
    #[error(
        "it speaks wire version {0} and this process speaks {WIRE_VERSION}. Run the same release of Tercet on both"
    )]
    Wire(u32),
    #[error("the two have different secrets. Give both the same TERCET_CLUSTER__SECRET")]
    Secret,
    #[error("only one of the two uses TLS. Give both --tls DIR, with the same set of certificates")]
    OnlyOneUsesTls,
    #[error("TLS failed: {0}. Give both --tls DIR, with the same set of certificates")]
    Tls(io::Error),
    #[error("it is a standby")]
    Standby,
}

async fn say(socket: &mut (impl Socket + ?Sized), line: &str) -> io::Result<()> {
    socket.write_all(format!("{line}\n").as_bytes()).await?;
    socket.flush().await
}

/// Byte by byte, so that nothing that follows the line is taken.
async fn hear(socket: &mut (impl Socket + ?Sized)) -> Result<String, Refusal> {
    let mut line = String::new();
    loop {
        match socket.read_u8().await? {
            b'\n' => return Ok(line),
            byte @ b' '..=b'~' if line.len() < LONGEST_LINE => line.push(char::from(byte)),
            _ => return Err(Refusal::Stranger),
        }
    }
}

fn proof(trust: &Trust, side: &str, id: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(trust.secret.as_bytes()).expect("any length will do");
    Digest::from_bytes(&mac.chain_update(format!("{side} {id}")).finalize().into_bytes()).0
}

fn proves(offered: &str, trust: &Trust, side: &str, id: &str) -> bool {
    offered.as_bytes().ct_eq(proof(trust, side, id).as_bytes()).into()
}

/// The worker's part.
pub async fn introduce(stream: TcpStream, trust: &Trust) -> Result<Greeted, Refusal> {
    stream.set_nodelay(true)?;
    let mut socket: Box<dyn Socket> = match &trust.tls {
        Some(Tls::Connect(tls)) => {
            Box::new(tls.connect(coordinator_name(), stream).await.map_err(Refusal::Tls)?)
        }
        _ => Box::new(stream),
    };
    let nonce = random_secret();
    say(&mut socket, &format!("tercet {WIRE_VERSION} {nonce}")).await?;
    // A refused certificate shows only now, at the first read.
    let line = hear(&mut socket).await.map_err(|refusal| match refusal {
        Refusal::Io(error) if error.kind() == io::ErrorKind::InvalidData => Refusal::Tls(error),
        other => other,
    })?;
    let id = match line.split_once(' ').unwrap_or((&line, "")) {
        ("challenge", theirs) => format!("{nonce}-{theirs}"),
        ("wire", version) => return Err(version.parse().map_or(Refusal::Stranger, Refusal::Wire)),
        ("tls", _) => return Err(Refusal::OnlyOneUsesTls),
        _ => return Err(Refusal::Stranger),
    };
    say(&mut socket, &format!("proof {}", proof(trust, "worker", &id))).await?;
    let line = hear(&mut socket).await?;
    match line.split_once(' ').unwrap_or((&line, "")) {
        ("welcome", offered) if proves(offered, trust, "coordinator", &id) => {
            Ok(Greeted { socket, id })
        }
        ("standby", _) => Err(Refusal::Standby),
        _ => Err(Refusal::Secret),
    }
}

/// The coordinator's part.
pub async fn examine(
    mut stream: TcpStream,
    trust: &Trust,
    is_leading: impl Fn() -> bool,
) -> Result<Greeted, Refusal> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    if stream.peek(&mut first).await? == 0 {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    let mut socket: Box<dyn Socket> = match (&trust.tls, first == [TLS_FIRST_BYTE]) {
        (Some(Tls::Accept(tls)), true) => Box::new(tls.accept(stream).await.map_err(Refusal::Tls)?),
        (Some(_), _) => {
            hear(&mut stream).await?;
            say(&mut stream, "tls").await?;
            return Err(Refusal::OnlyOneUsesTls);
        }
        (None, true) => return Err(Refusal::OnlyOneUsesTls),
        (None, false) => Box::new(stream),
    };
    let line = hear(&mut socket).await?;
    let mut words = line.strip_prefix("tercet ").ok_or(Refusal::Stranger)?.split(' ');
    let version = words.next().and_then(|word| word.parse().ok()).ok_or(Refusal::Stranger)?;
    if version != WIRE_VERSION {
        say(&mut socket, &format!("wire {WIRE_VERSION}")).await?;
        return Err(Refusal::Wire(version));
    }
    let nonce = random_secret();
    let id = format!("{}-{nonce}", words.next().ok_or(Refusal::Stranger)?);
    say(&mut socket, &format!("challenge {nonce}")).await?;
    let line = hear(&mut socket).await?;
    if !proves(line.strip_prefix("proof ").unwrap_or_default(), trust, "worker", &id) {
        say(&mut socket, "denied").await?;
        return Err(Refusal::Secret);
    }
    if !is_leading() {
        say(&mut socket, "standby").await?;
        return Err(Refusal::Standby);
    }
    say(&mut socket, &format!("welcome {}", proof(trust, "coordinator", &id))).await?;
    Ok(Greeted { socket, id })
}
