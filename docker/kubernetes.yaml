# Three replicas on an S3 bucket. docs/deployment.md has the two Secrets that they need.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: simplexnet
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: simplexnet}
  template:
    metadata:
      labels: {app: simplexnet}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the pause before SIGTERM and --drain-seconds together.
      terminationGracePeriodSeconds: 30
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: server
          image: simplexnet # Replace with the name that you pushed.
          imagePullPolicy: IfNotPresent
          envFrom:
            - secretRef: {name: simplexnet}
          env:
            - {name: SIMPLEXNET_TOKEN_FILE, value: /etc/simplexnet/tokens}
            - {name: SIMPLEXNET_LOG_FORMAT, value: json}
            # The budgets add up to less than the memory limit.
            - {name: SIMPLEXNET_MAX_CACHE_MEMORY, value: 1GiB}
            - {name: SIMPLEXNET_MAX_BUILD_MEMORY, value: 1GiB}
            - {name: SIMPLEXNET_MAX_BATCH_MEMORY, value: 1GiB}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 6Gi}
          # Keeps serving until the pod's address has left the Service's name.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          readinessProbe: {grpc: {port: 50052}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50052}, periodSeconds: 10, timeoutSeconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/simplexnet}
            - {name: tokens, mountPath: /etc/simplexnet, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tokens, secret: {secretName: simplexnet-tokens, optional: false}}
---
# Headless: the name gives every ready replica, so that clients can balance each call.
apiVersion: v1
kind: Service
metadata:
  name: simplexnet
spec:
  clusterIP: None
  selector: {app: simplexnet}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
