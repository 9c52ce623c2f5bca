# rewardd as a native sidecar (Kubernetes 1.29 or later): it is ready before the trainer starts, and stops after it.
# The two containers run as different users, so they share a token. First make it:
#   kubectl create secret generic rewardd --from-literal=token=$(openssl rand -hex 32)
apiVersion: batch/v1
kind: Job
metadata:
  name: grpo
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7434"}
    spec:
      restartPolicy: Never
      initContainers:
        - name: rewardd
          image: rewardd # the image built from deploy/Dockerfile
          restartPolicy: Always
          # gRPC stays on the pod's loopback. Port 7434 is open for Prometheus and the status page.
          args: [serve, --listen=127.0.0.1:7433, --http=0.0.0.0:7434]
          env:
            - {name: REWARDD_TOKEN, valueFrom: {secretKeyRef: {name: rewardd, key: token}}}
          startupProbe:
            exec: {command: [python, /opt/rewardd/healthcheck.py]}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {cpu: "4", memory: 5Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts: [{name: rewardd-tmp, mountPath: /tmp}]
      containers:
        - name: trainer
          image: your-trainer
          command: [torchrun, --nproc-per-node=8, train.py]
          env:
            - {name: REWARDD_ADDRESS, value: "127.0.0.1:7433"}
            - {name: REWARDD_TOKEN, valueFrom: {secretKeyRef: {name: rewardd, key: token}}}
          resources:
            limits: {nvidia.com/gpu: 8}
      volumes: [{name: rewardd-tmp, emptyDir: {}}]
