# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'weir_servers{job="weir", instance="a"}', values: 2x30}
      - {series: 'weir_servers_wanted{job="weir", instance="a"}', values: 2x9 3x20}
      - {series: 'weir_query_lag_offsets{job="weir", instance="a", query="behind"}', values: 0+10000x30}
      - {series: 'weir_query_lag_offsets{job="weir", instance="b", query="behind"}', values: 0+10000x30}
      - {series: 'weir_query_lag_offsets{job="weir", instance="a", query="catching_up"}', values: 900000-10000x30}
      - {series: 'weir_query_records_total{job="weir", instance="a", query="behind", outcome="used"}', values: 0+1000x30}
      - {series: 'weir_query_records_total{job="weir", instance="a", query="behind", outcome="late"}', values: 0+1x30}
      - {series: 'weir_query_records_total{job="weir", instance="a", query="catching_up", outcome="used"}', values: 0+1000x30}
      - {series: 'weir_query_records_total{job="weir", instance="a", query="catching_up", outcome="late"}', values: 0+50x30}
      - {series: 'weir_query_watermark_timestamp_seconds{job="weir", instance="a", query="behind"}', values: 100x30}
      - {series: 'weir_query_watermark_timestamp_seconds{job="weir", instance="a", query="catching_up"}', values: 100+60x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: WeirAbsent}
      - {eval_time: 20m, alertname: WeirTooFewServers}
      - eval_time: 30m
        alertname: WeirTooFewServers
        exp_alerts:
          - exp_labels: {job: weir, severity: warning}
            exp_annotations: {summary: The cluster has wanted more servers for 15 minutes.}
      - eval_time: 30m
        alertname: WeirLagGrowing
        exp_alerts:
          - exp_labels: {job: weir, query: behind, severity: warning}
            exp_annotations: {summary: Query behind is falling behind its input.}
      - eval_time: 30m
        alertname: WeirWatermarkStalled
        exp_alerts:
          - exp_labels: {job: weir, query: behind, severity: warning}
            exp_annotations: {summary: "Query behind reads records, but its watermark does not move."}
      - eval_time: 30m
        alertname: WeirDeadLetters
        exp_alerts:
          - exp_labels: {job: weir, query: catching_up, severity: warning}
            exp_annotations: {summary: Over 1% of the records of query catching_up become dead letters.}
