//! Logs on stderr, and traces over OTLP.

use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::filter::{FilterExt, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use crate::exit::Failure;

const FLUSH_PATIENCE: Duration = Duration::from_secs(2);
const STANDARD_VARIABLES: [&str; 2] =
    ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];

/// Dropping it sends the spans that are still waiting.
pub struct Telemetry(Option<SdkTracerProvider>);

/// This process, among the others of a cluster.
pub fn process_name() -> String {
    format!("{}-{}", whoami::hostname().unwrap_or_else(|_| "host".to_owned()), std::process::id())
}

fn exporter(
    endpoint: Option<&str>,
    role: &'static str,
) -> Result<Option<SdkTracerProvider>, Failure> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let mut exporter = SpanExporter::builder().with_http();
    match endpoint {
        Some(url) => {
            let base = url.trim_end_matches('/').trim_end_matches("/v1/traces");
            exporter = exporter.with_endpoint(format!("{base}/v1/traces"));
        }
        None if STANDARD_VARIABLES.iter().any(is_set) => {}
        None => return Ok(None),
    }
    let exporter = exporter.build().map_err(|error| {
        Failure::usage(format!(
            "cannot export traces: {error}. Give telemetry.endpoint the address of an OTLP/HTTP receiver."
        ))
    })?;
    let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| format!("tercet-{role}"));
    let resource = Resource::builder().with_service_name(name).with_attributes([
        KeyValue::new("service.instance.id", process_name()),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
    ]);
    let provider = SdkTracerProvider::builder().with_resource(resource.build());
    Ok(Some(provider.with_batch_exporter(exporter).build()))
}

impl Telemetry {
    /// Call it before the async runtime starts: the exporter's client blocks.
    pub fn start(
        log: &str,
        endpoint: Option<&str>,
        role: Option<&'static str>,
    ) -> Result<Self, Failure> {
        let provider = role.map(|role| exporter(endpoint, role)).transpose()?.flatten();
        // Only our own spans leave the process. Events stay, since they can quote a source.
        let traces = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("tercet"))
                .with_location(false)
                .with_threads(false)
                .with_target(false)
                .with_tracked_inactivity(false)
                .with_filter(filter_fn(|it| it.is_span() && it.target().starts_with("tercet")))
        });
        let wanted = EnvFilter::try_from_env("TERCET_LOG").unwrap_or_else(|_| EnvFilter::new(log));
        // Below info, ractor_cluster prints its cookie and whole messages.
        let safe = filter_fn(|it| *it.level() <= Level::INFO || !it.target().starts_with("ractor"));
        let logs = tracing_subscriber::fmt::layer()
            .with_target(false)
            .with_writer(std::io::stderr)
            .with_filter(wanted.and(safe));
        tracing_subscriber::registry().with(traces).with(logs).init();

        // Supervisors and readers recover from panics and report them in their own words.
        let standard = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().name() == Some("main") {
                standard(panic);
            } else {
                tracing::warn!("{panic}");
            }
        }));
        Ok(Self(provider))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(|provider| provider.shutdown_with_timeout(FLUSH_PATIENCE));
    }
}
