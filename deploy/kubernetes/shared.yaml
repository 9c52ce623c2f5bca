# rewardd as a shared, autoscaled service. First make its token:
#   kubectl create secret generic rewardd --from-literal=token=$(openssl rand -hex 32)
# Trainers set REWARDD_ADDRESS=rewardd:7433, and REWARDD_TOKEN from the same secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rewardd
spec:
  selector:
    matchLabels: {app: rewardd}
  template:
    metadata:
      labels: {app: rewardd}
      # With TLS, add prometheus.io/scheme: https.
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7434"}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 540 # This is the longest call.
      containers:
        - name: rewardd
          image: rewardd # the image built from deploy/Dockerfile
          env:
            - name: REWARDD_TOKEN
              valueFrom:
                secretKeyRef: {name: rewardd, key: token}
          ports:
            - {name: grpc, containerPort: 7433}
            - {name: http, containerPort: 7434}
          readinessProbe:
            exec: {command: [python, /opt/rewardd/healthcheck.py]}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [python, /opt/rewardd/healthcheck.py]}
            initialDelaySeconds: 130 # A plugin has 120 s to load.
            timeoutSeconds: 5
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {cpu: "4", memory: 5Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata:
  name: rewardd
spec:
  clusterIP: None # Each pod has a DNS record, so that clients balance each call and not each connection.
  selector: {app: rewardd}
  ports:
    - {name: grpc, port: 7433}
    - {name: http, port: 7434}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: rewardd
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rewardd}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 40} # Rewards come in bursts, once a step.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rewardd
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: rewardd}
