"""Ray's unmodified clients, with the server in the place of the dashboard head."""

import json
import secrets

import pytest

from harness import Interpreter, Sandbox, fetch, free_port, wait_for
from harness.head import StartedHead

WORKLOAD = """
import os, time, ray
ray.init(namespace="main")

@ray.remote(num_cpus=0)
class Talker:
    def say(self, text):
        print(text, flush=True)

@ray.remote(num_cpus=0)
class Sleeper:
    def doze_for_ever(self):
        while True:
            time.sleep(1)

talker = Talker.options(name="talker").remote()
ray.get(talker.say.remote("said by the actor"))
sleeper = Sleeper.options(name="sleeper").remote()
dozing = sleeper.doze_for_ever.remote()
kept = ray.put(bytes(1 << 20))
ray.get([ray.remote(lambda: 1).options(name="counted").remote() for _ in range(25)])
{"talker": talker._actor_id.hex(), "dozing": dozing.task_id().hex(), "kept": kept.hex()}
"""

APPLICATION = """
from ray import serve

@serve.deployment(ray_actor_options={"num_cpus": 0})
def greet():
    return "served"

app = greet.bind()
"""


@pytest.fixture(scope="module", params=[True, False], ids=["token", "open"])
def head(request):
    with Sandbox({"RAY_DASHBOARD_ENABLE_PROFILING": "1"}) as sandbox:
        sandbox.env["PYTHONPATH"] = str(sandbox.path)
        head = StartedHead(sandbox, "--num-cpus=2", auth=request.param)
        head.driver = Interpreter(sandbox)
        head.ids = head.driver.run(WORKLOAD)
        yield head


def test_state_and_logs_need_no_flag_and_no_python(head):
    def listed():
        return json.loads(head.ray("list", "tasks", "-f", "name=counted", "--format=json"))

    wait_for(lambda: head.sandbox.rayscope_json("list", "tasks", "-f", "name=counted")[24:])
    assert len(listed()) == 25
    assert "name: talker" in head.ray("get", "actors", head.ids["talker"])
    assert "Talker" in head.ray("summary", "actors")
    assert "said by the actor" in head.ray("logs", "actor", "--id", head.ids["talker"])
    assert "CPU" in wait_for(lambda: "Resources" in (said := head.ray("status")) and said)
    assert head.ids["kept"] in head.ray("memory")
    names = head.driver.run("from ray.util import state; [a.name for a in state.list_actors()]")
    assert sorted(names) == ["sleeper", "talker"]
    assert head.driver.run("state.get_task(dozing.task_id().hex()).state") == "RUNNING"
    assert head.python_observers() == []


def test_the_heads_own_routes(head):
    version = head.fetch("/api/version").json()
    expected = head.driver.run("[ray.__version__, ray.__commit__]")
    assert [version["ray_version"], version["ray_commit"]] == expected
    assert fetch(f"{head.dashboard}/api/gcs_healthz").text == "success"
    assert head.fetch("/api/version", token=None).status == (401 if head.token else 200)
    if head.token:
        assert head.fetch("/api/serve/applications/", token="wrong").status == 403

    def report():
        return head.fetch("/api/cluster_status").json()["data"]["clusterStatus"]

    assert wait_for(report)["loadMetricsReport"]["usage"]["CPU"][1] == 2


def test_prometheus_finds_the_agent_and_the_head(head):
    port = head.driver.run("ray.nodes()[0]['MetricsExportPort']")
    own = f"127.0.0.1:{head.sandbox.env['DASHBOARD_METRIC_PORT']}"
    path = head.sandbox.path / "ray" / "prom_metrics_service_discovery.json"
    for read in (lambda: head.fetch("/api/prometheus/sd").text, path.read_text):
        wait_for(lambda r=read: {f"127.0.0.1:{port}", own} <= set(json.loads(r())[0]["targets"]))
    assert "rayscope_" in fetch(f"http://{own}/metrics", token=head.token).text


def test_stacks(head):
    for subject in ("sleeper", head.ids["dozing"]):
        assert "doze_for_ever" in head.sandbox.rayscope("stack", subject).stdout
    assert "doze_for_ever" in head.python(
        "from rayscope import state; print(state.get_stack('sleeper'))"
    )
    task = {"task_id": head.ids["dozing"], "attempt_number": 0}
    task["node_id"] = head.driver.run("ray.nodes()[0]['NodeID']")
    assert "doze_for_ever" in head.fetch("/task/traceback", task).text
    (ended, *_) = head.sandbox.rayscope_json("list", "tasks", "-f", "name=counted")
    refused = head.sandbox.rayscope("stack", ended["task_id"], check=False)
    assert refused.returncode == 2 and "FINISHED" in refused.stderr


def test_a_job_with_a_working_folder(head):
    folder = head.sandbox.path / "work"
    folder.mkdir()
    word = secrets.token_hex(8)
    (folder / "word.txt").write_text(f"{word} é\n")
    submit = ["job", "submit", "--submission-id=reader", f"--working-dir={folder}"]
    output = head.ray(*submit, "--", "cat", "word.txt")
    assert word in output and "succeeded" in output
    assert "submission_id='reader'" in head.ray("job", "list")
    assert "succeeded" in head.ray("job", "status", "reader")
    assert f"{word} é" in head.fetch("/api/jobs/reader/logs").json()["logs"]
    assert head.fetch("/api/jobs/nobody").status == 404


def test_the_job_client_follows_stops_and_deletes(head):
    head.driver.run("""
        from ray.job_submission import JobSubmissionClient
        client = JobSubmissionClient()
        client.submit_job(entrypoint="echo $((6 * 7))x; sleep 600", submission_id="long")
    """)
    log = head.sandbox.path / "followed.log"
    with log.open("w") as out:
        words = ["ray", "job", "logs", "--follow", "long"]
        follower = head.sandbox.start(*words, stdout=out, env={"PYTHONUNBUFFERED": "1"})
    wait_for(lambda: "42x" in log.read_text())
    head.ray("job", "stop", "long")
    assert follower.wait(60) == 0
    assert head.driver.run("client.get_job_status('long')") == "STOPPED"
    assert head.driver.run("client.delete_job('long')") is True
    assert "long" not in head.driver.run("[job.submission_id for job in client.list_jobs()]")
    assert head.fetch("/api/jobs/long").status == 404
    assert head.sandbox.rayscope_json("list", "jobs", "-f", "submission_id=long")


def test_serve_deploys_and_its_host_comes_back(head):
    (head.sandbox.path / "greeting.py").write_text(APPLICATION)
    port = free_port()
    config = head.sandbox.path / "serve.yaml"
    applications = [{"name": "greeting", "import_path": "greeting:app"}]
    options = {"host": "127.0.0.1", "port": port}
    config.write_text(json.dumps({"http_options": options, "applications": applications}))
    before = set(head.python_observers())
    head.sandbox.run("serve", "deploy", config, "--address", head.dashboard)
    wait_for(lambda: fetch(f"http://127.0.0.1:{port}/").text == "served")

    # Below one path are our applications, and Ray's route for scaling them.
    assert "rows" in head.fetch("/api/v1/applications").json()
    scale = head.fetch("/api/v1/applications/greeting/deployments/any/scale", method="POST")
    assert "Invalid request body" in scale.text

    (host,) = [process for process in head.server.children() if process not in before]
    host.kill()
    wait_for(lambda: "RUNNING" in head.sandbox.run("serve", "status", "-a", head.dashboard).stdout)
    assert host not in head.server.children()
    advertised = "ray.experimental.internal_kv._internal_kv_get('dashboard', namespace='dashboard')"
    assert head.driver.run(f"{advertised}.decode()") == head.dashboard.removeprefix("http://")
    assert head.fetch("/api/serve/applications/", method="DELETE").status == 200


def test_a_driver_over_ray_client(head):
    code = f"""import ray
context = ray.init({head.client_address!r})
print(context.dashboard_url, ray.get(ray.remote(lambda: 42).options(name="far").remote()))"""
    # On a busy machine, Ray's client proxy now and then fails to start its process for a driver.
    output = wait_for(lambda: head.python(code), timeout=150)
    assert f"127.0.0.1:{head.dashboard_port} 42" in output
    wait_for(lambda: head.sandbox.rayscope_json("list", "tasks", "-f", "name=far"))


def test_a_data_pipeline_and_rays_own_ui(head):
    total = head.driver.run("ray.data.range(100, override_num_blocks=2).sum('id')")
    assert total == 4950
    page = fetch(f"{head.dashboard}/ray/")
    assert page.status == 200 and "Ray Dashboard" in page.text
    job = head.driver.run("ray.get_runtime_context().get_job_id()")
    assert wait_for(lambda: head.fetch(f"/api/data/datasets/{job}").json()["datasets"])
    wait_for(lambda: head.fetch("/ray/nodes?view=summary").json()["data"]["summary"])
    assert head.fetch("/ray/api/v0/actors").json()["data"]["result"]["total"] >= 2
    assert head.fetch("/ray/nodes?view=summary", token=None).status == (401 if head.token else 200)
