groups:
  - name: kingclaw
    rules:
      - alert: KingClawBridgeDown
        expr: absent(kingclaw_discord_connected == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No bridge is connected to Discord, so the chairman sees and decides nothing."
      - alert: KingClawCeoServiceDown
        expr: absent(kingclaw_paused)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No CEO service is ready, so no flow moves."
      - alert: KingClawSchedulerDown
        expr: absent(kingclaw_cron_lateness_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No scheduler is ready, so no job starts."
      - alert: KingClawNotReady
        expr: up{job="kingclaw"} == 0 or kingclaw_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready."
      - alert: KingClawProblem
        expr: max by (kind) (kingclaw_problems_open) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The company has a problem of the kind {{ $labels.kind }}. `kingclaw status` says what to do."
      # No service can see the disk of a Postgres that is not embedded. The kubelet can.
      - alert: KingClawVolumeLow
        expr: >-
          kubelet_volume_stats_available_bytes{namespace="kingclaw"}
          / kubelet_volume_stats_capacity_bytes{namespace="kingclaw"} < 0.15
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The volume {{ $labels.persistentvolumeclaim }} is over 85% full."
      - alert: KingClawTasksNotTaken
        expr: max by (role) (kingclaw_task_queue_age_seconds) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A task for {{ $labels.role }} has waited over ten minutes. Is the role running?"
      - alert: KingClawModelFailing
        expr: >-
          sum(increase(kingclaw_model_calls_total{outcome!="ok"}[30m])) >= 3
          and sum(increase(kingclaw_model_calls_total{outcome!="ok"}[30m])) > sum(increase(kingclaw_model_calls_total[30m])) / 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most model calls are failing."
      - alert: KingClawStreamParked
        expr: max by (consumer) (kingclaw_consumer_parked_streams) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer }} cannot handle an event. `kingclaw status` names it."
      - alert: KingClawConsumerLagging
        expr: max by (consumer) (kingclaw_consumer_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer }} is over two minutes behind the log."
      - alert: KingClawCronLate
        expr: max(kingclaw_cron_lateness_seconds) > 300 unless on () max(kingclaw_paused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A scheduled job is over five minutes late."
      - alert: KingClawDiscordBacklog
        expr: max(kingclaw_discord_backlog_posts) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Posts have been waiting for Discord for a quarter of an hour."
      - alert: KingClawApprovalWaiting
        expr: max(kingclaw_approval_age_seconds) > 3 * 86400
        labels: {severity: info}
        annotations:
          summary: "An approval has waited for three days."
      - alert: KingClawBackupOld
        expr: absent(time() - kingclaw_backup_timestamp_seconds < 26 * 3600)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "There is no backup from the last 26 hours."
      - alert: KingClawErrorsLogged
        expr: sum by (instance) (increase(kingclaw_logged_errors_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps logging errors."
      - alert: KingClawActionUnsettled
        expr: max(kingclaw_actions_unsettled) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "An approved action failed, or its outcome is unknown. `kingclaw approvals list` names it."
