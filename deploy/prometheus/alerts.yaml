# docs/operations.md says what to do about each. A job in a namespace is taken to be one cluster.
groups:
  - name: weir
    rules:
      - alert: WeirAbsent
        expr: absent(weir_servers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No weir server can be scraped.
      - alert: WeirServerDown
        expr: up{job="weir"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Server {{ $labels.instance }} does not answer.
      - alert: WeirQueryFailed
        expr: max by (namespace, job, query) (weir_query_state{state="failed"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Query {{ $labels.query }} has failed, and needs a person.
      - alert: WeirQueryNotRunning
        expr: sum by (namespace, job, query) (weir_query_state{state=~"starting|retrying"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Query {{ $labels.query }} has been starting or retrying for 15 minutes.
      - alert: WeirLagGrowing
        expr: >-
          sum by (namespace, job, query) (weir_query_lag_offsets) > 100000
          and sum by (namespace, job, query) (weir_query_lag_offsets) > sum by (namespace, job, query) (weir_query_lag_offsets offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Query {{ $labels.query }} is falling behind its input.
      - alert: WeirWatermarkStalled
        expr: >-
          max by (namespace, job, query) (changes(weir_query_watermark_timestamp_seconds[10m])) == 0
          and sum by (namespace, job, query) (rate(weir_query_records_total{outcome="used"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Query {{ $labels.query }} reads records, but its watermark does not move.
      - alert: WeirDeadLetters
        expr: >-
          sum by (namespace, job, query) (rate(weir_query_records_total{outcome=~"late|malformed|future|error"}[5m]))
          > 0.01 * sum by (namespace, job, query) (rate(weir_query_records_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the records of query {{ $labels.query }} become dead letters.
      - alert: WeirQueryRestarting
        expr: sum by (namespace, job, query) (increase(weir_query_restarts_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Query {{ $labels.query }} keeps recovering from faults.
      - alert: WeirTooFewServers
        expr: max by (namespace, job) (weir_servers_wanted) > max by (namespace, job) (weir_servers)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster has wanted more servers for 15 minutes.
      - alert: WeirServerOverloaded
        expr: weir_load_ratio > 0.9
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Server {{ $labels.instance }} is full, and scaling has not relieved it.
