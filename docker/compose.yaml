# Copy env.example to .env and fill it in, then: docker compose up --detach --scale worker=4
name: facemend

x-facemend: &facemend
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://facemend:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/facemend
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-after-web: &after-web
  # The web service makes the tables.
  depends_on:
    web:
      condition: service_healthy
  healthcheck:
    test: [CMD, python, -m, webapp.ops.probe]
    interval: 30s
    start_period: 120s

services:
  web:
    <<: *facemend
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -m, webapp.ops.probe, "http://127.0.0.1:8000/livez"]
      interval: 10s
      start_period: 60s

  worker:
    <<: [*facemend, *after-web]
    command: [worker, --workers, "1"]
    stop_grace_period: 30s

  scheduler:
    <<: [*facemend, *after-web]
    command: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: facemend
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, facemend]
      interval: 5s
      retries: 12

  # Redis carries only nudges, so it needs no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

volumes:
  data:
  database:
