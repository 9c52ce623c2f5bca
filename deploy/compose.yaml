# REWARDD_TOKEN=$(openssl rand -hex 32) docker compose -f deploy/compose.yaml up
name: rewardd
services:
  rewardd:
    build: {context: .., dockerfile: deploy/Dockerfile}
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs: ["/tmp:exec"] # Docker would forbid running what is compiled there.
    cap_drop: [ALL]
    stop_grace_period: 540s # This is the longest call.
    environment:
      REWARDD_TOKEN: ${REWARDD_TOKEN:?Set REWARDD_TOKEN to a secret}
    ports: ["127.0.0.1:7433:7433", "127.0.0.1:7434:7434"]
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/prometheus/compose.yml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]
  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/rewardd.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/rewardd.yaml:ro
      - ./grafana/dashboard.json:/var/lib/grafana/dashboards/rewardd.json:ro
