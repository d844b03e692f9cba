# Scrapes every server, since each reports only its own part of a query.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: weir
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/weir/token
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
        regex: weir
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
