# A head, a worker and Prometheus. From this folder: docker compose up --build
# Then: rayscope doctor --address http://127.0.0.1:8265
services:
  head:
    image: ray-with-rayscope
    build:
      context: ../..
      dockerfile: examples/deploy/Dockerfile
    command: ray start --head --port=6379 --dashboard-host=0.0.0.0 --block
    # Whoever reaches the dashboard's port can run code, so it is published on loopback only.
    ports: ["127.0.0.1:8265:8265"]
    environment: [RAY_AUTH_MODE=disabled]
    shm_size: 2gb
    volumes: ["history:/home/ray/history"]
    healthcheck:
      test: [CMD, rayscope, health-check]
      interval: 5s

  worker:
    image: ray-with-rayscope
    command: ray start --address=head:6379 --block
    environment: [RAY_AUTH_MODE=disabled]
    shm_size: 2gb
    depends_on:
      head: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro

volumes:
  history:
