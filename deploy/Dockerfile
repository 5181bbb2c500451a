# Build from the root of the repository: docker build -f deploy/Dockerfile -t automata .
# The binary is linked to the C library, so both stages name the same release of Debian.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /automata ./cmd/automata

FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
 && useradd --system --create-home --home-dir /data automata
COPY --from=build /automata /usr/local/bin/automata
USER automata
ENV AUTOMATA_DATA=/data AUTOMATA_LISTEN=0.0.0.0:8787 AUTOMATA_GRPC_LISTEN=0.0.0.0:8788
VOLUME /data
EXPOSE 8787 8788
ENTRYPOINT ["automata"]
CMD ["serve"]
