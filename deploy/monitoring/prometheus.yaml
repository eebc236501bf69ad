# For a Prometheus in the namespace `monitoring` that may list the pods of `kingclaw`.
global: {scrape_interval: 30s, evaluation_interval: 30s}
rule_files: [alerts.yaml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]
scrape_configs:
  - job_name: kingclaw
    # With compose, use this in its place, and no relabelling:
    # static_configs: [{targets: ["ceo:8080", "agents:8080", "reviewer:8080", "memory:8080", "scheduler:8080", "discord:8080", "backup:8080"]}]
    # Add "web:8080" if Prometheus has also joined the network kingclaw_web.
    kubernetes_sd_configs:
      - {role: pod, namespaces: {names: [kingclaw]}}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
