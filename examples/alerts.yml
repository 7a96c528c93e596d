# Prometheus alert rules for Sluice; see docs/monitoring.md.
# Every server reports every stream and target, so each rule takes the maximum or minimum over the servers.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: absent(sluice_subscriptions)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Sluice server can be scraped.
          description: The servers or their database are down, or the scraper's token has been revoked.

      - alert: SluiceTargetUnhealthy
        expr: min by (target) (sluice_target_healthy) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Target {{ $labels.target }} is unhealthy, and its streams have stopped.
          description: "`sluice target get` has the reason. The streams keep their queues."

      - alert: SluiceStreamNotExporting
        expr: max by (stream) (sluice_stream_not_exporting) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} should be sending and cannot.
          description: "`sluice stream get` has the reason."

      # A file stream's changes wait for its next run, so it needs a threshold that suits its schedule.
      - alert: SluiceStreamLagging
        expr: |
          max by (stream) (sluice_stream_lag_seconds) > 300
            and on (stream) sluice_stream_status{status="STREAMING"} == 1
            unless on (stream) (sluice_stream_info and on (target) sluice_target_healthy{connector="file"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} is {{ $value | humanizeDuration }} behind.
          description: "`sluice stream watch` shows whether it is catching up."

      - alert: SluiceRecordsParked
        expr: max by (stream) (sluice_stream_parked) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has {{ $value }} parked changes.
          description: "`sluice stream parked` lists them with their reasons; retry or dismiss them."

      - alert: SluiceStreamIncomplete
        expr: max by (stream) (sluice_stream_incomplete) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The target of stream {{ $labels.stream }} has lacked rows or held stale ones for an hour.
          description: "`sluice stream get` says why. Retry what is parked, or run `sluice stream verify --repair`."

      - alert: SluiceTargetIsWrong
        expr: max by (stream) (sluice_stream_wrong_records) > 0
        labels: {severity: warning}
        annotations:
          summary: The target of stream {{ $labels.stream }} has {{ $value }} wrong records.
          description: "`sluice stream verify --repair` lists them and sets them right."

      - alert: SluiceVerificationFailed
        expr: max by (stream) (sluice_stream_verification_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} could not be verified.
          description: "`sluice stream verifications` has the reason."

      - alert: SluiceStreamExceptions
        expr: max by (stream) (rate(sluice_stream_exceptions_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has had exceptions for half an hour.
          description: "`sluice stream log --severity error` lists them."

      - alert: SluiceQueueHoldsHistory
        expr: max by (stream) (sluice_stream_lag_seconds) > 7 * 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has queued changes for over a week.
          description: No record version after its place can be pruned. Start the stream, or stop it to drop its queue.

      - alert: SluiceFlowFailing
        expr: max by (kind, name) (sluice_flow_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} is active and fails.
          description: "`sluice {{ $labels.kind }} get` has the last error."

      - alert: SluiceSourceHoldsLog
        expr: max by (name) (sluice_flow_held_log_bytes) > 5e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.name }} makes its database keep over 5 GB of log.
          description: "Activate or mend the connection before that fills the disk, or delete it to drop its replication slot."

      - alert: SluiceFlowRecordsParked
        expr: max by (kind, name) (sluice_flow_parked) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} has {{ $value }} parked records.
          description: "`sluice {{ $labels.kind }} parked` lists them with their reasons; retry or dismiss them."
