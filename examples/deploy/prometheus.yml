global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ray
    http_sd_configs:
      - url: http://head:8265/api/prometheus/sd
        refresh_interval: 15s
