"""Judges recorded calls by IAM policies, which moto does not enforce.

What each call needs is taken from AWS's Service Authorization Reference.
"""

import json
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl

from cloudwatch.fakes import REGION

ACCOUNT = "123456789012"


def arn(service, resource, region=REGION, account=ACCOUNT):
    return f"arn:aws:{service}:{region}:{account}:{resource}"


def allows(policies, action, resource, context=None):
    def like(value, patterns):
        return value is not None and any(fnmatchcase(value, pattern) for pattern in patterns)

    return any(
        like(action, statement["Action"])
        and like(resource, statement["Resource"])
        and all(
            like((context or {}).get(key), values)
            for key, values in statement.get("Condition", {}).get("StringLike", {}).items()
        )
        for policy in policies
        for statement in policy["Statement"]
    )


def needs_of_launch(form):
    tags = {
        f"aws:RequestTag/{key}": form[field.removesuffix("Key") + "Value"]
        for field, key in form.items()
        if field.startswith("TagSpecification.1.Tag.") and field.endswith("Key")
    }
    instance = arn("ec2", "instance/*")
    yield "ec2:RunInstances", instance, tags
    yield "ec2:CreateTags", instance, {"ec2:CreateAction": "RunInstances"}
    yield "ec2:RunInstances", arn("ec2", f"image/{form['ImageId']}", account=""), {}
    for part in [
        f"subnet/{form['SubnetId']}",
        f"security-group/{form['SecurityGroupId.1']}",
        f"key-pair/{form['KeyName']}",
        "network-interface/*",
        "volume/*",
    ]:
        yield "ec2:RunInstances", arn("ec2", part), {}
    yield "iam:PassRole", arn("iam", f"role/{form['IamInstanceProfile.Name']}", region=""), {}


def needs(call, tags_of):
    """The actions, resources and condition keys of a call. `tags_of` gives an instance's tags."""

    def on_instances(ids):
        for instance in ids:
            context = {f"aws:ResourceTag/{k}": v for k, v in tags_of(instance).items()}
            yield action, arn("ec2", f"instance/{instance}"), context

    service = "cloudwatch" if call.service == "monitoring" else call.service
    action = f"{service}:{call.operation}"
    if call.operation.startswith(("Describe", "List")):
        return [(action, "*", {})]
    if service == "ec2":
        form = dict(parse_qsl(call.body.decode()))
        if call.operation == "RunInstances":
            return list(needs_of_launch(form))
        return list(on_instances(v for k, v in form.items() if "Id." in k))
    body = json.loads(call.body)
    if call.operation == "SendCommand":
        document = arn("ssm", f"document/{body['DocumentName']}", account="")
        return [(action, document, {}), *on_instances(body["InstanceIds"])]
    if call.operation == "PutMetricData":
        return [(action, "*", {"cloudwatch:namespace": body["Namespace"]})]
    if service == "ssm":
        resources = [arn("ssm", f"parameter/{body['Name']}")]
    elif service == "logs":
        resources = [arn("logs", f"log-group:{body['logGroupName']}:*")]
    elif "Dashboard" in call.operation:
        names = body.get("DashboardNames") or [body["DashboardName"]]
        resources = [arn(service, f"dashboard/{name}", region="") for name in names]
    else:
        names = body.get("AlarmNames") or [body["AlarmName"]]
        resources = [arn(service, f"alarm:{name}") for name in names]
    return [(action, resource, {}) for resource in resources]


def refused(policies, calls, tags_of=None):
    return [need for call in calls for need in needs(call, tags_of) if not allows(policies, *need)]
