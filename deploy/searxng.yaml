# Tercet reads results as JSON, which SearXNG does not serve unless it is told to.
use_default_settings: true
search:
  formats: [html, json]
server:
  limiter: false
