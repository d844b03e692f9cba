# weir decides the number, and this follows it: a target of 1 for each replica makes as many replicas as the metric says.
# The metric comes through prometheus-adapter, with the rule in ../prometheus/adapter.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: weir
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: weir}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: External
      external:
        metric: {name: weir_servers_wanted}
        target: {type: AverageValue, averageValue: "1"}
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
    scaleDown:
      stabilizationWindowSeconds: 60
      policies:
        - {type: Pods, value: 1, periodSeconds: 30}
