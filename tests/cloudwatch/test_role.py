"""The role that `iam` makes, against the calls of Ray's own autoscaler code. Runs in order."""

import json
from types import SimpleNamespace

import pytest

from cloudwatch.fakes import REGION, Project
from cloudwatch.policy import allows, arn, refused
from harness import Interpreter, Sandbox

ROLE = "ray-autoscaler-cloudwatch-v1"


@pytest.fixture(scope="module")
def launcher(gate):
    with Sandbox() as sandbox:
        project = Project(sandbox, gate, "fleet")
        (project.folder / "dist").mkdir()
        python = Interpreter(sandbox)
        python.run(
            """
            import os, yaml
            from ray.autoscaler._private import commands
            from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
            os.chdir(folder)

            def bootstrap(config):
                return commands._bootstrap_config(config, no_config_cache=True)

            def launch(config):
                provider = AWSNodeProvider(config["provider"], config["cluster_name"])
                tags = {"ray-node-type": "worker", "ray-launch-config": "1"}
                node_config = config["available_node_types"]["worker"]["node_config"]
                (node,) = provider.create_node(node_config, tags, 1)
                provider.non_terminated_nodes({})
                return provider, node
            """,
            folder=str(project.folder),
        )
        yield SimpleNamespace(project=project, python=python)


def policies_of(moto):
    return [
        moto.iam.get_role_policy(RoleName=ROLE, PolicyName=name)["PolicyDocument"]
        for name in moto.iam.list_role_policies(RoleName=ROLE)["PolicyNames"]
    ]


def test_iam_makes_the_role_once(launcher, moto):
    project = launcher.project
    moto.iam.list_roles()
    assert "ec2:TerminateInstances" in project.run("iam", "--dry-run").stdout
    assert project.states("iam")[ROLE] == "create"
    assert project.states("iam")[ROLE] == "keep"
    profile = moto.iam.get_instance_profile(InstanceProfileName=ROLE)["InstanceProfile"]
    assert [role["RoleName"] for role in profile["Roles"]] == [ROLE]
    assert moto.iam.list_attached_role_policies(RoleName=ROLE)["AttachedPolicies"] == []


def test_the_role_reaches_nothing_outside_its_cluster(moto):
    policies = policies_of(moto)
    instance = arn("ec2", "instance/i-1")
    tagged = {"aws:ResourceTag/ray-cluster-name": "fleet"}
    assert allows(policies, "ec2:TerminateInstances", instance, tagged)
    for need in [
        ("s3:GetObject", "arn:aws:s3:::bucket/key"),
        ("ec2:TerminateInstances", instance),
        ("ec2:TerminateInstances", instance, {"aws:ResourceTag/ray-cluster-name": "other"}),
        ("ec2:TerminateInstances", arn("ec2", "instance/i-1", region="eu-west-1"), tagged),
        ("ec2:CreateTags", instance, {"aws:RequestTag/ray-cluster-name": "fleet"}),
        ("ec2:RunInstances", instance),
        ("ec2:RunInstances", arn("ec2", "snapshot/snap-1", account="")),
        ("ec2:AuthorizeSecurityGroupIngress", arn("ec2", "security-group/sg-1")),
        ("iam:PassRole", arn("iam", "role/admin", region="")),
        ("ssm:SendCommand", instance, tagged),
        ("ssm:GetParameter", arn("ssm", "parameter/password")),
        ("ssm:GetParameters", arn("ssm", "parameter/password")),
    ]:
        assert not allows(policies, *need)


def test_the_role_allows_what_the_autoscaler_does(launcher, gate, moto):
    moto.ec2.describe_vpcs()
    launcher.python.run('config = bootstrap(yaml.safe_load(open("cluster.yaml"))); None')
    gate.calls.clear()
    launcher.python.run("""
        provider, node = launch(config)
        provider.terminate_nodes([node])
        assert launch(config)[1] == node
        provider.cache_stopped_nodes = False
        provider.terminate_nodes([node])

        # `ray exec --stop` has the head do this.
        config.pop("head_node")
        bootstrap(config); None
    """)
    changes = {"RunInstances", "StopInstances", "StartInstances", "CreateTags"}
    assert {call.operation for call in gate.calls} >= {*changes, "TerminateInstances"}
    assert refused(policies_of(moto), gate.calls, moto.instance_tags) == []


def test_the_role_allows_rays_integration_once_the_file_asks_for_it(launcher, gate, moto):
    project = launcher.project
    project.edit("cluster.yaml", "rayscope_cloudwatch:", "cloudwatch:")
    project.edit("alarms.json", "{cluster_name}-high-cpu", "hot")
    before = policies_of(moto)
    project.run("iam")
    project.run("apply")
    succeeded = 200, json.dumps({"CommandInvocations": [{"Status": "Success"}]})
    gate.fault = lambda call: call.operation == "ListCommandInvocations" and succeeded
    gate.calls.clear()
    launcher.python.run(
        """
        from ray.autoscaler._private.aws.cloudwatch.cloudwatch_helper import CloudwatchHelper
        config["provider"] = yaml.safe_load(open("cluster.yaml"))["provider"]
        config["available_node_types"]["worker"]["node_config"]["ImageId"] = image
        provider, node = launch(config)
        provider.set_node_tags(node, {"ray-node-type": "head"})
        helper = CloudwatchHelper(config["provider"], node, "fleet")
        helper.update_from_config(is_head_node=True)
        helper.update_from_config(is_head_node=False)
        """,
        image=moto.ec2.describe_images()["Images"][0]["ImageId"],
    )
    assert {call.operation for call in gate.calls} >= {"SendCommand", "PutMetricAlarm"}
    assert refused(before, gate.calls, moto.instance_tags) != []
    assert refused(policies_of(moto), gate.calls, moto.instance_tags) == []


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("sns:us-west-2:123456789012:page", []),
        ("automate:us-west-2:ec2:reboot", ["Events"]),
        ("ssm:us-west-2:123456789012:opsitem:2", ["Alarms_ActionSSM"]),
    ],
)
def test_an_alarms_action_gets_its_service_linked_role(sandbox, gate, action, expected):
    project = Project(sandbox, gate, "acting")
    project.edit("alarms.json", '"AlarmActions": []', f'"AlarmActions": ["arn:aws:{action}"]')
    policy = json.loads(project.run("iam", "--print").stdout)

    def may_create(name):
        role = f"role/aws-service-role/a.amazonaws.com/AWSServiceRoleForCloudWatch{name}"
        return allows([policy], "iam:CreateServiceLinkedRole", arn("iam", role, region=""))

    assert list(filter(may_create, ["Events", "Alarms_ActionSSM", "CrossAccount"])) == expected


def test_broad_policies_on_the_role_are_named_and_kept(launcher, moto):
    assert launcher.project.run("iam").stderr == ""
    broad = "arn:aws:iam::aws:policy/AmazonS3FullAccess"
    moto.iam.attach_role_policy(RoleName=ROLE, PolicyArn=broad)
    assert "also has AmazonS3FullAccess, which" in launcher.project.run("iam").stderr
    assert moto.iam.list_attached_role_policies(RoleName=ROLE)["AttachedPolicies"]


def test_the_role_has_room_for_five_clusters(moto):
    *common, own = sorted(policies_of(moto), key=lambda policy: "fleet" in json.dumps(policy))
    assert len(json.dumps([*common, *[own] * 5], separators=(",", ":"))) <= 10_240


def test_a_role_of_someone_elses_gets_only_the_printed_policy(sandbox, gate, moto):
    moto.iam.update_role(RoleName=ROLE, Description="Made by the platform team.")
    project = Project(sandbox, gate, "guest")
    project.run("iam")
    stored = moto.iam.get_role_policy(RoleName=ROLE, PolicyName=f"rayscope-{REGION}-guest")
    assert stored["PolicyDocument"] == json.loads(project.run("iam", "--print").stdout)
