name: protoloupe

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  networks: [inner, outer]
  volumes:
    - data:/data
    - secrets:/secrets:ro
    - backups:/backups
  environment:
    PROTOLOUPE_DATABASE_URL: postgresql://protoloupe@database/protoloupe
    PROTOLOUPE_BROKER_URL: redis://broker
    PROTOLOUPE_PUBLIC_URL: ${PROTOLOUPE_PUBLIC_URL:-}
    PROTOLOUPE_CACHE_GB: ${PROTOLOUPE_CACHE_GB:-}
    # Only this host can reach the port, and its proxy appears as the outer network's gateway.
    PROTOLOUPE_TRUSTED_PROXIES: ${PROTOLOUPE_TRUSTED_PROXIES:-172.30.213.1}
    PGPASSFILE: /secrets/pgpass
  depends_on:
    migrate: { condition: service_completed_successfully }
    broker: { condition: service_healthy }

x-worker: &worker
  <<: *app
  healthcheck:
    test: [CMD, protoloupe, doctor, --only, worker-here]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  # Makes the database's password, once, so that none has to be written down here.
  secrets:
    build: .
    network_mode: none
    volumes: [secrets:/secrets]
    working_dir: /secrets
    command:
      - sh
      - -ec
      - |
        [ -s password ] || python -c 'import secrets; print(secrets.token_hex(24))' > password
        umask 077
        echo "*:*:*:protoloupe:$$(cat password)" > pgpass

  database:
    image: postgres:18
    restart: unless-stopped
    networks: [inner]
    command: [postgres, -c, max_connections=200]
    volumes:
      - database:/var/lib/postgresql
      - secrets:/secrets:ro
    environment:
      POSTGRES_USER: protoloupe
      POSTGRES_PASSWORD_FILE: /secrets/password
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, protoloupe]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: { condition: service_completed_successfully }

  # Its messages only wake workers, so it keeps nothing.
  broker:
    image: redis:8
    restart: unless-stopped
    networks: [inner]
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *app
    restart: "no"
    command: [protoloupe, migrate]
    depends_on:
      database: { condition: service_healthy }

  web:
    <<: *app
    command: [protoloupe, serve, --host, 0.0.0.0, --port, "8000", --no-browser]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/api/v1/health')"]
      interval: 15s
      start_period: 30s

  interactive:
    <<: *worker
    command: [protoloupe, worker, --queue, interactive]

  train:
    <<: *worker
    command: [protoloupe, worker, --queue, train]

  train-gpu:
    <<: *worker
    profiles: [gpu]
    command: [protoloupe, worker, --queue, train]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, device_ids: ["0"], capabilities: [gpu] }

networks:
  inner: { internal: true }
  outer:
    ipam:
      config: [{ subnet: 172.30.213.0/24, gateway: 172.30.213.1 }]

volumes:
  data: {}
  database: {}
  secrets: {}
  backups: {}
