# prometheus.yml for deploy/compose.yaml, where rewardd is another container.
global:
  scrape_interval: 5s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: rewardd
    static_configs:
      - targets: ["rewardd:7434"]
