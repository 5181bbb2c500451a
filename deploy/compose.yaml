# Two nodes behind a load balancer, at http://127.0.0.1:8787. Put two values in deploy/.env and keep them:
#   printf 'AUTOMATA_SECRET_KEY=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 16) > deploy/.env
#   docker compose -f deploy/compose.yaml up --build
# Any other setting in deploy/.env, such as AUTOMATA_OPERATORS, reaches both nodes.
# They take files only if it names a bucket: AUTOMATA_FILES, AUTOMATA_S3_ENDPOINT and the AWS_ keys.
name: automata

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: [{path: .env, required: false}]
  environment:
    AUTOMATA_DATABASE: postgres://automata:${POSTGRES_PASSWORD:?}@postgres/automata
    AUTOMATA_NATS: nats://nats:4222
    AUTOMATA_SECRET_KEY: ${AUTOMATA_SECRET_KEY:?}
    AUTOMATA_PUBLIC_URL: ${AUTOMATA_PUBLIC_URL:-http://127.0.0.1:8787}
    AUTOMATA_PUBLIC_GRPC: ${AUTOMATA_PUBLIC_GRPC:-127.0.0.1:8788}
    AUTOMATA_TRUSTED_PROXIES: 172.29.87.200
    AUTOMATA_METRICS_LISTEN: 0.0.0.0:9787
    AUTOMATA_DRAIN_DELAY: 3s
    AUTOMATA_FILES: ${AUTOMATA_FILES:-off}
    AUTOMATA_S3_ENDPOINT: ${AUTOMATA_S3_ENDPOINT:-}
    AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
    AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
  depends_on:
    postgres: {condition: service_healthy}
    nats: {condition: service_started}
  healthcheck:
    # The image has bash, and no curl.
    test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/8787 && printf "GET /health HTTP/1.0\r\n\r\n" >&3 && grep -q "^HTTP/1.. 200" <&3']
    interval: 5s
    timeout: 6s
    start_period: 2m
  stop_grace_period: 35s
  restart: unless-stopped

services:
  one: *node
  two: *node

  balancer:
    image: haproxy:3.2
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]
    ports: ["127.0.0.1:8787:8787", "127.0.0.1:8788:8788"]
    networks:
      default: {ipv4_address: 172.29.87.200}
    depends_on:
      one: {condition: service_healthy}
      two: {condition: service_healthy}
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: automata
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, automata]
      interval: 2s
      retries: 30
    restart: unless-stopped

  nats:
    image: nats:2
    restart: unless-stopped

networks:
  default:
    ipam:
      config: [{subnet: 172.29.87.0/24}]

volumes:
  postgres:
