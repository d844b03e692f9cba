# Set the image and the brokers, and make the token:
#   kubectl create secret generic weir --from-literal=token=$(openssl rand -hex 16)
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir
spec:
  # The autoscaler sets the replicas.
  serviceName: weir-servers
  podManagementPolicy: Parallel
  # A server is ready before it has restored the work that comes back to it.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: weir}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir}
    spec:
      # The service would set WEIR_PORT and the like.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than the hand-over and the last commit.
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: weir}
      containers:
        - name: weir
          image: weir:dev
          args:
            - serve
            - --brokers=kafka:9092
            - --listen=:7470
            - --advertise=http://$(POD_NAME).weir-servers:7470
            - --allow-host=weir
            - --token-file=/etc/weir/token
            - --state-dir=/var/lib/weir
            - --handover-timeout=2m
            - --log-format=json
            - --scale-min=2
            - --scale-max=16
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 7470}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 24
          # /healthz does not ask the brokers, so an outage of theirs restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # weir takes its threads from the limit on CPU, and half of the limit on memory for state.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/weir}
            - {name: token, mountPath: /etc/weir, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: weir}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
# For users. Any server answers for the whole cluster.
apiVersion: v1
kind: Service
metadata:
  name: weir
spec:
  selector: {app.kubernetes.io/name: weir}
  ports:
    - {name: http, port: 7470, targetPort: http}
---
# For the servers, which ask each other for their statuses.
apiVersion: v1
kind: Service
metadata:
  name: weir-servers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: weir}
  ports:
    - {name: http, port: 7470, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: weir}
