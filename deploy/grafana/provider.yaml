apiVersion: 1
providers:
  - {name: rewardd, type: file, options: {path: /var/lib/grafana/dashboards}}
