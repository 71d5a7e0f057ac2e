# From this folder, with rayscope's wheel in ./dist:
#   rayscope cloudwatch iam cluster.yaml    # and again after naming a new log group, namespace or alarm action
#   ray up cluster.yaml                     # and again after each edit under monitoring/
cluster_name: observed
max_workers: 4

provider:
  type: aws
  region: us-west-2
  # Under the name `cloudwatch`, Ray's launcher would also start Amazon's agent on these files.
  rayscope_cloudwatch:
    agent:
      config: monitoring/agent.json
    dashboard:
      name: overview
      config: monitoring/dashboard.json
    alarm:
      config: monitoring/alarms.json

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
      IamInstanceProfile: { Name: ray-autoscaler-cloudwatch-v1 }
  worker:
    min_workers: 1
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: m5.xlarge
      ImageId: latest_dlami
      BlockDeviceMappings: [{ DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }]
      IamInstanceProfile: { Name: ray-autoscaler-cloudwatch-v1 }
head_node_type: head

# Ray runs the set-up commands again whenever one of these files has changed.
file_mounts:
  ~/rayscope-wheel: ./dist
  ~/monitoring: ./monitoring

cluster_synced_files: []

# Each of these lists takes the place of Ray's default one, which installs Ray and, on the head,
# the boto3 that the autoscaler needs.
setup_commands:
  - pip install ~/rayscope-wheel/*.whl

head_setup_commands:
  - pip install boto3
  - rayscope cloudwatch apply ~/ray_bootstrap_config.yaml

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAYSCOPE_CLOUDWATCH=ssm:observed rayscope run -- ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAYSCOPE_CLOUDWATCH=ssm:observed rayscope run -- ray start --address=$RAY_HEAD_IP:6379
