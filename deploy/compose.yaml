# A coordinator, PostgreSQL and workers on one machine. docs/operations.md explains it.
x-tercet: &tercet
  image: ${TERCET_IMAGE:-tercet}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    environment:
      POSTGRES_USER: tercet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?copy env.example to .env and fill it in}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tercet]
      interval: 2s
      retries: 30
    networks: [store]

  # Runs once. Workers never see the coordinator's key.
  certificates:
    <<: *tercet
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: "no"
    entrypoint: [sh, -ec]
    command:
      - |
        [ -e /tls/ca.pem ] || tercet cluster certs /tls
        cp /tls/ca.pem /tls/worker.pem /tls/worker.key /worker-tls
    volumes:
      - coordinator-tls:/tls
      - worker-tls:/worker-tls
    network_mode: none

  coordinator:
    <<: *tercet
    command: [serve, --listen, "0.0.0.0:7700", --cluster-listen, "0.0.0.0:7701", --slots, "0", --tls, /tls]
    environment:
      TERCET_STORE__URL: postgres://tercet:${POSTGRES_PASSWORD}@postgres/tercet
      TERCET_CLUSTER__SECRET: ${TERCET_CLUSTER__SECRET:?copy env.example to .env and fill it in}
      TERCET_SERVER__TOKEN: ${TERCET_SERVER__TOKEN:?copy env.example to .env and fill it in}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    ports:
      - ${TERCET_PUBLISH:-127.0.0.1:7700}:7700
    volumes:
      - ./tercet.toml:/data/tercet.toml:ro
      - indexes:/data
      - coordinator-tls:/tls:ro
    healthcheck:
      test: [CMD, tercet, cluster, status, --server, "http://127.0.0.1:7700"]
      interval: 5s
      retries: 12
    depends_on:
      postgres: { condition: service_healthy }
      certificates: { condition: service_completed_successfully }
    networks: [default, store]

  worker:
    <<: *tercet
    command: [worker, --join, "coordinator:7701", --tls, /tls]
    environment:
      TERCET_CLUSTER__SECRET: ${TERCET_CLUSTER__SECRET}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    volumes:
      - ./tercet.toml:/data/tercet.toml:ro
      # Shared only so that the local models are downloaded once.
      - models:/models
      - worker-tls:/tls:ro
    # A little more than cluster.drain_secs.
    stop_grace_period: 130s
    deploy:
      replicas: 3
    depends_on:
      certificates: { condition: service_completed_successfully }

  searxng:
    profiles: [search]
    image: ${SEARXNG_IMAGE:-searxng/searxng}
    restart: unless-stopped
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:-}
    volumes:
      - ./searxng.yaml:/etc/searxng/settings.yml:ro

  jaeger:
    profiles: [traces]
    image: ${JAEGER_IMAGE:-jaegertracing/jaeger}
    restart: unless-stopped
    ports:
      - 127.0.0.1:16686:16686

networks:
  store:
    internal: true

volumes:
  store:
  indexes:
  models:
  coordinator-tls:
  worker-tls:
