# From the repository's root:
#   pip wheel --no-deps --wheel-dir dist . && ray up examples/deploy/ray-up.yaml
# Put your bucket's name in RAYSCOPE_ARCHIVE first. After `ray down`, the run is still there:
#   rayscope serve --archive s3://your-bucket/rayscope
# examples/cloudwatch has the same cluster with CloudWatch.
cluster_name: observed
max_workers: 4

provider:
  type: aws
  region: us-west-2

# The container brings Python and Ray, so the machine's image needs only Docker. `latest_dlami` is
# Ray's choice of Deep Learning AMI for the region; any AMI with Docker can take its place.
docker:
  image: rayproject/ray:2.54.0
  container_name: ray

auth:
  ssh_user: ubuntu

available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m5.large
      ImageId: latest_dlami
      BlockDeviceMappings: [{ DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }]
  worker:
    min_workers: 1
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: m5.xlarge
      ImageId: latest_dlami
      BlockDeviceMappings: [{ DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }]
head_node_type: head

file_mounts:
  ~/rayscope-wheel: ./dist

cluster_synced_files: []

# Each of these lists takes the place of Ray's default one, which installs Ray and, on the head,
# the boto3 that the autoscaler needs.
setup_commands:
  - pip install ~/rayscope-wheel/*.whl

head_setup_commands:
  - pip install boto3

# The role that Ray gives the head may write to S3. docs/stores.md has a narrower policy.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAYSCOPE_ARCHIVE=s3://your-bucket/rayscope
    rayscope run -- ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; rayscope run -- ray start --address=$RAY_HEAD_IP:6379
