# From the repository's root: docker build -f deploy/Dockerfile -t tercet .
ARG BUILD_IMAGE=rust:1-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
# Cargo wants every target in the manifest to exist, even one that is not built.
RUN mkdir benches && touch benches/chaos.rs \
    && cargo install --locked --path . --root /usr/local --target-dir /tmp/target \
    && strip /usr/local/bin/tercet && rm -rf /tmp/target

FROM ${RUNTIME_IMAGE}
RUN if [ ! -e /etc/ssl/certs/ca-certificates.crt ]; then \
        apt-get update && apt-get install -y --no-install-recommends ca-certificates \
        && rm -rf /var/lib/apt/lists/*; \
    fi \
    && useradd --uid 10001 --user-group --home-dir /data tercet \
    && install -d -o tercet -g tercet /data /models /tls /worker-tls
COPY --from=build /usr/local/bin/tercet /usr/local/bin/tercet
USER 10001:10001
ENV TERCET_HOME=/data HF_HOME=/models
WORKDIR /data
EXPOSE 7700 7701
ENTRYPOINT ["tercet"]
CMD ["--help"]
