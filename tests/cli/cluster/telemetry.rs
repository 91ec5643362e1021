//! Traces, as a receiver built on the official OTLP types reads them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use prost::Message;

use super::*;
use crate::support::server::Server;
use crate::support::{QUESTION, Run, items};

const KEY: &str = "sk-never-in-a-trace";

fn attribute(attributes: &[KeyValue], key: &str) -> Option<Value> {
    attributes.iter().find(|attribute| attribute.key == key)?.value.clone()?.value
}

#[test]
fn a_job_is_one_connected_trace_across_processes() {
    let exports = Arc::<Mutex<Vec<Bytes>>>::default();
    let inbox = exports.clone();
    let receive = move |body: Bytes| {
        inbox.lock().unwrap().push(body);
        std::future::ready(())
    };
    let receiver = Server::of(axum::Router::new().route("/v1/traces", post(receive)));
    let (sandbox, model) = (Sandbox::new(), Provider::honest());
    let mut serve = sandbox.serve(&new_store(&sandbox), &model);
    let coordinator = Coordinator::start(serve.env("TERCET_TELEMETRY__ENDPOINT", receiver.url()));
    let workers = ["a", "b"].map(|name| {
        let mut worker = sandbox.worker(name, &[&coordinator.door]);
        joined(worker.env("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url()).env("OPENAI_API_KEY", KEY))
    });
    coordinator.shows(&sandbox, |status| items(&status["workers"]).len() == 2);
    coordinator.research(&sandbox, QUESTION, "out").exits(0);
    for mut process in workers.into_iter().chain([coordinator.process]) {
        process.signal("TERM");
        process.exits(0);
    }

    let exports = exports.lock().unwrap().clone();
    let (mut spans, mut processes) = (Vec::new(), BTreeSet::new());
    for export in exports.iter().cloned().map(ExportTraceServiceRequest::decode) {
        for batch in export.unwrap().resource_spans {
            let resource = batch.resource.unwrap().attributes;
            let name = |key| format!("{:?}", attribute(&resource, key).unwrap());
            processes.insert((name("service.name"), name("service.instance.id")));
            spans.extend(batch.scope_spans.into_iter().flat_map(|scope| scope.spans));
        }
    }
    let count = |role| processes.iter().filter(|(service, _)| service.contains(role)).count();
    assert_eq!((count("tercet-coordinator"), count("tercet-worker")), (1, 2));
    assert!(spans.iter().all(|span| span.trace_id == spans[0].trace_id));
    let has_parent = |span: &&_| -> bool {
        let span: &opentelemetry_proto::tonic::trace::v1::Span = span;
        spans.iter().any(|other| other.span_id == span.parent_span_id)
    };
    let roots: Vec<_> = spans.iter().filter(|span| !has_parent(span)).collect();
    assert_eq!(roots.iter().map(|root| &root.name).collect::<Vec<_>>(), ["research"]);

    let calls: Vec<_> = spans.iter().filter(|span| span.name == "chat scripted").collect();
    assert_eq!(calls.len(), model.requests().len());
    let tokens = calls.iter().flat_map(|call| {
        let operation = attribute(&call.attributes, "gen_ai.operation.name");
        assert_eq!(operation, Some(Value::StringValue("chat".into())));
        ["input", "output"].map(|way| {
            match attribute(&call.attributes, &format!("gen_ai.usage.{way}_tokens")) {
                Some(Value::IntValue(count)) => count as usize,
                other => panic!("{other:?} is not a count"),
            }
        })
    });
    assert_eq!(tokens.sum::<usize>(), model.tokens());
    let everything = String::from_utf8_lossy(&exports.concat()).into_owned();
    assert!(!everything.contains(KEY) && !everything.contains("Keld"));
}
