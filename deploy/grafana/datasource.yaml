apiVersion: 1
datasources:
  - {name: Prometheus, type: prometheus, url: "http://rewardd:9090", isDefault: true}
