FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /out/sluice ./cmd/sluice

FROM debian:bookworm-slim
# Sluice runs this PostgreSQL when SLUICE_DATABASE_URL is not set. Existing volumes need its major version.
# postgresql-common goes first, to be told not to create Debian's own cluster.
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates postgresql-common tini tzdata \
    && echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf \
    && apt-get install -y --no-install-recommends postgresql-15 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 sluice \
    && useradd --uid 10001 --gid sluice --home-dir /var/lib/sluice --shell /usr/sbin/nologin sluice \
    && install -d -o sluice -g sluice -m 700 /var/lib/sluice
COPY --from=build /out/sluice /usr/local/bin/sluice

USER 10001:10001
ENV SLUICE_LISTEN=0.0.0.0:8080 SLUICE_DATA_DIR=/var/lib/sluice
WORKDIR /var/lib/sluice
VOLUME /var/lib/sluice
EXPOSE 8080
# tini reaps the processes that a crashed PostgreSQL leaves behind.
ENTRYPOINT ["tini", "--", "sluice"]
CMD ["serve"]
