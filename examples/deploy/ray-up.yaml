# From the repository's root:
#   pip wheel --no-deps --wheel-dir dist . && ray up examples/deploy/ray-up.yaml
# examples/cloudwatch has the same cluster with CloudWatch.
cluster_name: observed
max_workers: 4

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

available_node_types:
  head:
    resources: {}
    node_config: { InstanceType: m5.large }
  worker:
    min_workers: 1
    max_workers: 4
    resources: {}
    node_config: { InstanceType: m5.xlarge }
head_node_type: head

file_mounts:
  ~/rayscope-wheel: ./dist

cluster_synced_files: []

setup_commands:
  - pip install "ray[default]==2.54.0" ~/rayscope-wheel/*.whl

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; rayscope run -- ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; rayscope run -- ray start --address=$RAY_HEAD_IP:6379
