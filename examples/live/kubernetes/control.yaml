# Runs `loadline control` beside a Deployment `api`. Point HAProxy at it with `log loadline.NAMESPACE:5140 local0`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: loadline
data:
  api.plan: |
    service api {
      workers: 4
      time: 100ms
      startup: 30s
      min_replicas: 2
      max_replicas: 20
      slo: { share: 99%, within: 500ms }
    }
    controller chosen = auto()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loadline
spec:
  # Two would each see a part of the log, and undo each other.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: { app: loadline }
  template:
    metadata:
      labels: { app: loadline }
    spec:
      serviceAccountName: loadline
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: control
          # Build it from the Dockerfile beside this file, and push it to your own registry.
          image: registry.example/loadline:0.1.0
          # Add --apply once its decisions look right.
          args:
            - control
            - /etc/loadline/api.plan
            - --kubectl=deploy/api
            - --syslog=0.0.0.0:5140
            - --metrics=0.0.0.0:9464
            - --json
          env:
            - { name: HOME, value: /tmp }
          ports:
            - { name: syslog, containerPort: 5140, protocol: UDP }
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
            initialDelaySeconds: 60
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: plan, mountPath: /etc/loadline, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: plan, configMap: { name: loadline } }
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: loadline
spec:
  selector: { app: loadline }
  ports:
    - { name: syslog, port: 5140, protocol: UDP }
    - { name: metrics, port: 9464 }
---
# Syslog has no authentication, and whoever can send it can steer the replicas. Put in your own labels.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: loadline
spec:
  podSelector:
    matchLabels: { app: loadline }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: haproxy }
      ports:
        - { port: 5140, protocol: UDP }
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports:
        - { port: 9464 }
