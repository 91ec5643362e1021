//! Who may join a cluster.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use super::*;
use crate::support::server::raw_server;
use crate::support::{QUESTION, Run, assert_has};

const SECRET: (&str, &str) = ("TERCET_CLUSTER__SECRET", "0012345678901234567890");

#[test]
fn listening_beyond_loopback_is_refused_without_a_secret_tls_or_a_token() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let serve = |flag| {
        let mut command = sandbox.serve("sqlite:unused.db", &model);
        command.args([flag, "0.0.0.0:0"]);
        command
    };
    assert_has(&serve("--listen").exits(2).stderr, "TERCET_SERVER__TOKEN");
    assert_has(&serve("--cluster-listen").exits(2).stderr, SECRET.0);
    assert_has(&serve("--cluster-listen").env(SECRET.0, "short").exits(2).stderr, "16 characters");
    assert_has(&serve("--cluster-listen").envs([SECRET]).exits(2).stderr, "--insecure-no-tls");
}

#[test]
fn only_a_worker_with_the_secret_and_the_clusters_certificate_joins() {
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    for folder in ["ours", "theirs"] {
        sandbox.tercet(&["cluster", "certs", folder]).exits(0);
    }
    assert_has(&sandbox.tercet(&["cluster", "certs", "ours"]).exits(2).stderr, "already exists");
    sandbox.write("theirs/ca.pem", sandbox.read("ours/ca.pem"));
    let mut serve = sandbox.serve(&new_store(&sandbox), &model);
    let coordinator = Coordinator::start(serve.args(["--tls", "ours"]).envs([SECRET]));
    let worker = |secret: &str, flags: &[&str]| {
        Process::start(sandbox.worker("w", &[&coordinator.door]).env(SECRET.0, secret).args(flags))
    };

    worker("012345678901234567890", &["--tls", "ours"]).says("different secrets");
    worker(SECRET.1, &[]).says("only one of the two uses TLS");
    let _impostor = worker(SECRET.1, &["--tls", "theirs"]);
    coordinator.process.says("TLS failed");
    assert!(!coordinator.process.log().contains("joined"));

    let _worker = worker(SECRET.1, &["--tls", "ours"]);
    coordinator.research(&sandbox, QUESTION, "out").exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_peer_of_another_wire_version_is_refused_on_both_sides() {
    let (sandbox, coordinator) = cluster(&Provider::honest());
    let mut stream = TcpStream::connect(&coordinator.door).unwrap();
    stream.write_all(b"tercet 999 nonce\n").unwrap();
    assert!(BufReader::new(stream).lines().next().unwrap().unwrap().starts_with("wire "));
    assert_has(&coordinator.process.says("it speaks wire version 999"), "same release");

    let future = raw_server("wire 999\n").replace("http://", "");
    Process::start(&mut sandbox.worker("old", &[&future])).says("it speaks wire version 999");
}

#[test]
fn connections_that_never_authenticate_are_dropped_and_block_nobody() {
    let (sandbox, coordinator) = cluster(&Provider::honest());
    let idlers: Vec<_> = (0..200).map(|_| TcpStream::connect(&coordinator.door).unwrap()).collect();
    let _worker = coordinator.hire(&sandbox, "honest");
    for mut idler in idlers {
        assert_eq!(idler.read(&mut [0]).unwrap_or(0), 0);
    }
}
