# These expect job="loadbay" and a `service` label on every target.
# Each has a section of the same name in docs/how-to/runbook.md.
groups:
  - name: loadbay
    rules:
      - alert: LoadbayBatchStalled
        expr: max by (channel) (loadbay_oldest_batch_seconds) > 1800
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A batch of {{ $labels.channel }} has been unfinished for over half an hour.

      - alert: LoadbayBatchFailed
        expr: max by (channel) (loadbay_open_batches{status="failed"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A batch of {{ $labels.channel }} has failed and waits for a retry.

      - alert: LoadbayBatchesBlocked
        expr: max by (channel) (loadbay_waiting_batches{behind="failed"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Batches of {{ $labels.channel }} are waiting behind one that has failed.

      - alert: LoadbayLagGrowing
        expr: |
          sum by (topic) (loadbay_consumer_lag) > 20
          and
          deriv(sum by (topic) (loadbay_consumer_lag)[10m:1m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work on {{ $labels.topic }} arrives faster than it is done.

      - alert: LoadbayStoreDown
        expr: min by (store) (loadbay_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The store {{ $labels.store }} cannot be reached.

      - alert: LoadbayPickupDown
        expr: min by (channel) (loadbay_pickup_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The channel {{ $labels.channel }} cannot reach its files.

      - alert: LoadbayDependencyDown
        expr: min by (dependency) (loadbay_dependency_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A service has lost its connection to {{ $labels.dependency }}.

      # Discovery drops a stopped container, which then has no `up` series at all.
      - alert: LoadbayServiceDown
        expr: |
          max by (job, service) (up{job="loadbay"}) == 0
          or absent(up{job="loadbay", service="intake"})
          or absent(up{job="loadbay", service="decode"})
          or absent(up{job="loadbay", service="orchestrator"})
          or absent(up{job="loadbay", service="loader"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.service }} is running.

      # `increase` cannot see what a series had already counted when it first appeared.
      - record: channel_outcome:loadbay_records:increase1h
        expr: |
          sum by (channel, outcome) (
            (loadbay_records_total unless last_over_time(loadbay_records_total[1h] offset 1h))
            or increase(loadbay_records_total[1h])
          )

      - record: channel:loadbay_records_rejected:ratio1h
        expr: |
          sum by (channel) (channel_outcome:loadbay_records:increase1h{outcome="rejected"})
          / (sum by (channel) (channel_outcome:loadbay_records:increase1h) > 0)

      - alert: LoadbayRejectionsRising
        expr: |
          channel:loadbay_records_rejected:ratio1h > 0.05
          unless
          channel:loadbay_records_rejected:ratio1h
            <= 2 * avg_over_time(channel:loadbay_records_rejected:ratio1h[7d] offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the last hour's records
            on {{ $labels.channel }} were rejected.

      - alert: LoadbayChannelQuiet
        expr: |
          min by (channel) (loadbay_channel_idle_seconds)
          > max by (channel) (loadbay_channel_quiet_after_seconds)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A file on {{ $labels.channel }} is overdue.

      - alert: LoadbayChannelLate
        expr: max by (channel) (loadbay_channel_late) > 0
        labels: {severity: critical}
        annotations:
          summary: The channel {{ $labels.channel }} had no accepted file by its deadline.

      - alert: LoadbayWebhooksFailing
        expr: max by (channel) (loadbay_failing_webhooks) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Webhooks of {{ $labels.channel }} are not being delivered.
