# Build it from the top of the repository: docker build -f deploy/Dockerfile -t hotslot .

# Rust and a C toolchain. An image that already has /usr/local/bin/hotslot skips the compile.
ARG BUILDER=rust:1.95-bookworm
# The C library and libgcc, at least as new as the builder's. No shell is needed.
ARG BASE=gcr.io/distroless/cc-debian12

FROM ${BUILDER} AS build
WORKDIR /data
WORKDIR /src
COPY . .
RUN test -x /usr/local/bin/hotslot || cargo install --locked --path crates/hotslot --root /usr/local

FROM ${BASE}
COPY --from=build /usr/local/bin/hotslot /usr/local/bin/hotslot
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# Listening beyond loopback still takes HOTSLOT_REQUIREPASS or HOTSLOT_PROTECTED_MODE=no.
ENV HOTSLOT_BIND=0.0.0.0 HOTSLOT_DIR=/data
VOLUME /data
EXPOSE 6379 7379 8379 9379
# If you move the gRPC port, point HOTSLOT_ADDR at it.
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s \
    CMD ["/usr/local/bin/hotslot", "ctl", "health"]
ENTRYPOINT ["/usr/local/bin/hotslot"]
CMD ["serve"]
