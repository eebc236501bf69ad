# Alertmanager 0.25 or later posts straight to a Discord webhook, so alerts arrive while the bridge is down.
route:
  receiver: discord
  group_by: [alertname]
  group_wait: 30s
  repeat_interval: 12h
receivers:
  - name: discord
    discord_configs:
      # Channel settings, Integrations, Webhooks. The address is a secret: keep your copy out of git.
      - webhook_url: https://discord.com/api/webhooks/ID/TOKEN
        title: "{{ .Status }}: {{ .GroupLabels.alertname }}"
        message: "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}"
