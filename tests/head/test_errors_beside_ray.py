"""Requests that fail, or have to wait, sent to Ray's own head and to the server in its place."""

import asyncio
import json

import aiohttp
import pytest

from harness import Interpreter, Sandbox, wait_for
from harness.head import StartedHead
from harness.native import RAYSCOPE_RUN

SETTINGS = {"RAY_DASHBOARD_ENABLE_PROFILING": "1", "RAY_DASHBOARD_INGEST_PLATFORM_EVENTS": "1"}

WORKLOAD = """
import ray
ray.init()
ended = ray.remote(lambda: 1).remote()
ray.get(ended)
context = ray.get_runtime_context()
{"driver": context.get_job_id(), "node": context.get_node_id(), "task": ended.task_id().hex()}
"""

NO_NODE = "ab" * 28
NO_TASK = "ab" * 24
NO_ACTOR = "ab" * 16
LISTS = ["actors", "nodes", "tasks", "objects", "workers", "placement_groups", "runtime_envs"]

# METHOD TARGET [BODY]
FAILURES = [
    *(
        f"{method} /api/jobs/{job}{rest}"
        for job in ("nobody", "{driver}")
        for method, rest in [
            ("GET", "/logs"),
            ("GET", "/logs/tail"),
            ("POST", "/stop"),
            ("DELETE", ""),
        ]
    ),
    "GET /api/jobs/nobody",
    "GET /api/jobs/pending/stop",
    "GET /api/jobs/pending/nothing",
    "PUT /api/jobs/pending",
    "DELETE /api/jobs/pending",
    "DELETE /api/jobs/",
    "POST /api/jobs/ []x",
    'POST /api/jobs/ {{"no_entrypoint": 1}}',
    "GET /api/packages/gcs/nothing.zip",
    "GET /api/packages/gcs",
    "DELETE /api/packages/gcs/nothing.zip",
    *(f"GET /api/v0/{name}?limit=10001" for name in [*LISTS, "cluster_events"]),
    "GET /api/v0/actors?limit=many",
    "GET /api/v0/actors?filter_keys=state&filter_predicates=>&filter_values=ALIVE",
    "GET /api/v0/actors?filter_keys=pid&filter_predicates==&filter_values=one",
    "POST /api/v0/actors",
    "GET /api/v0/nothing",
    "GET /api/v0/logs",
    "GET /api/v0/logs?node_ip=127.9.9.9",
    "GET /api/v0/logs/file?node_id={node}&filename=nothing.log",
    "GET /api/v0/logs/stream?node_id={node}&filename=nothing.log",
    f"GET /api/v0/logs/file?node_id={NO_NODE}&filename=raylet.out",
    f"GET /api/v0/logs/file?actor_id={NO_ACTOR}",
    f"GET /api/v0/logs/file?task_id={NO_TASK}",
    "GET /api/v0/logs/file?submission_id=nobody",
    "GET /api/v0/logs/file?node_id={node}&pid=4000000",
    f"GET /task/traceback?task_id={NO_TASK}&attempt_number=0&node_id={{node}}",
    f"GET /task/cpu_profile?task_id={NO_TASK}&attempt_number=0&node_id={{node}}",
    f"GET /worker/traceback?pid=1&node_id={NO_NODE}",
    "GET /worker/cpu_profile?pid=1&ip=127.9.9.9",
    "GET /worker/traceback?pid=5000000&node_id={node}",
    "POST /report_events x",
    "POST /report_events {{}}",
    "GET /report_events",
    *(
        f"POST {path}"
        for path in (
            "/api/version",
            "/api/gcs_healthz",
            "/api/cluster_status",
            "/cluster_id",
            "/api/prometheus/sd",
        )
    ),
    "GET /nothing",
]

# Ray's head lets these raise, and answers 500. The server calls them what they are.
BAD_INPUT = [
    'POST /api/jobs/ {{"entrypoint": "true", "submission_id": "pending"}}',
    "GET /api/packages/nothing/a.zip",
    "GET /api/v0/jobs?limit=10001",
    "GET /api/v0/tasks/summarize?summary_by=nothing",
    "GET /api/v0/actors/summarize?timeout=long",
    "GET /api/v0/logs/file",
    "GET /api/v0/logs/file?node_id={node}&filename=raylet.out&suffix=txt",
    "GET /task/traceback?task_id={task}&attempt_number=0&node_id={node}",
    "GET /worker/traceback",
]


def submit_pending(head, name, entrypoint="true"):
    job = {"entrypoint": entrypoint, "submission_id": name, "entrypoint_resources": {name: 1}}
    wait_for(lambda: head.fetch("/api/jobs/", method="POST", body=json.dumps(job)).status == 200)


def start(sandbox, prefix):
    head = StartedHead(sandbox, auth=False, prefix=prefix)
    head.driver = Interpreter(sandbox, prefix)
    head.ids = head.driver.run(WORKLOAD)
    submit_pending(head, "pending")
    wait_for(
        lambda: (
            head.ids["task"]
            in head.fetch(
                "/api/v0/tasks?filter_keys=state&filter_predicates==&filter_values=FINISHED"
            ).text
        )
    )
    return head


@pytest.fixture(scope="module")
def rays():
    with Sandbox(SETTINGS) as sandbox:
        yield start(sandbox, ())


@pytest.fixture(scope="module")
def ours():
    with Sandbox(SETTINGS) as sandbox:
        yield start(sandbox, RAYSCOPE_RUN)


def send(head, request, **options):
    method, target, *body = request.format(**head.ids).split(" ", 2)
    return head.fetch(target, method=method, body=body[0] if body else None, **options)


def outline(reply):
    """The status, and all of the body but its wording."""
    try:
        body = reply.json()
    except ValueError:
        return reply.status, reply.headers.get_content_type()
    return reply.status, {"result": body.get("result"), "keys": sorted(body)}


@pytest.mark.parametrize("request_", FAILURES)
def test_a_failure_has_rays_status_and_shape(rays, ours, request_):
    # Now and then, Ray answers 200 and nothing for a log that is not there.
    expected = wait_for(lambda: (reply := send(rays, request_)).status >= 400 and reply, timeout=10)
    actual = send(ours, request_)
    assert outline(actual) == outline(expected), (actual.text, expected.text)
    assert actual.text


@pytest.mark.parametrize("request_", BAD_INPUT)
def test_bad_input_that_ray_does_not_catch_is_a_400(rays, ours, request_):
    assert (send(rays, request_).status, send(ours, request_).status) == (500, 400)


@pytest.mark.parametrize(
    "path",
    [
        "/api/jobs/nobody",
        "/api/jobs/nobody/logs",
        "/api/jobs/pending/logs",
        "/api/packages/gcs/no.zip",
    ],
)
def test_the_words_that_clients_look_for_are_rays(rays, ours, path):
    assert ours.fetch(path).text.replace('":"', '": "') == rays.fetch(path).text


def test_a_browser_that_writes_is_refused_alike(rays, ours):
    headers = {"User-Agent": "Mozilla/5.0"}
    expected, actual = (
        send(head, "POST /api/jobs/ {{}}", headers=headers) for head in (rays, ours)
    )
    assert outline(actual) == outline(expected) == (405, "text/plain")


def test_the_cluster_id_and_the_platforms_events(rays, ours):
    for head in (rays, ours):
        known = head.driver.run("ray._private.worker.global_worker.node.cluster_id.hex()")
        assert head.fetch("/cluster_id").json()["data"] == {"clusterId": known}
    assert outline(ours.fetch("/api/v0/platform_events")) == outline(
        rays.fetch("/api/v0/platform_events")
    )


def follow(head, name, meanwhile):
    """`meanwhile` runs once the handshake is answered. Gives the log and the closing code."""

    async def read():
        url = f"{head.dashboard}/api/jobs/{name}/logs/tail"
        async with aiohttp.ClientSession() as session:
            socket = await asyncio.wait_for(session.ws_connect(url, compress=15), 30)
            assert head.fetch(f"/api/jobs/{name}").json()["status"] == "PENDING"
            meanwhile()
            return "".join([message.data async for message in socket]), socket.close_code

    return asyncio.run(asyncio.wait_for(read(), 120))


def test_a_pending_job_is_followed_until_it_runs(ours):
    submit_pending(ours, "late", "echo $((6 * 7))x")
    join = """
        from ray._private.node import Node
        from ray._private.parameter import RayParams
        options = {"object_store_memory": 200 << 20, "dashboard_agent_listen_port": 0}
        second = Node(RayParams(gcs_address=at, resources={"late": 1}, num_cpus=1, node_ip_address="127.0.0.2", **options))
    """
    log, code = follow(ours, "late", lambda: ours.driver.run(join, at=ours.address))
    assert "42x" in log and code == 1000


def test_following_ends_with_a_job_that_never_ran(rays, ours):
    # As Ray's job manager leaves one that has been pending for too long.
    give_up = """
        import json
        from ray.experimental import internal_kv as kv
        key = "_ray_internal_job_info_never"
        job = {**json.loads(kv._internal_kv_get(key, namespace="job")), "status": "FAILED"}
        kv._internal_kv_put(key, json.dumps(job), namespace="job")
    """
    for head in (rays, ours):
        submit_pending(head, "never")
        assert follow(head, "never", lambda head=head: head.driver.run(give_up)) == ("", 1000)
