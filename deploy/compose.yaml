# Two nodes, PostgreSQL and a balancer. docs/deployment.md has the steps; the secrets are in .env beside this file.
name: throughline

x-node: &node
  build: ..
  restart: unless-stopped
  # Running turns finish before a node stops.
  stop_grace_period: 10m
  env_file: .env
  environment:
    DATABASE_URL: postgres://throughline:${POSTGRES_PASSWORD:?set it in .env}@postgres/throughline
    THROUGHLINE_SECRET_KEY: ${THROUGHLINE_SECRET_KEY:?set it in .env}
    THROUGHLINE_ADMIN_TOKEN: ${THROUGHLINE_ADMIN_TOKEN:?set it in .env}
  volumes:
    - ./config.json:/data/config.json:ro
  depends_on:
    postgres:
      condition: service_healthy

services:
  node1: *node
  node2: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: throughline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs during the first set-up listens only on its socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "throughline"]
      interval: 2s
      retries: 30

  balancer:
    image: caddy:2
    restart: unless-stopped
    ports:
      # Plain HTTP, so only on this machine. Add TLS before publishing it further.
      - 127.0.0.1:4747:4747
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
    depends_on: [node1, node2]

volumes:
  postgres:
