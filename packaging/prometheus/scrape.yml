# A Prometheus configuration for nodes that run `kfdprof serve --listen :9464`.
rule_files: [alerts.yml, queries.yml]
scrape_configs:
  - job_name: kfdprof
    scrape_interval: 30s
    static_configs:
      - targets: ["node1:9464"]
