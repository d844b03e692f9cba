# One Kafka broker and two servers, for trying a cluster on one machine:
#   export WEIR_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
name: weir

x-server: &server
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  command: [serve, --brokers=kafka:19092]
  environment:
    WEIR_TOKEN: ${WEIR_TOKEN:?set WEIR_TOKEN to the token that requests must bear}
  depends_on:
    kafka:
      condition: service_healthy
  restart: unless-stopped
  # For the hand-over and the last commit.
  stop_grace_period: 40s

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 8
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      interval: 10s
      timeout: 10s
      retries: 12

  weir:
    <<: *server
    ports: ["127.0.0.1:7470:7470"]
    volumes: ["weir:/var/lib/weir"]

  # For more: docker compose -f deploy/compose.yaml up --scale more=3
  more:
    <<: *server

volumes:
  kafka:
  weir:
