# A cluster that uploads its recording to an archive, and a server for the runs of all clusters.
# Push the image of the Dockerfile here to your registry, and put its name and your bucket's in
# each place. Then:
#   kubectl create secret generic archive-writer --from-env-file=writer.env
#   kubectl create secret generic archive-reader --from-env-file=reader.env
#   kubectl create secret generic all-runs --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply --filename kuberay.yaml
#   kubectl port-forward service/all-runs 8266
# Each .env file sets AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL_S3 for a
# store other than AWS's. On EKS, a serviceAccountName with a role can take the place of envFrom.
# docs/stores.md has the policies.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: observed
spec:
  rayVersion: "2.54.0"
  headGroupSpec:
    rayStartParams:
      # With auth off, browsers that come by an ingress need its name in RAYSCOPE_ALLOW_HOSTS.
      dashboard-host: "0.0.0.0"
    template:
      spec:
        containers:
          - name: ray-head
            image: ray-with-rayscope
            env:
              - { name: RAYSCOPE_ARCHIVE, value: "s3://your-bucket/rayscope" }
            envFrom:
              - secretRef: { name: archive-writer }
            resources:
              limits: { cpu: "2", memory: 4Gi }
            ports:
              - { name: gcs-server, containerPort: 6379 }
              - { name: dashboard, containerPort: 8265 }
              - { name: client, containerPort: 10001 }
              - { name: intake, containerPort: 8267 } # a NetworkPolicy must let workers reach it
              - { name: dash-metrics, containerPort: 44227 }
            volumeMounts:
              - { name: history, mountPath: /home/ray/history }
        volumes:
          - { name: history, emptyDir: {} } # the archive outlives it
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 0
      maxReplicas: 10
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-worker
              image: ray-with-rayscope
              resources:
                limits: { cpu: "4", memory: 8Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: all-runs
spec:
  replicas: 2 # each holds only a cache
  selector:
    matchLabels: { app: all-runs }
  template:
    metadata:
      labels: { app: all-runs }
    spec:
      containers:
        - name: rayscope
          image: ray-with-rayscope
          command: [rayscope, serve, --archive, "s3://your-bucket/rayscope"]
          args: [--host, "0.0.0.0", --port, "8266"]
          env:
            - { name: RAY_AUTH_MODE, value: token }
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: { name: all-runs, key: token }
            - { name: RAYSCOPE_ARCHIVE_CACHE_DIR, value: /cache }
          envFrom:
            - secretRef: { name: archive-reader }
          resources:
            limits: { cpu: "2", memory: 1Gi }
          ports:
            - { name: http, containerPort: 8266 }
          readinessProbe:
            tcpSocket: { port: http }
          volumeMounts:
            - { name: cache, mountPath: /cache }
      volumes:
        - { name: cache, emptyDir: {} }
---
# It speaks plain HTTP. To reach it from outside the cluster, put an ingress with TLS before it.
apiVersion: v1
kind: Service
metadata:
  name: all-runs
spec:
  selector: { app: all-runs }
  ports:
    - { name: http, port: 8266, targetPort: http }
