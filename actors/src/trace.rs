//! Carrying a trace from process to process, as a W3C `traceparent`.

use opentelemetry::Context;
use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId, TraceState};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// `None` unless traces are being exported.
pub fn parent_of(span: &Span) -> Option<String> {
    let context = span.context().span().span_context().clone();
    context.is_valid().then(|| {
        format!("00-{}-{}-{:02x}", context.trace_id(), context.span_id(), context.trace_flags())
    })
}

/// Makes a new span a child of `parent`, which may be in another process.
pub fn under(parent: Option<&str>, span: Span) -> Span {
    if let Some(parent) = parent.and_then(parse) {
        // This fails only where nothing is exported.
        let _ = span.set_parent(Context::new().with_remote_span_context(parent));
    }
    span
}

/// The root of a job's trace. It ends at once, so that it is exported even if this process dies.
pub fn accept(job: &tercet_proto::JobId) -> Option<String> {
    parent_of(&tracing::info_span!(parent: None, "research", tercet.job = job.as_str()))
}

fn parse(parent: &str) -> Option<SpanContext> {
    let mut parts = parent.split('-').skip(1);
    Some(SpanContext::new(
        TraceId::from_hex(parts.next()?).ok()?,
        SpanId::from_hex(parts.next()?).ok()?,
        TraceFlags::new(u8::from_str_radix(parts.next()?, 16).ok()?),
        true,
        TraceState::NONE,
    ))
}
