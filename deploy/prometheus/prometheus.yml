global:
  scrape_interval: 5s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  # `rewardd serve` listens here. For an embedded sidecar or `rewardd run`, set REWARDD_HTTP=127.0.0.1:7434.
  # With TLS, add `scheme: https`, and a `tls_config` with your `ca_file` and the certificate's `server_name`.
  - job_name: rewardd
    static_configs:
      - targets: ["127.0.0.1:7434"]
