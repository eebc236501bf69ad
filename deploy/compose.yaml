# One server: see docs/operator/deploy.md. Run ./make-secrets first.
# With `format: raw`, a $ or # in a secret stays as it is, as it does in Kubernetes.
name: kingclaw

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # which rotates

x-kingclaw: &kingclaw
  <<: *container
  image: kingclaw:0.1.0
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  volumes: ["./company:/company:ro", /tmp]
  env_file: [company/settings.env]

x-service: &service
  <<: *kingclaw
  stop_grace_period: 40s  # above drain_seconds
  depends_on:
    migrate: {condition: service_completed_successfully}
    nats: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz', timeout=5)"]
    interval: 30s
    start_period: 60s

services:
  postgres:
    <<: *container
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_DB: kingclaw
      POSTGRES_USER: kingclaw_owner
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD_OWNER:?run ./make-secrets first}
      # As the embedded server sorts text. The image's default changes with its C library, which spoils indexes.
      POSTGRES_INITDB_ARGS: --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 --encoding=UTF8 --auth-host=scram-sha-256
    networks: [default, web]
    shm_size: 256m  # for parallel queries
    volumes: ["postgres:/var/lib/postgresql"]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kingclaw_owner, --dbname=kingclaw]
      interval: 10s
      start_period: 120s

  nats:
    <<: *container
    image: nats:2.11-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    cap_drop: [ALL]
    env_file: [secrets/nats.env]
    environment:
      # NATS would not start with secrets from before the console. The bridge may do all that the console may.
      NATS_PASSWORD_WEB: ${NATS_PASSWORD_WEB:-${NATS_PASSWORD_BRIDGE}}
    volumes: ["./nats:/etc/nats:ro", "nats:/data"]
    networks: [default, web]
    ports: ["127.0.0.1:4222:4222"]  # for the `nats` command

  migrate:
    <<: *kingclaw
    restart: "no"
    command: [migrate]
    env_file: [secrets/database.env]
    environment:
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_owner:${DATABASE_PASSWORD_OWNER}@postgres:5432/kingclaw
    depends_on:
      postgres: {condition: service_healthy}

  ceo:
    <<: *service
    command: [serve, ceo]
    env_file: [company/settings.env, {path: secrets/ceo.env, format: raw}]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_ceo:${DATABASE_PASSWORD_CEO}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://ceo:${NATS_PASSWORD_CEO}@nats:4222

  agents:
    <<: *service
    command: [serve, "agents:others"]
    env_file: [company/settings.env, {path: secrets/agents.env, format: raw}]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_agents:${DATABASE_PASSWORD_AGENTS}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://agents:${NATS_PASSWORD_AGENTS}@nats:4222

  reviewer:
    <<: *service
    command: [serve, "agent:reviewer"]
    env_file: [company/settings.env, {path: secrets/agents.env, format: raw}]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_reviewer:${DATABASE_PASSWORD_REVIEWER:?run ./make-secrets again, to add the login of the reviewer}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://reviewer:${NATS_PASSWORD_REVIEWER}@nats:4222

  memory:
    <<: *service
    command: [serve, memory]
    env_file: [company/settings.env, {path: secrets/memory.env, format: raw}]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_memory:${DATABASE_PASSWORD_MEMORY}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://memory:${NATS_PASSWORD_MEMORY}@nats:4222

  scheduler:
    <<: *service
    command: [serve, scheduler]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_scheduler:${DATABASE_PASSWORD_SCHEDULER}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://scheduler:${NATS_PASSWORD_SCHEDULER}@nats:4222

  discord:
    <<: *service
    command: [serve, discord]
    env_file: [company/settings.env, {path: secrets/discord.env, format: raw}]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_bridge:${DATABASE_PASSWORD_BRIDGE}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://bridge:${NATS_PASSWORD_BRIDGE}@nats:4222

  # The console. It stays unready until ./make-secrets has added its logins.
  web:
    <<: *service
    command: [serve, web]
    ports: ["127.0.0.1:8420:8420"]
    networks: [web]  # which no role is on
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_CONSOLE_LISTEN: "0.0.0.0:8420"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_web:${DATABASE_PASSWORD_WEB:-}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://web:${NATS_PASSWORD_WEB:-}@nats:4222

  backup:
    <<: *service
    command: [backup, /backups, --nightly, --keep, "14"]
    volumes: ["./company:/company:ro", /tmp, "backups:/backups"]
    environment:
      KINGCLAW_LISTEN: "0.0.0.0:8080"
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_backup:${DATABASE_PASSWORD_BACKUP}@postgres:5432/kingclaw

  # The chairman's command line: docker compose run --rm console status
  console:
    <<: *kingclaw
    profiles: [console]
    restart: "no"
    environment:
      KINGCLAW_DATABASE_URL: postgresql://kingclaw_reader:${DATABASE_PASSWORD_READER}@postgres:5432/kingclaw
      KINGCLAW_NATS_URL: nats://chairman:${NATS_PASSWORD_CHAIRMAN}@nats:4222

networks:
  web:

volumes:
  postgres:
  nats:
  backups:
