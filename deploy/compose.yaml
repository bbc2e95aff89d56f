# Copy .env.example to .env and fill it in. Then: docker compose up --detach --build
name: teamlore

x-teamlore: &teamlore
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-store: &store
  TEAMLORE_DATABASE_URL: postgresql://teamlore@postgres:5432/teamlore
  # Outside the URL, where no character needs escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  TEAMLORE_SECRET_KEY: ${TEAMLORE_SECRET_KEY:-}
  TEAMLORE_PASSPHRASE: ${TEAMLORE_PASSPHRASE:-}

x-shared: &shared
  TEAMLORE_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
  TEAMLORE_REWARD_MEMORY_RATE: ${TEAMLORE_REWARD_MEMORY_RATE:-}
  TEAMLORE_REWARD_MEMORY_DAILY: ${TEAMLORE_REWARD_MEMORY_DAILY:-}
  TEAMLORE_REWARD_SPEND_RATE: ${TEAMLORE_REWARD_SPEND_RATE:-}
  TEAMLORE_REWARD_SPEND_DAILY: ${TEAMLORE_REWARD_SPEND_DAILY:-}
  TEAMLORE_REWARD_CAP_BASIS_POINTS: ${TEAMLORE_REWARD_CAP_BASIS_POINTS:-}
  TEAMLORE_REWARD_PERIOD_SECONDS: ${TEAMLORE_REWARD_PERIOD_SECONDS:-}
  TEAMLORE_REWARD_CARRY_DAYS: ${TEAMLORE_REWARD_CARRY_DAYS:-}
  TEAMLORE_REWARD_MAX_AGE_DAYS: ${TEAMLORE_REWARD_MAX_AGE_DAYS:-}

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    stop_grace_period: 40s
    ports: ["80:80", "443:443", "443:443/udp"]
    environment:
      DOMAIN: ${DOMAIN:?Set DOMAIN in .env}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks: [front]
    depends_on: [api]

  api:
    <<: *teamlore
    # The server gives requests in flight 30 seconds.
    stop_grace_period: 40s
    deploy:
      replicas: 2
    environment:
      <<: [*store, *shared]
      TEAMLORE_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env}
      # Safe only while this service publishes no port: the proxy replaces any X-Forwarded-For that it gets.
      TEAMLORE_TRUSTED_PROXIES: "*"
      TEAMLORE_ALLOWED_HOSTS: ${TEAMLORE_ALLOWED_HOSTS:-}
      TEAMLORE_EMBEDDING_MODEL: ${TEAMLORE_EMBEDDING_MODEL:-}
      TEAMLORE_RATE_LIMIT_SIGN_IN: ${TEAMLORE_RATE_LIMIT_SIGN_IN:-}
      TEAMLORE_RATE_LIMIT_ADDRESS: ${TEAMLORE_RATE_LIMIT_ADDRESS:-}
      TEAMLORE_RATE_LIMIT_WRITES: ${TEAMLORE_RATE_LIMIT_WRITES:-}
      TEAMLORE_RATE_LIMIT_BULK: ${TEAMLORE_RATE_LIMIT_BULK:-}
      TEAMLORE_RATE_LIMIT_PUBLIC: ${TEAMLORE_RATE_LIMIT_PUBLIC:-}
    volumes:
      - models:/models
      - ${SNAPSHOT_FOLDER:-snapshots}:/snapshots
    networks: [front, back]
    depends_on: &data
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  worker:
    <<: *teamlore
    profiles: [rewards]
    command: [teamlore, publisher, worker]
    # Time to finish a round. One that is cut short loses nothing.
    stop_grace_period: 60s
    environment:
      <<: [*store, *shared]
      TEAMLORE_RPC_URL: ${TEAMLORE_RPC_URL:-}
      TEAMLORE_CHAIN_ID: ${TEAMLORE_CHAIN_ID:-}
      TEAMLORE_CONTRACT_ADDRESS: ${TEAMLORE_CONTRACT_ADDRESS:-}
      TEAMLORE_CHAIN_CONFIRMATIONS: ${TEAMLORE_CHAIN_CONFIRMATIONS:-}
      TEAMLORE_KEYSTORE: /keystore/publisher.json
      TEAMLORE_KEYSTORE_PASSWORD: ${TEAMLORE_KEYSTORE_PASSWORD:-}
    volumes:
      - ./keystore:/keystore:ro
      - archive:/data
      - ${SNAPSHOT_FOLDER:-snapshots}:/snapshots
    networks: [back, outward]
    # The image's check is the server's.
    healthcheck:
      disable: true
    depends_on: *data

  beat:
    <<: *teamlore
    profiles: [rewards]
    command: [teamlore, publisher, beat]
    environment: *shared
    networks: [back]
    healthcheck:
      disable: true
    depends_on:
      redis:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    stop_grace_period: 60s
    # Docker's 64 MB is too little for parallel queries and index builds.
    shm_size: 1gb
    environment:
      POSTGRES_USER: teamlore
      POSTGRES_DB: teamlore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      # Since PostgreSQL 18, the image keeps its data below this folder and not in its data subfolder.
      - database:/var/lib/postgresql
    networks: [back]
    healthcheck:
      # Over TCP, because the server that sets a new volume up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, teamlore]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    # It holds only the counts of the rate limits and the publisher's ticks, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    networks: [back]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

networks:
  front:
  back:
    internal: true
  # The worker's way to the chain, the provider and Arweave.
  outward:

volumes:
  archive:
  certificates:
  database:
  models:
  snapshots:
