# The part of prometheus-adapter's configuration that serves the autoscaler.
externalRules:
  - seriesQuery: weir_servers_wanted{namespace!=""}
    resources:
      overrides:
        namespace: {resource: namespace}
    metricsQuery: max(<<.Series>>{<<.LabelMatchers>>})
