# Copy .env.example to .env and fill it in. Then: docker compose up --detach --build
name: teamlore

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
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # The server gives requests in flight 30 seconds.
    stop_grace_period: 40s
    deploy:
      replicas: 2
    environment:
      TEAMLORE_DATABASE_URL: postgresql://teamlore@postgres:5432/teamlore
      # Outside the URL, where no character needs escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      TEAMLORE_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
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
    networks: [front, back]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres:
        condition: service_healthy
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
    # It holds only the counts of the rate limits, so it saves nothing.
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

volumes:
  certificates:
  database:
  models:
