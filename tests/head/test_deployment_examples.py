"""examples/deploy, by the validators that need no container engine."""

import json
import os

import kubernetes_validate
import pytest
import yaml

from harness import ROOT

DEPLOY = ROOT / "examples" / "deploy"


def test_prometheus_accepts_its_config_and_fires_on_a_finding(sandbox):
    sandbox.run("promtool", "check", "config", DEPLOY / "prometheus.yml")
    finding = {"code": "deadlock", "severity": "page"}
    summary = {"summary": "The doctor finds deadlock. Run `rayscope doctor`."}
    series = 'rayscope_findings{code="deadlock",severity="error"}'
    fired = [{"exp_labels": finding, "exp_annotations": summary}]
    case = {
        "interval": "1m",
        "input_series": [{"series": series, "values": "0 1 1 1 1"}],
        "alert_rule_test": [
            {"eval_time": "2m", "alertname": "RayClusterFault", "exp_alerts": []},
            {"eval_time": "4m", "alertname": "RayClusterFault", "exp_alerts": fired},
        ],
    }
    path = sandbox.path / "cases.yml"
    rules = os.path.relpath(DEPLOY / "alerts.yml", sandbox.path)
    path.write_text(json.dumps({"rule_files": [rules], "tests": [case]}))
    sandbox.run("promtool", "test", "rules", path)


def test_compose_accepts_the_file(sandbox):
    words = ["docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--services"]
    assert sorted(sandbox.run(*words).stdout.split()) == ["head", "prometheus", "worker"]


def test_kubernetes_accepts_the_pods_and_the_archives_server():
    cluster, *server = yaml.safe_load_all((DEPLOY / "kuberay.yaml").read_text())
    groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}}
    for document in [*server, *({**pod, **group["template"]} for group in groups)]:
        kubernetes_validate.validate(
            document, kubernetes_validate.utils.latest_version(), strict=True
        )


@pytest.mark.parametrize("name", ["deploy/ray-up.yaml", "cloudwatch/cluster.yaml"])
def test_a_cluster_file_gives_each_node_what_rays_defaults_would(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((ROOT / "examples" / name).read_text()))
    validate_config(config)
    assert f"FROM {config['docker']['image']}\n" in (DEPLOY / "Dockerfile").read_text()
    assert "pip install boto3" in config["head_setup_commands"]
    for node_type in config["available_node_types"].values():
        assert {"ImageId", "BlockDeviceMappings"} <= set(node_type["node_config"])
