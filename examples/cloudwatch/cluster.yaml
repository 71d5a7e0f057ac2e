# From this folder, with rayscope's wheel in ./dist:
#   rayscope cloudwatch iam cluster.yaml    # and again after renaming a log group or namespace
#   ray up cluster.yaml                     # and again after each edit under monitoring/
cluster_name: observed
max_workers: 4

provider:
  type: aws
  region: us-west-2
  # Name this key rayscope_cloudwatch, and Ray's launcher does not look for Amazon's agent.
  cloudwatch:
    agent:
      config: monitoring/agent.json
    dashboard:
      name: overview
      config: monitoring/dashboard.json
    alarm:
      config: monitoring/alarms.json

auth:
  ssh_user: ubuntu

available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m5.large
      IamInstanceProfile: { Name: ray-autoscaler-cloudwatch-v1 }
  worker:
    min_workers: 1
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: m5.xlarge
      IamInstanceProfile: { Name: ray-autoscaler-cloudwatch-v1 }
head_node_type: head

# Ray runs the set-up commands again whenever one of these files has changed.
file_mounts:
  ~/rayscope-wheel: ./dist
  ~/monitoring: ./monitoring

cluster_synced_files: []

setup_commands:
  - pip install "ray[default]==2.54.0" ~/rayscope-wheel/*.whl

head_setup_commands:
  - rayscope cloudwatch apply ~/ray_bootstrap_config.yaml

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAYSCOPE_CLOUDWATCH=ssm:observed rayscope run -- ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAYSCOPE_CLOUDWATCH=ssm:observed rayscope run -- ray start --address=$RAY_HEAD_IP:6379
