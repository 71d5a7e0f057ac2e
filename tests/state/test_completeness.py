"""More tasks than Ray's server would look at, and more than the GCS keeps."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, Sandbox, Server, may_lag, wait_for, wait_for_task_states

TASKS = """
@ray.remote(num_cpus=0.5)
def good():
    pass

@ray.remote(num_cpus=0.5)
def bad():
    raise ValueError

def run(function, count):
    for done in range(0, count, 1000):
        refs = [function.remote() for _ in range(min(1000, count - done))]
        ray.wait(refs, num_returns=len(refs))
"""


@pytest.fixture(scope="module")
def busy():
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox, dashboard=False, num_cpus=1)
        cluster.run(TASKS + "run(bad, 30); run(good, 12_000)")
        wait_for_task_states(
            lambda: sandbox.rayscope_json("summary", "tasks")["state_counts"],
            {"FAILED": 30, "FINISHED": 12_000},
            interval=0.5,
        )
        with Server(cluster) as cluster.server:
            yield cluster


@pytest.mark.parametrize("mode", [[], ["--direct"]])
def test_the_first_30_are_found_behind_12000(busy, mode):
    summary = busy.sandbox.rayscope_json("summary", "tasks", *mode)["summary"]
    assert (summary["bad"]["state_counts"], summary["good"]["state_counts"]) == (
        {"FAILED": 30},
        {"FINISHED": 12_000},
    )
    assert (
        len(busy.sandbox.rayscope_json("list", "tasks", "-f", "func_or_class_name=bad", *mode))
        == 30
    )
    everything = busy.sandbox.rayscope_json("list", "tasks", "--all", *mode)
    assert len({task["task_id"] for task in everything}) == len(everything) == 12_030


def test_the_sdk_lists_every_row_unless_it_says_otherwise(busy):
    code = """
        import warnings
        from rayscope import state

        with warnings.catch_warnings(record=True) as warned:
            counts = [len(state.list_tasks()), len(state.list_tasks(limit=10_001))]
        [counts, [str(warning.message).partition(".")[0] for warning in warned]]
    """
    assert busy.run(code) == [[12_030, 10_001], ["Only 10,001 of 12,030 tasks are given"]]


@pytest.mark.parametrize("format", ["table", "json", "yaml", "csv", "jsonl"])
def test_every_format_says_that_a_list_is_cut(busy, format):
    done = busy.sandbox.rayscope("list", "tasks", "--format", format)
    assert "showing 100 of 12,030 tasks" in done.stderr


def test_rays_sdk_gets_complete_answers_and_does_not_raise(busy):
    code = 'from ray.util import state; len(state.list_tasks(address=url, filters=[("func_or_class_name", "=", "bad")]))'
    assert busy.run(code, url=busy.server.url) == 30


def test_many_clients_do_not_multiply_reads_of_the_gcs(busy):
    before = busy.server.metric("rayscope_gcs_task_reads_total")
    with ThreadPoolExecutor(50) as pool:
        replies = list(
            pool.map(lambda n: busy.server.fetch("/api/v1/tasks", {"limit": n}), range(50))
        )
    assert {reply.status for reply in replies} == {200}
    assert busy.server.metric("rayscope_gcs_task_reads_total") - before < 10


def test_a_get_does_not_wait_for_the_next_refresh(busy):
    task_id = busy.run("ref = good.options(name='late').remote(); ref.task_id().hex()")
    wait_for(lambda: busy.sandbox.rayscope("get", "task", task_id, "--direct"))
    assert busy.server.get(f"/api/v1/tasks/{task_id}")["rows"][0]["name"] == "late"


@pytest.mark.parametrize("sort", ["", "state,-duration"])
def test_paging_neither_skips_nor_repeats_while_the_cluster_changes(busy, sort):
    def ids(rows):
        return [row["task_id"] for row in rows]

    before = ids(busy.sandbox.rayscope_json("list", "tasks", "--all"))
    page = busy.server.get("/api/v1/tasks", limit=3000, sort=sort, columns="id")
    seen = ids(page["rows"])
    while page["next_cursor"]:
        newest = busy.run("run(good, 5); good.remote().task_id().hex()")
        wait_for(lambda newest=newest: busy.server.get(f"/api/v1/tasks/{newest}"))
        page = busy.server.get("/api/v1/tasks", cursor=page["next_cursor"])
        seen += ids(page["rows"])
    assert len(seen) == len(set(seen))
    assert set(before) <= set(seen)


def test_what_the_gcs_evicted_is_counted_and_stated(sandbox):
    cluster = Cluster(
        sandbox, dashboard=False, _system_config={"task_events_max_num_task_in_gcs": 200}
    )
    cluster.run(TASKS + "run(good, 1000)")

    def accounted_for():
        with Server(cluster) as server:
            answer = server.get("/api/v1/tasks/summary")
            lost = answer["lost"].get("tasks_evicted_by_gcs", 0)
            assert answer["matched"] + lost <= 1000
            with may_lag():
                assert answer["matched"] + lost == 1000
            assert lost == server.metric('rayscope_lost_total{kind="tasks_evicted_by_gcs"}') >= 800
            v0 = server.get("/api/v0/tasks")["data"]["result"]
            assert "evicted" in v0["warnings"][0]
            assert (v0["total"], v0["partial_failure_warning"]) == (v0["num_after_truncation"], "")
        return True

    wait_for(accounted_for, timeout=30)
    assert "evicted" in sandbox.rayscope("summary", "tasks").stderr
