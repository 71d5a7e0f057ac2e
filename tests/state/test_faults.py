import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from harness import Cluster, Sandbox, Server, free_port, frozen, wait_for

HOLDERS = """
@ray.remote(num_cpus=0)
class Holder:
    def __init__(self):
        self.ref = ray.put(bytes(1_000_000))

    def ready(self):
        pass

holders = [Holder.options(resources={name: 1}).remote() for name in ("first", "second")]
ray.get([holder.ready.remote() for holder in holders])
holders[0]._actor_id.hex()
"""


@pytest.fixture(scope="module")
def pair():
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox, dashboard=False, resources={"first": 1})
        cluster.add_node(resources={"second": 1})
        cluster.actor_id = cluster.run(HOLDERS)
        with Server(cluster) as cluster.server:
            yield cluster


def assert_only_the_second_node_is_missing(pair):
    first, second = pair.node_ids
    for mode in [[], ["--direct"]]:
        done = pair.sandbox.rayscope(
            "list",
            "objects",
            "-f",
            "size>=1MB",
            "--columns",
            "node",
            "--format",
            "csv",
            "--timeout",
            2,
            *mode,
        )
        assert done.stdout.split() == ["node_id", first]
        assert second in done.stderr


def test_a_frozen_node_is_named_and_the_rest_is_given(pair):
    assert pair.server.get("/api/v1/objects", filter="size>=1MB")["matched"] == 2
    with frozen(pair.pid("raylet", pair.node_ids[1])):
        assert_only_the_second_node_is_missing(pair)
        v0 = pair.server.get("/api/v0/objects", timeout=2)["data"]["result"]
        assert pair.node_ids[1] in v0["partial_failure_warning"]
        with pytest.raises(RuntimeError, match="DataSourceUnavailable"):
            pair.run("from rayscope import state; state.list_objects(timeout=2)")
    wait_for(lambda: not pair.server.get("/api/v1/objects")["partial"])


def test_slow_queries_hold_up_no_quick_one_and_too_many_get_429(pair):
    def slow_query():
        return pair.server.fetch("/api/v1/objects", {"timeout": 300})

    with ThreadPoolExecutor(230) as pool, frozen(pair.pid("raylet", pair.node_ids[1])):
        slow = [pool.submit(slow_query) for _ in range(50)]
        wait_for(lambda: pair.server.metric("rayscope_api_requests_in_flight") == 50)
        assert pair.server.get("/api/v1/nodes")["matched"] == 2
        assert not any(future.done() for future in slow)

        slow += [pool.submit(slow_query) for _ in range(180)]
        refused = next(as_completed(slow)).result()
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert pair.server.metric("rayscope_api_requests_in_flight") == 100
    assert {future.result().status for future in slow} == {200, 429}


def test_with_the_gcs_frozen_a_list_says_its_age_and_a_get_fails(pair):
    pair.server.get("/api/v1/actors")
    with frozen(pair.pid("gcs_server")):
        stale = pair.server.get("/api/v1/actors", timeout=1)
        assert (stale["matched"], stale["partial"]) == (2, True)
        assert stale["age_ms"] >= 1000
        for actor_id in [pair.actor_id, "ab" * 16]:
            query = {
                "filter_keys": "actor_id",
                "filter_predicates": "=",
                "filter_values": actor_id,
                "timeout": 0.5,
            }
            assert pair.server.fetch("/api/v0/actors", query).status == 500
        done = pair.sandbox.rayscope("list", "nodes", "--timeout", 1, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (3, 1)


def test_a_list_is_fresh_again_soon_after_the_gcs_froze_in_the_middle_of_a_read(pair):
    def groups(**params):
        return pair.server.get("/api/v1/placement_groups", **params)

    gcs = pair.pid("gcs_server")
    groups()
    # A read first asks for the cluster's name. Only that call is answered between the two freezes.
    with contextlib.ExitStack() as server_frozen:
        with frozen(gcs):
            wait_for(lambda: groups(timeout=1)["partial"])
            server_frozen.enter_context(frozen(pair.server.process.pid))
        pair.run("ray.nodes(); None")
        with frozen(gcs):
            server_frozen.close()
            age_ms = groups(timeout=1)["age_ms"]
            wait_for(lambda: groups(timeout=1)["age_ms"] > age_ms + 6000)
    wait_for(lambda: not groups()["partial"])
    pair.run("ray.util.placement_group([{'CPU': 99}]); None")
    wait_for(lambda: groups()["matched"])


def test_a_killed_node_is_named_before_and_after_the_gcs_notices(pair):
    os.kill(pair.pid("raylet", pair.node_ids[1]), signal.SIGKILL)
    assert_only_the_second_node_is_missing(pair)
    wait_for(lambda: pair.server.get("/api/v1/nodes", state="DEAD")["matched"])
    assert_only_the_second_node_is_missing(pair)


def test_the_server_notices_a_new_cluster_at_the_same_address(sandbox):
    port = free_port()
    with Sandbox() as first_box:
        first = Cluster(first_box, dashboard=False, auth=False, gcs_server_port=port)
        first.run(
            "actor = ray.remote(type('Old', (), {})).remote(); ray.get(actor.__ray_ready__.remote())"
        )
        first.sandbox = sandbox  # the server is to outlive the cluster
        server = Server(first)
        old_session = server.get("/api/v1/server")["session_name"]
        assert server.get("/api/v1/actors")["matched"] == 1

    assert server.get("/api/v1/actors", timeout=2)["partial"] is True
    second = Cluster(sandbox, dashboard=False, auth=True, gcs_server_port=port)
    server.token = second.token
    wait_for(lambda: server.get("/api/v1/server")["session_name"] != old_session)
    assert server.get("/api/v1/actors")["matched"] == 0
    assert [node["node_id"] for node in server.get("/api/v1/nodes")["rows"]] == second.node_ids
    assert server.fetch("/api/v1/nodes", token=None).status == 401


def test_the_server_outlives_a_restart_of_the_gcs(sandbox):
    redis_port = free_port()
    sandbox.start(
        "redis-server",
        "--port",
        redis_port,
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        "--logfile",
        "/dev/null",
    )
    wait_for(lambda: sandbox.run("redis-cli", "-p", redis_port, "ping"))
    sandbox.env["RAY_REDIS_ADDRESS"] = f"127.0.0.1:{redis_port}"
    cluster = Cluster(
        sandbox, dashboard=False, gcs_server_port=free_port(), redis_username="", redis_password=""
    )
    task = "ray.get(ray.remote(lambda: 0).options(name=name).remote())"
    with Server(cluster) as server:
        cluster.run(task, name="before")
        wait_for(lambda: server.get("/api/v1/tasks", name="before", state="FINISHED")["matched"])
        cluster.run("cluster.head_node.kill_gcs_server()")
        assert server.get("/api/v1/nodes", timeout=2)["partial"] is True
        cluster.run("cluster.head_node.start_gcs_server()")
        wait_for(lambda: not server.get("/api/v1/nodes", timeout=2)["partial"])

        def knows_both():
            cluster.run(task, name="after")
            return {"before", "after"} <= server.get("/api/v1/tasks/summary", by="name")["summary"][
                "summary"
            ].keys()

        wait_for(knows_both, interval=0.5)


def test_a_killed_server_leaves_nothing_that_misleads(sandbox):
    cluster = Cluster(sandbox, dashboard=False)
    killed = Server(cluster)
    killed.process.kill()
    killed.process.wait()
    assert len(sandbox.rayscope_json("list", "nodes")) == 1
    with Server(cluster):
        assert len(list(sandbox.path.glob("rayscope-store-*"))) == 1
    assert not list(sandbox.path.glob("rayscope-store-*"))
