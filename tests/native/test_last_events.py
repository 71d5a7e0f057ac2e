"""A driver that exits sends one last batch of task events, and Ray drops what does not fit."""

from harness import may_lag, wait_for, wait_for_count, wait_for_task_states
from harness.native import NativeCluster

BURST = """
counter = ray.remote(num_cpus=0)(type("Counter", (), {"add": lambda self: None})).remote()
add = counter.add.options(name=name)
ray.get([add.remote() for _ in range(count)])
None
"""
# Longer than the burst, so that all of its events are still to be sent when the driver exits.
RARELY = {"task_events_report_interval_ms": 5000}


def test_by_default_none_is_dropped(sandbox):
    cluster = NativeCluster(sandbox, dashboard=False, _system_config=RARELY)
    driver = cluster.connect_driver()
    # Long names make that one batch larger than the server takes at once.
    driver.run(BURST, name="x" * 4000, count=9000)
    driver.exit()

    def states():
        answer = cluster.api("tasks/summary", filter="type=ACTOR_TASK")
        assert answer["lost"] == {}
        return answer["summary"]["state_counts"]

    wait_for(
        lambda: states() and cluster.api("tasks", type="DRIVER_TASK", state="FINISHED")["rows"]
    )
    wait_for_task_states(states, {"FINISHED": 9000}, timeout=60)


def test_with_small_batches_the_workers_word_counts_and_the_loss_is_stated(sandbox):
    sandbox.env["RAY_task_events_send_batch_size"] = "100"
    cluster = NativeCluster(sandbox, dashboard=False)
    driver = cluster.connect_driver()
    driver.run("""
        workers_send_all = {"env_vars": {"RAY_task_events_send_batch_size": "100000"}}
        work = ray.remote(lambda: None).options(name="work", runtime_env=workers_send_all)
        ray.get([work.remote() for _ in range(3000)])
        None
    """)
    job_id = driver.run("ray.get_runtime_context().get_job_id()")
    # Ray stops the workers with the job, and their last second would be lost as well.
    heard_of = "SELECT count(*) AS n FROM task_rows WHERE length(spans) > 0 AND start_time_ms > 0"
    wait_for(lambda: sandbox.rayscope_json("sql", heard_of)[0]["n"] >= 3000)
    driver.exit()

    @may_lag()
    def settled(*mode):
        words = ["summary", "tasks", "-f", "name=work", *mode]
        warnings = sandbox.rayscope(*words).stderr
        states = sandbox.rayscope_json(*words)["state_counts"]
        assert states.keys() == {"FINISHED"}
        assert "may lack their last tasks" in warnings
        assert job_id in warnings
        return states["FINISHED"]

    assert wait_for(lambda: settled("--direct"), timeout=60) < 3000
    # Only a server hears of the tasks whose definitions the driver never sent.
    wait_for_count(settled, 3000, timeout=60)
    assert cluster.api("tasks")["lost"]["job_tails_missing"] == 1
    assert cluster.server_metric("rayscope_lost_total", kind="job_tails_missing") == 1
