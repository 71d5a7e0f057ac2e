"""What is lost on the way from Ray is counted in answers, and the recording keeps the count."""

from harness import Cluster, Server, may_lag, wait_for
from harness.cluster import start_redis
from harness.metrics import RawRpc
from harness.native import NativeCluster

ADD_EVENTS = "/ray.rpc.events.EventAggregatorService/AddEvents"

TASKS = """
@ray.remote(num_cpus=0.5)
def work():
    pass

def run(count):
    # Few at a time, so that the GCS always has a finished task to evict, and keeps other entries.
    for _ in range(count // 50):
        ray.get([work.remote() for _ in range(50)])
"""


def recorded_losses(sandbox, path):
    with Server.of_recording(sandbox, path) as server:
        return server.get("/api/v1/tasks")["lost"]


def test_an_oversized_event_and_an_unknown_state(sandbox):
    cluster = NativeCluster(sandbox, dashboard=False)
    cluster.run(TASKS + "ray.get(work.options(name='a' + 'x' * (5 << 20) + 'z').remote())")
    (task,) = wait_for(lambda: cluster.api("tasks", state="FINISHED")["rows"])
    assert task["name"].replace("x", "") == "a[cut by rayscope]z"

    # No Ray has such a state yet.
    request = cluster.run(
        """
        from ray.core.generated.events_event_aggregator_service_pb2 import AddEventsRequest
        request = AddEventsRequest()
        event = request.events_data.events.add().task_lifecycle_event
        event.task_id = bytes.fromhex(task_id)
        event.state_transitions.add(state=99)
        request.SerializeToString().hex()
        """,
        task_id=task["task_id"],
    )
    RawRpc(cluster.agent().grpc_address, cluster.token)(ADD_EVENTS, bytes.fromhex(request))
    wait_for(lambda: cluster.api("tasks/summary")["lost"].get("unknown_task_states") == 1)
    for lost in (cluster.api("tasks")["lost"], recorded_losses(sandbox, "latest")):
        assert lost["oversized_task_events"] >= 1
        assert lost["unknown_task_states"] == 1


def test_a_restart_of_the_gcs_erases_no_loss_and_hides_none(sandbox):
    config = {"task_events_max_num_task_in_gcs": 100}
    cluster = Cluster(sandbox, dashboard=False, _system_config=config, **start_redis(sandbox))
    cluster.run(TASKS + "run(400); waiting = [work.options(num_gpus=1).remote() for _ in range(7)]")
    path = sandbox.path / "attached.rayscope"

    def all_has_reached_the_gcs(name):
        """Otherwise the server may see a task unfinished that the GCS then finishes and evicts."""
        cluster.run("last = work.options(name=name, num_gpus=1).remote()", name=name)
        wait_for(lambda: sandbox.rayscope_json("list", "tasks", "--direct", "-f", f"name={name}"))

    def workers_have_reported():
        """A report that came after the restart would make the new GCS count its task again."""
        tasks = sandbox.rayscope_json("list", "tasks", "--direct", "--detail", "--state=FINISHED")
        return all("task::work" in str(task["profiling_data"]) for task in tasks)

    @may_lag()
    def accounted_for(server, *totals):
        answer = server.get("/api/v1/tasks/summary")
        lost = answer["lost"]
        assert answer["matched"] + sum(lost.values()) - lost.get("gcs_restarts", 0) in totals, lost
        return lost

    all_has_reached_the_gcs("first")
    wait_for(workers_have_reported)
    with Server(cluster, "--history", path) as server:
        evicted = wait_for(lambda: accounted_for(server, 408))["tasks_evicted_by_gcs"]
        cluster.run("cluster.head_node.kill_gcs_server(); cluster.head_node.start_gcs_server()")
        expected = {
            "tasks_evicted_before_gcs_restart": evicted,
            "unfinished_tasks_forgotten": 8,
            "gcs_restarts": 1,
        }
        wait_for(lambda: accounted_for(server, 408) == expected)
    cluster.run("run(300)")
    all_has_reached_the_gcs("second")
    with Server(cluster, "--history", path) as server:
        # The new GCS may also evict its entry for the driver, which then passes for a task.
        lost = wait_for(lambda: accounted_for(server, 709, 710))
    assert lost["tasks_evicted_by_gcs"] >= 200
    assert recorded_losses(sandbox, path) == lost


def test_a_deleted_attempt_still_counts_as_retried(sandbox):
    sandbox.env["RAYSCOPE_HISTORY_MAX_AGE"] = "5s"
    cluster = NativeCluster(sandbox, dashboard=False)
    cluster.run(
        """
        @ray.remote(max_retries=1, retry_exceptions=True)
        def flaky(mark):
            if not os.path.exists(mark):
                open(mark, "w").close()
                raise ConnectionError("try again")

        ray.get(flaky.remote(mark))
        """,
        mark=str(sandbox.path / "tried"),
    )

    def summary():
        return cluster.api("tasks/summary", name="flaky")["summary"]

    wait_for(lambda: summary()["state_counts"] == {"FAILED": 1, "FINISHED": 1})
    wait_for(lambda: not cluster.api("tasks", name="flaky")["rows"], interval=1)
    assert summary()["superseded_counts"] == {"FAILED": 1}
    (job,) = cluster.api("doctor")["cluster"]["jobs"]
    assert (job["failed_tasks"], job["retried_tasks"]) == (0, 1)


def test_a_task_that_is_run_again_after_its_row_was_deleted_counts_once(sandbox):
    sandbox.env["RAYSCOPE_HISTORY_MAX_AGE"] = "5s"
    cluster = NativeCluster(sandbox, dashboard=False)
    doomed = cluster.add_node(resources={"maker": 1})
    cluster.run(
        """
        @ray.remote(resources={"maker": 1})
        def make():
            return bytes(1_000_000)

        made = [make.remote() for _ in range(3)]
        ray.wait(made, num_returns=3, fetch_local=False); None
        """
    )

    def summary(**filters):
        return cluster.api("tasks/summary", name="make", **filters)["summary"]

    wait_for(lambda: summary()["state_counts"] == {"FINISHED": 3})
    wait_for(lambda: not cluster.api("tasks", name="make")["rows"], interval=1)
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=True)", node_id=doomed)
    cluster.add_node(resources={"maker": 1})
    cluster.run("len(ray.get(made))")

    wait_for(lambda: summary()["state_counts"] == {"FINISHED": 6})
    assert summary()["superseded_counts"] == {"FINISHED": 3}
    assert summary(superseded="false")["state_counts"] == {"FINISHED": 3}
