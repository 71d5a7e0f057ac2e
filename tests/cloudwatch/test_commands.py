"""`rayscope cloudwatch`, against moto."""

import json
import ssl

import pytest
import yaml

from cloudwatch.fakes import ConnectProxy, Gate, Metadata, Project, refusal, secret_of


@pytest.fixture
def project(sandbox, gate, request):
    return Project(sandbox, gate, request.node.originalname[5:30])


def test_apply_shows_changes_and_destroy_takes_only_ours(sandbox, gate, moto):
    project = Project(sandbox, gate, "shop")
    agent, alarm = (f"AmazonCloudWatch-ray_{kind}_config_shop" for kind in ["agent", "alarm"])
    moto.ssm.put_parameter(Name=alarm, Value="[]", Type="String")
    moto.logs.create_log_group(logGroupName="shop-ray_logs_out")
    assert project.states("apply", "--dry-run")["shop-overview"] == "create"
    assert project.states("status")[agent] == "missing"

    assert "8 a node, 40 at max_workers" in project.run("apply").stdout
    body = moto.metrics.get_dashboard(DashboardName="shop-overview")["DashboardBody"]
    assert len(json.loads(body)["widgets"]) == 10
    assert r"""'{\"shop-ray-CWAgent\",InstanceId}""" in body
    assert "{instance_id}" in moto.ssm.get_parameter(Name=agent)["Parameter"]["Value"]

    gate.calls.clear()
    assert set(project.states("apply").values()) == {"unchanged", "expect"}
    assert {call.operation for call in gate.calls} == {"GetParameter", "GetDashboard"}

    project.edit("agent.json", '_interval": 60', '_interval": 30')
    project.edit("cluster.yaml", "overview", "main")
    assert project.states("status")[agent] == "outdated"
    assert "agent.metrics_collection_interval: '60' -> '30'" in project.run("apply").stdout
    dashboards = moto.metrics.list_dashboards(DashboardNamePrefix="shop")["DashboardEntries"]
    assert [entry["DashboardName"] for entry in dashboards] == ["shop-main"]

    project.run("destroy", "--logs")
    assert moto.metrics.list_dashboards(DashboardNamePrefix="shop")["DashboardEntries"] == []
    left = [entry["Name"] for entry in moto.ssm.describe_parameters()["Parameters"]]
    assert [name for name in left if name.endswith("_shop")] == [alarm]
    assert moto.logs.describe_log_groups(logGroupNamePrefix="shop")["logGroups"]


def test_ray_accepts_the_file_and_its_set_up_command_works(project, sandbox):
    from ray.autoscaler._private.util import validate_config

    config = yaml.safe_load(project.yaml.read_text())
    validate_config(config)
    # What `ray up` leaves on the head.
    (project.folder / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    command = config["head_setup_commands"][-1]
    assert "create" in sandbox.run("sh", "-c", command, env={"HOME": str(project.folder)}).stdout


def test_a_placeholder_stops_apply_before_any_call(project, gate):
    project.edit("alarms.json", '"AlarmActions": []', '"AlarmActions": ["TODO \\u001b[2J"]')
    gate.calls.clear()
    ran = project.run("apply", check=False)
    assert (ran.returncode, gate.calls) == (2, [])
    assert "alarms.json:13: [0].AlarmActions[0] is the placeholder" in ran.stderr
    assert "\x1b" not in ran.stderr


def test_throttling_is_retried_and_no_key_is_shown(project, gate):
    faults = [refusal(400, "ThrottlingException"), (503, "")]
    gate.fault = lambda call: faults.pop() if faults else False
    assert "create" in project.run("apply").stdout
    assert faults == []

    gate.fault = lambda call: refusal(403, "InvalidSignatureException", f"I got {call.token}.")
    ran = project.run("status", env={"AWS_SESSION_TOKEN": "very-private"}, check=False)
    assert ran.returncode == 3
    assert "InvalidSignatureException I got [hidden]." in ran.stderr


def test_a_blank_name_is_refused_and_a_missing_one_is_pointed_out(project, gate):
    project.edit("cluster.yaml", f"cluster_name: {project.folder.name}", "cluster_name:")
    gate.calls.clear()
    ran = project.run("destroy", check=False)
    assert (ran.returncode, gate.calls) == (2, [])
    assert "cluster.yaml:4: cluster_name has no value" in ran.stderr
    project.edit("cluster.yaml", "cluster_name:", "")
    assert "has no cluster_name" in project.run("destroy", "--dry-run").stderr


def test_an_alarm_on_a_series_that_is_not_sent_is_pointed_out(project):
    assert project.run("apply", "--dry-run").stderr.count("warning") == 0
    path = project.folder / "monitoring/alarms.json"
    _, disk, _ = json.loads(path.read_text())
    named = {"path": "/", "fstype": "ext4", "device": "nvme0n1p1"}
    disk["Dimensions"] += [{"Name": name, "Value": value} for name, value in named.items()]
    path.write_text(json.dumps([disk]))
    assert "no disk_used_percent with just those" in project.run("apply", "--dry-run").stderr
    project.edit("agent.json", '"drop_original_metrics": ["used_percent"]', '"drop_device": false')
    assert project.run("apply", "--dry-run").stderr.count("warning") == 0


def test_each_source_of_credentials(project, gate, sandbox):
    def keys_used(**env):
        gate.calls.clear()
        project.run("apply", "--dry-run", env={"AWS_ACCESS_KEY_ID": "", **env})
        return gate.calls[0], gate.calls[-1].key

    token, output = sandbox.path / "token", sandbox.path / "keys.json"
    token.write_text("pod-pass\n")
    output.write_text(json.dumps({"AccessKeyId": "TOOL", "SecretAccessKey": secret_of("TOOL")}))
    role = "arn:aws:iam::123456789012:role/reader"
    (sandbox.home / ".aws").mkdir()
    (sandbox.home / ".aws/credentials").write_text(
        f"[work]\r\naws_access_key_id = WORK\r\naws_secret_access_key={secret_of('WORK')}\r\n"
    )
    (sandbox.home / ".aws/config").write_text(
        f"[profile role]\nrole_arn = {role}\nsource_profile = work\n"
        f"[profile tool]\ncredential_process = cat {output}\n"
    )
    assert (
        "no AWS credentials"
        in project.run("status", env={"AWS_ACCESS_KEY_ID": ""}, check=False).stderr
    )
    assert keys_used(AWS_PROFILE="work")[1] == "WORK"
    assert keys_used(AWS_PROFILE="tool")[1] == "TOOL"
    first, last = keys_used(AWS_PROFILE="role")
    assert (first.operation, first.key, last in gate.secrets) == ("AssumeRole", "WORK", True)
    first, last = keys_used(AWS_WEB_IDENTITY_TOKEN_FILE=str(token), AWS_ROLE_ARN=role)
    assert b"WebIdentityToken=pod-pass" in first.body
    assert last in gate.secrets
    with Metadata() as metadata:
        assert keys_used(**metadata.env)[0].token == "token-of-INSTANCE1"
        _, last = keys_used(
            AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{metadata.url}/container",
            AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=str(token),
            HOME="/dev/null",
        )
        assert last == "CONTAINER2"
        disabled = {**metadata.env, "AWS_EC2_METADATA_DISABLED": "true"}
        assert project.run("status", env=disabled, check=False).returncode == 3


@pytest.fixture
def secure(moto, sandbox):
    """A gate that speaks HTTPS. libcurl resolves *.localhost to loopback without using DNS."""
    key, certificate = sandbox.path / "key.pem", sandbox.path / "certificate.pem"
    sandbox.run(
        *("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=fake"),
        *("-addext", "subjectAltName=DNS:localhost,DNS:aws.localhost"),
        *("-keyout", key, "-out", certificate),
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Gate(moto, tls) as gate:
        gate.trusted = {"AWS_CA_BUNDLE": str(certificate)}
        gate.named = lambda host: {"AWS_ENDPOINT_URL": gate.url.replace("127.0.0.1", host)}
        yield gate
        assert gate.wrongly_signed == []


def test_https_verifies_the_server(project, secure):
    def error(env):
        return project.run("apply", env=env, check=False).stderr

    named = secure.named("localhost")
    assert "self-signed" in error(named)
    for host in ["127.0.0.1", "other.localhost"]:
        assert "no alternative certificate subject name" in error(
            secure.named(host) | secure.trusted
        )
    assert "holds no certificate" in error(named | {"AWS_CA_BUNDLE": str(project.yaml)})
    assert secure.calls == []
    assert "create" in project.run("apply", env=named | secure.trusted).stdout


def test_https_proxy_carries_calls_to_aws_and_nothing_else(project, secure):
    with ConnectProxy(secure) as proxy, Metadata() as metadata:
        url = proxy.url.replace("//", "//me:hunter2@")
        env = {"HTTPS_PROXY": url, "http_proxy": url, "ALL_PROXY": url}
        env |= {"https_proxy": "", "no_proxy": "", "NO_PROXY": ""}
        env |= secure.trusted | secure.named("aws.localhost") | metadata.env
        env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = metadata.url.replace("127.0.0.1", "m.localhost")

        def run(check=True, **changes):
            proxy.requests.clear()
            secure.calls.clear()
            return project.run("apply", "--dry-run", env=env | changes, check=check)

        run()
        tunnel = ("CONNECT", f"aws.localhost:{secure.server.server_port}", "Basic bWU6aHVudGVyMg==")
        assert proxy.requests == [tunnel] * len(secure.calls)
        assert {call.key for call in secure.calls} == {"INSTANCE1"}

        for direct in [{"NO_PROXY": "a.example,aws.localhost"}, secure.named("localhost")]:
            run(**direct)
            assert secure.calls and proxy.requests == []

        untrusted = run(check=False, AWS_CA_BUNDLE="").stderr
        assert "self-signed" in untrusted and "through the proxy" in untrusted
        malformed = run(check=False, HTTPS_PROXY=url.replace("http:", "ftp:")).stderr
        assert "HTTPS_PROXY is not the URL of a proxy" in malformed and "hunter2" not in malformed
        assert secure.calls == []


def test_a_path_and_a_query_in_the_endpoint_are_signed(project, gate):
    gate.fault = lambda call: refusal(400, "ParameterNotFound")
    gate.calls.clear()
    project.run("apply", "--dry-run", env={"AWS_ENDPOINT_URL": f"{gate.url}/a%20b/c?z=1&a=%2F&m="})
    assert gate.calls and gate.wrongly_signed == []
