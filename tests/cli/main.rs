//! The real binary, run against a scripted provider and a small web on loopback.

#![expect(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod audit;
mod batch;
mod cluster;
mod compatibility;
mod documents;
mod durability;
mod errors;
mod example;
mod provider;
mod supervision;
mod support;
mod trust;
mod web;
