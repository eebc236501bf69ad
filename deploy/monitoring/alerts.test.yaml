# promtool test rules alerts.test.yaml. Each alert is quiet at 10 minutes, and fires once its fault has lasted.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kingclaw_discord_connected', values: "1x10 0x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawBridgeDown, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawBridgeDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No bridge is connected to Discord, so the chairman sees and decides nothing."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_paused', values: "0x10 stale"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawCeoServiceDown, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawCeoServiceDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No CEO service is ready, so no flow moves."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_cron_lateness_seconds', values: "0x10 stale"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawSchedulerDown, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawSchedulerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No scheduler is ready, so no job starts."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_ready{instance="memory"}', values: "1x10 0x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawNotReady, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: memory}
            exp_annotations: {summary: "memory is down or not ready."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_task_queue_age_seconds{role="reviewer"}', values: "0+60x70"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawTasksNotTaken, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawTasksNotTaken
        exp_alerts:
          - exp_labels: {severity: critical, role: reviewer}
            exp_annotations: {summary: "A task for reviewer has waited over ten minutes. Is the role running?"}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_model_calls_total{outcome="quota"}', values: "0x10 0+1x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawModelFailing, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawModelFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Most model calls are failing."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_consumer_parked_streams{consumer="ceo"}', values: "0x10 1x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawStreamParked, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawStreamParked
        exp_alerts:
          - exp_labels: {severity: warning, consumer: ceo}
            exp_annotations: {summary: "ceo cannot handle an event. `kingclaw status` names it."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_consumer_lag_seconds{consumer="relay"}', values: "1x10 0+60x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawConsumerLagging, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawConsumerLagging
        exp_alerts:
          - exp_labels: {severity: warning, consumer: relay}
            exp_annotations: {summary: "relay is over two minutes behind the log."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_cron_lateness_seconds', values: "0x10 0+60x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawCronLate, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawCronLate
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A scheduled job is over five minutes late."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_discord_backlog_posts', values: "0x10 3x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawDiscordBacklog, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawDiscordBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Posts have been waiting for Discord for a quarter of an hour."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_approval_age_seconds', values: "258000+60x70"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawApprovalWaiting, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawApprovalWaiting
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "An approval has waited for three days."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_backup_timestamp_seconds', values: "-92400x70"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawBackupOld, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawBackupOld
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "There is no backup from the last 26 hours."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_logged_errors_total{instance="ceo"}', values: "0x10 0+5x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawErrorsLogged, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawErrorsLogged
        exp_alerts:
          - exp_labels: {severity: warning, instance: ceo}
            exp_annotations: {summary: "ceo keeps logging errors."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_actions_unsettled', values: "0x10 1x60"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawActionUnsettled, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawActionUnsettled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An approved action failed, or its outcome is unknown. `kingclaw approvals list` names it."}
  - interval: 1m
    input_series:
      - {series: 'kingclaw_problems_open{kind="disk_low"}', values: "_x15 1x55"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawProblem, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawProblem
        exp_alerts:
          - exp_labels: {severity: warning, kind: disk_low}
            exp_annotations: {summary: "The company has a problem of the kind disk_low. `kingclaw status` says what to do."}
  - interval: 1m
    input_series:
      - {series: 'kubelet_volume_stats_available_bytes{namespace="kingclaw", persistentvolumeclaim="backups"}', values: "50x15 10x55"}
      - {series: 'kubelet_volume_stats_capacity_bytes{namespace="kingclaw", persistentvolumeclaim="backups"}', values: "100x70"}
    alert_rule_test:
      - {eval_time: 10m, alertname: KingClawVolumeLow, exp_alerts: []}
      - eval_time: 45m
        alertname: KingClawVolumeLow
        exp_alerts:
          - exp_labels: {severity: critical, namespace: kingclaw, persistentvolumeclaim: backups}
            exp_annotations: {summary: "The volume backups is over 85% full."}
  - interval: 1m  # no job runs during a pause
    input_series:
      - {series: kingclaw_cron_lateness_seconds, values: "0+60x70"}
      - {series: kingclaw_paused, values: "1x70"}
    alert_rule_test:
      - {eval_time: 45m, alertname: KingClawCronLate, exp_alerts: []}
  - interval: 1m  # a standby bridge is no fault
    input_series:
      - {series: 'kingclaw_discord_connected{instance="a"}', values: "0x70"}
      - {series: 'kingclaw_discord_connected{instance="b"}', values: "1x70"}
    alert_rule_test:
      - {eval_time: 45m, alertname: KingClawBridgeDown, exp_alerts: []}
