# docker compose up --scale loader=4
#
# The API and console are on localhost:8080, Grafana on :3000 and Prometheus on :9090.
# The keys below are for trying it out. Put your own in .env, with your packages' secrets.
name: loadbay

x-settings: &settings
  LOADBAY_DATABASE_URL: postgresql://loadbay:${POSTGRES_PASSWORD:-dev-only-password}@postgres:5432/loadbay
  LOADBAY_KAFKA_BOOTSTRAP: kafka:9092
  LOADBAY_ADMIN_KEY: ${LOADBAY_ADMIN_KEY:-dev-only-admin-key}
  CDR_UPLOAD_API_KEY: ${CDR_UPLOAD_API_KEY:-dev-only-cdr-key}
  LOADBAY_STOP_SECONDS: ${LOADBAY_STOP_SECONDS:-50}  # Within stop_grace_period.

x-logging: &logging
  driver: local  # Unlike Docker's default, it rotates.

x-secrets: &secrets ./deploy/secrets:/run/secrets/loadbay:ro

x-service: &service
  image: loadbay:0.2.0
  pull_policy: never  # It is built once, for intake.
  environment: *settings
  env_file: [{path: .env, required: false}]
  depends_on:
    postgres: {condition: service_healthy}
    kafka: {condition: service_healthy}
  read_only: true
  tmpfs: [/tmp]
  volumes:
    - /var/spool/loadbay  # Unnamed, so that each replica has its own.
    - *secrets
  cap_drop: [ALL]
  restart: unless-stopped
  logging: *logging
  stop_grace_period: 60s
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/health/ready')
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  intake:
    <<: *service
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [serve, intake]
    environment:
      <<: *settings
      LOADBAY_DEPLOYMENTS_DIR: /deploy/deployments
    volumes:
      - /var/spool/loadbay
      - *secrets
      - ${DROP_FOLDERS:-drop}:/var/lib/loadbay  # Relative drop folders are found from here.
      - ./deploy/deployments:/deploy/deployments:ro
      - ./examples:/examples:ro  # The watched folder has a link to one.
    ports: ["127.0.0.1:8080:8080"]

  decode:
    <<: *service
    command: [serve, decode]

  orchestrator:
    <<: *service
    command: [serve, orchestrator]

  loader:
    <<: *service
    command: [serve, loader]

  postgres:
    image: postgres:17.7-bookworm
    command: >-
      postgres -c shared_buffers=1GB -c max_wal_size=8GB -c wal_buffers=64MB
      -c max_connections=300 -c search_path=public
      -c log_error_verbosity=terse -c log_min_error_statement=panic
    environment:
      POSTGRES_USER: loadbay
      POSTGRES_DB: loadbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-dev-only-password}
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql/data"]
    ports: ["127.0.0.1:15432:5432"]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      # By TCP, which the image opens only once it has made the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=loadbay]
      interval: 5s
      start_period: 60s

  kafka:
    image: apache/kafka:4.2.1
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: 1
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_MESSAGE_MAX_BYTES: 8388608
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    logging: *logging
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 30s
      timeout: 20s
      start_period: 90s

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 30s

  grafana:
    image: grafana/grafana:11.6.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_ADMIN_PASSWORD: ${LOADBAY_ADMIN_KEY:-dev-only-admin-key}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/loadbay.json
      DASHBOARDS_DIR: /etc/grafana/dashboards
      PROMETHEUS_URL: http://prometheus:9090
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

volumes:
  drop:
  grafana:
  kafka:
  postgres:
  prometheus:
