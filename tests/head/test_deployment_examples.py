"""examples/deploy, by the validators that need no container engine."""

import json
import os

import kubernetes_validate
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


def test_kubernetes_accepts_the_claim_and_the_pods():
    claim, cluster = yaml.safe_load_all((DEPLOY / "kuberay.yaml").read_text())
    groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}}
    for document in [claim, *({**pod, **group["template"]} for group in groups)]:
        kubernetes_validate.validate(
            document, kubernetes_validate.utils.latest_version(), strict=True
        )


def test_ray_accepts_the_cluster_file():
    from ray.autoscaler._private.util import validate_config

    validate_config(yaml.safe_load((DEPLOY / "ray-up.yaml").read_text()))
