# Push the image of the Dockerfile here to your registry, and put its name in both places.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rayscope-history
spec:
  # Recordings are SQLite files, which need a block volume, not NFS.
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 20Gi }
---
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
        securityContext:
          fsGroup: 100 # the group of the image's user
        containers:
          - name: ray-head
            image: ray-with-rayscope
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
          - name: history
            persistentVolumeClaim: { claimName: rayscope-history }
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
