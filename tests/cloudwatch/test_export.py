"""A head "on EC2" and a worker off it, each with its own log folder. The tests run in order."""

import datetime
import json
import re
import sys
from types import SimpleNamespace

import pytest

from cloudwatch.fakes import REGION, Metadata, Project, refusal, secret_of
from cloudwatch.policy import refused
from harness import Interpreter, Sandbox, free_port, may_lag, wait_for
from harness.metrics import Scrape
from harness.native import (
    RAYSCOPE_RUN,
    Agent,
    ray_start_head,
    unshare,
    use_rays_default_auth,
)

HEAD, WORKER = Metadata.INSTANCE, "worker-1"
OUT, ERR = "farm-ray_logs_out", "farm-ray_logs_err"


def join(interpreter, address, ip, **options):
    """Starts a node, and returns its id. `ray start` would look for a route out first."""
    return interpreter.run(
        """
        from ray._private.node import Node
        from ray._private.parameter import RayParams
        node = Node(RayParams(**options), head=False)
        node.node_id
        """,
        options={
            "gcs_address": address,
            "node_ip_address": ip,
            "num_cpus": 1,
            "object_store_memory": 200 << 20,
            "dashboard_agent_listen_port": free_port(),
            "node_manager_port": 0,
            "min_worker_port": 0,
            "max_worker_port": 0,
            **options,
        },
    )


@pytest.fixture(scope="module")
def farm(gate):
    env = {"RAYSCOPE_CLOUDWATCH": "ssm:farm", "RAYSCOPE_CLOUDWATCH_POLL": "3s"}
    with Sandbox({**env, "RAYSCOPE_HEAD": "stock"}) as sandbox, Metadata(life=30) as metadata:
        use_rays_default_auth(sandbox)
        project = Project(sandbox, gate, "farm")
        project.edit("agent.json", '_interval": 60', '_interval": 4')
        project.edit("agent.json", '"logs": {', '"logs": { "force_flush_interval": 1,')
        project.run("apply")
        address, head = ray_start_head()
        sandbox.run(*RAYSCOPE_RUN, *head, env=metadata.env)

        worker_temp = sandbox.path / "worker"
        worker_temp.mkdir()
        mount = f'mount --bind {worker_temp} {sandbox.path / "ray"} && exec "$@"'
        worker = Interpreter(
            sandbox,
            [*unshare("--mount", "sh", "-c", mount, "sh"), *RAYSCOPE_RUN],
            env={"RAY_CLOUD_INSTANCE_ID": WORKER, "RAYSCOPE_CLOUDWATCH": str(project.yaml)},
        )
        join(worker, address, "127.0.0.2", resources={"far": 1})
        driver = Interpreter(sandbox)
        ids = driver.run(
            """
            import ray
            ray.init(address=address, log_to_driver=False)
            {"far" if "far" in n["Resources"] else "near": n["NodeID"] for n in ray.nodes()}
            """,
            address=address,
        )
        yield SimpleNamespace(
            sandbox=sandbox,
            project=project,
            address=address,
            driver=driver,
            logs=sandbox.session_dir / "logs",
            head=Agent(sandbox, ids["near"], "127.0.0.1", sandbox.token),
            worker=Agent(sandbox, ids["far"], "127.0.0.2", sandbox.token),
        )


def counted(farm, name, **labels):
    return sum(
        Scrape(farm.head.metrics_url, farm.head.token).values(f"rayscope_{name}_total", **labels)
    )


def series_in(moto, namespace):
    return {
        (metric["MetricName"], *(f"{d['Name']}={d['Value']}" for d in metric["Dimensions"]))
        for metric in moto.metrics.list_metrics(Namespace=namespace)["Metrics"]
    }


def test_each_node_has_its_streams_and_a_traceback_is_one_event(farm, moto):
    farm.driver.run("""
        def speak(word):
            import traceback
            print("said", word, flush=True)
            try:
                try:
                    {}[word]
                except KeyError as error:
                    raise ValueError(word) from error
            except ValueError:
                traceback.print_exc()

        places = {"near": "node:__internal_head__", "far": "far"}
        ray.get([ray.remote(resources={r: 0.1})(speak).remote(w) for w, r in places.items()])
    """)

    def arrived(node, word):
        said = [e for e in moto.events(OUT, node) if e.startswith("said ")]
        tracebacks = [e for e in moto.events(ERR, node) if "ValueError" in e]
        assert said in ([], [f"said {word}"])
        if not (said and tracebacks):
            return False
        (traceback,) = tracebacks
        assert traceback.startswith("Traceback") and traceback.endswith(f"ValueError: {word}")
        return f"KeyError: '{word}'" in traceback

    wait_for(lambda: arrived(HEAD, "near") and arrived(WORKER, "far"), interval=1)


def test_events_have_their_own_time(farm, moto):
    def written_at(event):
        return datetime.datetime.strptime(event["message"][1:24], "%Y-%m-%d %H:%M:%S,%f")

    events = [e for e in moto.timed_events(OUT, HEAD) if re.match(r"\[\d{4}-", e["message"])]
    assert len({event["timestamp"] for event in events}) > 10
    for event in events:
        assert event["timestamp"] == round(written_at(event).timestamp() * 1000)


def test_secrets_are_masked(farm, moto):
    farm.driver.run(
        """
        @ray.remote(resources={"far": 0.1}, runtime_env={"env_vars": {"HF_TOKEN": "hf_abcdefg"}})
        class Careless:
            def tell(self, token):
                import os
                values = os.environ["HF_TOKEN"], os.environ["AWS_SECRET_ACCESS_KEY"], token
                print("told https://me:hunter2@127.0.0.1/a.zip", *values, flush=True)
                # This one lies across the point where a long line is split.
                print("x" * ((256 << 10) - 5) + values[0] + " the end", flush=True)

        careless = Careless.remote()
        ray.get(careless.tell.remote(token))
        """,
        token=farm.sandbox.token or "",
    )
    wait_for(lambda: any(e.endswith(" the end") for e in moto.events(OUT, WORKER)), interval=1)
    *_, told, first, rest = [e for e in moto.events(OUT, WORKER) if "**" in e]
    hidden = ["*" * len(s) for s in ["hf_abcdefg", secret_of("USER"), farm.sandbox.token or ""]]
    assert told == " ".join(["told https://me:*******@127.0.0.1/a.zip", *hidden])
    assert (first[-6:], rest) == ("x*****", "***** the end")
    farm.driver.run("del careless")
    for log in farm.logs.glob("runtime_env_agent.*"):
        assert "get_runtime_envs_info" not in log.read_text()


def test_the_series_are_those_that_apply_announced(farm, moto):
    host = ["cpu_usage_active", "mem_used_percent", "disk_used_percent"]
    host += ["processes_running", "processes_sleeping"]
    rays = ["node_cpu_count", "object_store_available_memory", "object_store_used_memory"]

    @may_lag()
    def arrived():
        nodes = [HEAD, WORKER]
        assert series_in(moto, "farm-ray-CWAgent") == {
            (m, f"InstanceId={n}") for m in host for n in nodes
        }
        assert series_in(moto, "farm-ray-prometheus") == {
            (f"ray_{m}", f"instance={n}") for m in rays for n in nodes
        }
        return True

    wait_for(arrived, interval=1)
    assert f"{len(host + rays)} a node" in farm.project.run("apply").stdout
    now, hour = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(hours=1)
    points = moto.metrics.get_metric_statistics(
        Namespace="farm-ray-prometheus",
        MetricName="ray_object_store_available_memory",
        Dimensions=[{"Name": "instance", "Value": WORKER}],
        StartTime=now - hour,
        EndTime=now + hour,
        Period=7200,
        Statistics=["Maximum"],
    )["Datapoints"]
    assert [(point["Maximum"], point["Unit"]) for point in points] == [(200 << 20, "Bytes")]


def test_a_changed_config_takes_effect_without_a_restart(farm, moto):
    names = {f"farm-high-{what}-{n}" for what in ["memory", "disk", "cpu"] for n in [HEAD, WORKER]}
    wait_for(lambda: set(moto.alarms("farm-")) == names, interval=1)
    assert moto.alarms("farm-")[f"farm-high-cpu-{WORKER}"]["Dimensions"][0]["Value"] == WORKER
    pid = farm.head.process.pid
    farm.project.edit("alarms.json", '"Threshold": 90', '"Threshold": 75')
    farm.project.edit("agent.json", '"sleeping"', '"sleeping", "zombies"')
    farm.project.run("apply")
    wait_for(lambda: {a["Threshold"] for a in moto.alarms("farm-").values()} == {75}, interval=1)
    added = {("processes_zombies", f"InstanceId={node}") for node in [HEAD, WORKER]}
    wait_for(lambda: added <= series_in(moto, "farm-ray-CWAgent"), interval=1)
    assert farm.head.process.pid == pid


def test_the_printed_policy_allows_every_call_so_far(farm, gate):
    policy = json.loads(farm.project.run("iam", "--print").stdout)
    calls = list(gate.calls)
    assert {c.operation for c in calls} >= {"CreateLogStream", "PutMetricAlarm", "PutDashboard"}
    assert refused([policy], calls) == []


def test_the_head_sends_the_autoscalers_and_the_dashboards_metrics(farm, moto):
    declarations = """"metric_declaration": [
        {"dimensions": [["instance"]], "metric_selectors": ["^autoscaler_"]},
        {"dimensions": [["Component"]], "metric_selectors": ["^ray_component_cpu_percentage$"]},
    """
    farm.project.edit("agent.json", '"metric_declaration": [', declarations)
    farm.project.run("apply")
    expected = {
        ("autoscaler_cluster_resources", f"instance={HEAD}"),
        ("ray_component_cpu_percentage", "Component=dashboard"),
    }
    wait_for(lambda: expected <= series_in(moto, "farm-ray-prometheus"), interval=1)
    sent = [s for s in series_in(moto, "farm-ray-prometheus") if s[0].startswith("autoscaler_")]
    assert {instance for _, instance in sent} == {f"instance={HEAD}"}
    assert [name for name, _ in sent if name.endswith("_created")] == []
    farm.project.edit("agent.json", declarations, '"metric_declaration": [')


def test_an_alarm_that_cannot_be_deleted_holds_up_no_other(farm, gate, moto):
    stuck = f"farm-high-disk-{HEAD}"

    def disk_alarms():
        return {name for name in moto.alarms("farm-") if "disk" in name}

    gate.fault = lambda call: (
        call.operation == "DeleteAlarms"
        and stuck.encode() in call.body
        and refusal(400, "ValidationError", "It is used in a composite alarm.")
    )
    farm.project.edit("alarms.json", "high-disk", "full-disk")
    farm.project.run("apply")
    renamed = {f"farm-full-disk-{node}" for node in [HEAD, WORKER]}
    wait_for(lambda: disk_alarms() == {stuck, *renamed}, interval=0.5)
    assert "used in a composite alarm" in (farm.logs / "dashboard_agent.log").read_text()
    gate.fault = lambda call: False
    wait_for(lambda: disk_alarms() == renamed, interval=0.5)


def test_what_is_forbidden_holds_up_nothing_else(farm, gate, moto):
    def forbid(call):
        is_forbidden = (call.operation, True) in [
            ("PutMetricAlarm", f"farm-high-cpu-{HEAD}".encode() in call.body),
            ("PutMetricData", b'"farm-ray-CWAgent"' in call.body),
        ]
        return is_forbidden and refusal(403, "AccessDenied")

    gate.fault = forbid
    failed = counted(farm, "cloudwatch_calls_failed")
    wait_for(lambda: counted(farm, "cloudwatch_calls_failed") > failed, interval=0.5)
    farm.project.edit("alarms.json", '"Threshold": 75', '"Threshold": 60')
    farm.project.edit("agent.json", "-ray-CWAgent", "-renamed")
    farm.project.run("apply")
    wait_for(lambda: moto.alarms("farm-")[f"farm-high-memory-{HEAD}"]["Threshold"] == 60)
    wait_for(
        lambda: ("mem_used_percent", f"InstanceId={HEAD}") in series_in(moto, "farm-renamed"),
        interval=1,
    )
    assert counted(farm, "lost", kind="cloudwatch_points_rejected") > 0


def test_what_rays_helper_stores_is_followed_and_a_broken_config_is_not(farm, moto):
    code = f"""if True:
        import yaml
        from ray.autoscaler._private.aws.cloudwatch.cloudwatch_helper import CloudwatchHelper
        provider = yaml.safe_load(open("cluster.yaml"))["provider"]
        provider["cloudwatch"] = provider["rayscope_cloudwatch"]
        helper = CloudwatchHelper(provider, "i-{"f" * 17}", "farm")
        helper._upload_config_to_ssm(helper._replace_cwa_config_vars("agent"), "agent")
    """
    loads = counted(farm, "cloudwatch_configs_loaded")
    env = {"AWS_ENDPOINT_URL": moto.url, "AWS_DEFAULT_REGION": REGION}
    farm.sandbox.run(sys.executable, "-c", code, cwd=farm.project.folder, env=env)
    wait_for(lambda: counted(farm, "cloudwatch_configs_loaded") > loads, interval=0.5)
    failures = counted(farm, "cloudwatch_config_failures")
    name = "AmazonCloudWatch-ray_agent_config_farm"
    moto.ssm.put_parameter(Name=name, Value='{"logs": ', Type="String", Overwrite=True)
    wait_for(lambda: counted(farm, "cloudwatch_config_failures") > failures, interval=0.5)
    (farm.logs / "later.out").write_text("still my stream\n")
    wait_for(lambda: "still my stream" in moto.events(OUT, HEAD), interval=1)
    assert farm.project.states("apply")[name] == "update"


def test_an_outage_with_a_rotation_and_a_crash_loses_and_repeats_nothing(farm, gate, moto):
    def mine():
        return [event for event in moto.events(OUT, HEAD) if event.startswith("line ")]

    log, state = farm.logs / "app.out", farm.sandbox.path / "ray/rayscope-cloudwatch-farm.json"
    log.write_text("line 0\n")
    wait_for(
        lambda: any(
            f["path"].endswith("app.out") and f["offset"]
            for f in json.loads(state.read_text()).values()
        )
    )

    faults = [None, (503, ""), refusal(400, "ThrottlingException")]
    gate.fault = lambda call: faults[len(gate.calls) % 3]
    with log.open("ab") as file:
        file.write(b"\n\nline 1 \xff\n")
    log.rename(farm.logs / "app.out.1")
    log.write_text("line 2\n")
    wait_for(lambda: counted(farm, "cloudwatch_calls_throttled"), interval=0.5)
    assert farm.head.fetch("/api/healthz").status == 200
    crashed = farm.head.process
    crashed.kill()
    wait_for(lambda: farm.head.process != crashed)
    assert mine() == ["line 0"]

    gate.fault = lambda call: False
    wait_for(lambda: len(mine()) >= 3, interval=1)
    assert sorted(mine()) == ["line 0", "line 1 \ufffd", "line 2"]


def test_batches_keep_the_limits_and_refused_events_are_counted(farm, gate):
    taken = []

    def take(call):
        if b"bulk" not in call.body:
            return False
        taken.append(json.loads(call.body)["logEvents"])
        return 200, json.dumps({"rejectedLogEventsInfo": {"tooOldLogEventEndIndex": 1}})

    gate.fault = take
    text = "bulk\n" * 25_000 + "bulké" * 500_000 + "\n"
    (farm.logs / "big.out").write_text(text)

    def received():
        return "".join(e["message"] for batch in taken for e in batch if "bulk" in e["message"])

    wait_for(lambda: received() == text.replace("\n", ""), interval=1)
    for batch in taken:
        assert len(batch) <= 10_000
        assert sum(len(event["message"].encode()) + 26 for event in batch) <= 1 << 20
        assert batch == sorted(batch, key=lambda event: event["timestamp"])
    wait_for(lambda: counted(farm, "lost", kind="cloudwatch_log_events_rejected") == len(taken))


def test_instance_keys_are_renewed_and_never_logged(farm, gate):
    gate.calls.clear()
    wait_for(lambda: len({c.key for c in gate.calls if c.key.startswith("INSTANCE")}) > 1)
    log = (farm.logs / "dashboard_agent.log").read_text()
    assert f"exporting to CloudWatch as {HEAD}" in log
    assert "INSTANCE" not in log


def test_a_worker_gets_the_parameters_from_the_head(farm, gate):
    env = {"AWS_ACCESS_KEY_ID": "LATE", "AWS_SECRET_ACCESS_KEY": secret_of("LATE")}
    env |= {"AWS_REGION": REGION, "RAY_CLOUD_INSTANCE_ID": "late", "RAYSCOPE_CLOUDWATCH_POLL": "1m"}
    node_id = join(Interpreter(farm.sandbox, RAYSCOPE_RUN, env=env), farm.address, "127.0.0.3")
    wait_for(lambda: any(c.key == "LATE" and b"-renamed" in c.body for c in gate.calls))
    Agent(farm.sandbox, node_id, "127.0.0.3", farm.sandbox.token).process.terminate()
    assert [call for call in gate.calls if (call.key, call.service) == ("LATE", "ssm")] == []


def test_alarms_leave_with_their_node_and_logs_stay_until_told(farm, moto):
    farm.worker.process.terminate()
    wait_for(
        lambda: [name.endswith(HEAD) for name in moto.alarms("farm-")] == [True] * 3, interval=1
    )
    assert "2 streams  log group  farm-ray_logs_out" in farm.project.run("status").stdout

    farm.sandbox.kill_all()
    assert farm.project.states("destroy")[OUT] == "keep"
    assert moto.alarms("farm-") == {}
    assert moto.events(OUT, HEAD)
    farm.project.run("destroy", "--logs")
    assert moto.logs.describe_log_groups(logGroupNamePrefix="farm")["logGroups"] == []
