//! Mutual TLS under the cluster's own authority.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::ClusterError;

/// Every coordinator has this name, so that certificates do not depend on addresses.
const COORDINATOR_NAME: &str = "coordinator.tercet.internal";
const AUTHORITY_FILE: &str = "ca.pem";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Coordinator,
    Worker,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Coordinator => "coordinator",
            Self::Worker => "worker",
        }
    }
}

#[derive(Clone)]
pub enum Tls {
    Accept(TlsAcceptor),
    Connect(TlsConnector),
}

pub fn coordinator_name() -> ServerName<'static> {
    ServerName::try_from(COORDINATOR_NAME).expect("it is a DNS name")
}

fn unusable<E: ToString>(path: &Path) -> impl Fn(E) -> ClusterError {
    move |cause| ClusterError::Certificate { path: path.to_owned(), cause: cause.to_string() }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, ClusterError> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    Some(read.map_err(unusable(path))?)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| unusable(path)("it holds no PEM certificate"))
}

impl Tls {
    /// Reads `ca.pem`, and this side's `.pem` and `.key`.
    pub fn load(folder: &Path, side: Side) -> Result<Self, ClusterError> {
        let authority = folder.join(AUTHORITY_FILE);
        let mut roots = RootCertStore::empty();
        for certificate in certificates(&authority)? {
            roots.add(certificate).map_err(unusable(&authority))?;
        }
        let own = folder.join(side.name());
        let (chain, key_file) =
            (certificates(&own.with_extension("pem"))?, own.with_extension("key"));
        let key = PrivateKeyDer::from_pem_file(&key_file).map_err(unusable(&key_file))?;
        let crypto = Arc::new(aws_lc_rs::default_provider());
        let tls = match side {
            Side::Coordinator => {
                let workers =
                    WebPkiClientVerifier::builder_with_provider(Arc::new(roots), crypto.clone())
                        .build();
                ServerConfig::builder_with_provider(crypto)
                    .with_safe_default_protocol_versions()
                    .map_err(unusable(folder))?
                    .with_client_cert_verifier(workers.map_err(unusable(&authority))?)
                    .with_single_cert(chain, key)
                    .map(|config| Self::Accept(Arc::new(config).into()))
            }
            Side::Worker => ClientConfig::builder_with_provider(crypto)
                .with_safe_default_protocol_versions()
                .map_err(unusable(folder))?
                .with_root_certificates(roots)
                .with_client_auth_cert(chain, key)
                .map(|config| Self::Connect(Arc::new(config).into())),
        };
        tls.map_err(unusable(&key_file))
    }
}

fn params(name: &str, hosts: &[&str]) -> Result<CertificateParams, rcgen::Error> {
    let hosts: Vec<String> = hosts.iter().map(|host| (*host).to_owned()).collect();
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, format!("Tercet {name}"));
    Ok(params)
}

/// Each file's name and text. A worker's certificate cannot pass for a coordinator's.
fn issue() -> Result<Vec<(String, String)>, rcgen::Error> {
    let (mut authority, key) = (params("cluster authority", &[])?, KeyPair::generate()?);
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let mut files = vec![(AUTHORITY_FILE.to_owned(), authority.self_signed(&key)?.pem())];
    let issuer = Issuer::new(authority, key);
    for (side, hosts, purpose) in [
        (Side::Coordinator, &[COORDINATOR_NAME][..], ExtendedKeyUsagePurpose::ServerAuth),
        (Side::Worker, &[], ExtendedKeyUsagePurpose::ClientAuth),
    ] {
        let (mut own, key) = (params(side.name(), hosts)?, KeyPair::generate()?);
        own.extended_key_usages = vec![purpose];
        files.push((format!("{}.pem", side.name()), own.signed_by(&key, &issuer)?.pem()));
        files.push((format!("{}.key", side.name()), key.serialize_pem()));
    }
    Ok(files)
}

/// Makes a new authority and a certificate for each side, and returns the files' names. The
/// authority's key is never written, so nobody can issue more.
pub fn make_certificates(folder: &Path) -> Result<Vec<String>, ClusterError> {
    let failed = |path: &Path, cause: String| ClusterError::Unwritable { path: path.into(), cause };
    let files = issue().map_err(|error| failed(folder, error.to_string()))?;
    if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists())
    {
        return Err(failed(&taken, "it already exists".to_owned()));
    }
    fs::create_dir_all(folder).map_err(|error| failed(folder, error.to_string()))?;
    for (name, text) in &files {
        let (path, mut options) = (folder.join(name), fs::File::options());
        #[cfg(unix)]
        if path.extension().is_some_and(|kind| kind == "key") {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let file = options.write(true).create_new(true).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| failed(&path, error.to_string()))?;
    }
    Ok(files.into_iter().map(|(name, _)| name).collect())
}
