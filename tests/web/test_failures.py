"""Failed tasks, dead nodes, and a GCS or a server that is frozen."""

import re

import pytest
from playwright.sync_api import expect

from harness import Sandbox, frozen, wait_for, wait_for_task_states
from harness.native import NativeCluster
from web.conftest import visit

WORKLOAD = """
import os

@ray.remote(max_retries=0)
def score(row):
    if row < 3:
        raise KeyError(row)
    raise ValueError(row)

@ray.remote(max_retries=2, retry_exceptions=True)
def flaky(folder):
    os.makedirs(folder, exist_ok=True)
    tries = len(os.listdir(folder))
    open(f"{folder}/{tries}", "w").close()
    if tries < 2:
        raise ConnectionError("try again")

@ray.remote(num_cpus=0)
class Shard:
    def __init__(self):
        raise OSError("no disk")

@ray.remote(num_cpus=0)
def prepare():
    pass

ray.wait([score.remote(row) for row in range(203)], num_returns=203)
ray.get(flaky.remote(folder))
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        started = NativeCluster(sandbox, dashboard=False)
        started.run(WORKLOAD, folder=str(sandbox.path / "tries"))
        wait_for_task_states(
            lambda: started.api("tasks/summary")["summary"]["state_counts"],
            {"FAILED": 205, "FINISHED": 1},
        )
        yield started


@pytest.fixture
def ui(cluster, browser):
    yield from visit(browser, cluster.sandbox, cluster.server_url, cluster.token)


def tally(ui):
    return ui.panel("Tasks").locator(".tally")


def test_failures_are_told_apart_by_their_exception(ui):
    ui.panel("Task progress").locator("tr", has_text="score").get_by_text("203 FAILED").click()
    expect(ui.page.get_by_role("columnheader", name="exception")).to_be_visible()
    raised = ui.page.get_by_role("navigation", name="Exceptions").locator(".badge")
    expect(raised).to_have_text(["200 ValueError", "3 KeyError"])
    raised.last.click()
    expect(ui.cells("Tasks", 4)).to_have_text(["KeyError"] * 3)
    assert [task["exception_type"] for task in ui.rows_of_command("Tasks")] == ["KeyError"] * 3


@pytest.mark.parametrize(
    ("exception", "count"),
    [("ValueError", "200 of 204 tasks"), ("KeyError", "3 of"), ("ConnectionError", "2 of")],
)
def test_a_finding_links_to_all_its_tasks(ui, exception, count):
    ui.panel("Findings").get_by_text("for information").click()
    finding = ui.panel("Findings").locator("article", has_text=exception)
    finding.get_by_role("link", name="List all such tasks").click()
    expect(tally(ui).get_by_role("status")).to_have_text(re.compile(f"^{count}"))
    expect(ui.cells("Tasks", 4).first).to_have_text(exception)


def test_a_task_that_was_retried_is_one_task(ui, cluster):
    row = ui.panel("Task progress").locator("tr", has_text="flaky")
    expect(row.get_by_role("link")).to_have_text(["1", "1 FINISHED", "2 earlier attempts"])
    expect(ui.panel("Task progress").get_by_role("link", name="204 tasks")).to_be_visible()
    row.get_by_role("link").first.click()
    expect(tally(ui).get_by_role("status")).to_have_text("1 of 204 tasks")
    expect(ui.cells("Tasks", 3)).to_have_text(["FINISHED"])
    assert len(ui.rows_of_command("Tasks")) == 1
    tally(ui).get_by_text("2 earlier attempts").click()
    expect(tally(ui).get_by_role("status")).to_have_text("2 of 206 attempts")
    expect(ui.cells("Tasks", 3)).to_have_text(["FAILED"] * 2)
    printed = cluster.sandbox.rayscope("summary", "tasks").stdout
    assert printed.endswith("Of these, earlier attempts: 2 FAILED\n")


@pytest.mark.parametrize(("process", "name"), [("gcs", "GCS"), ("server", "The server")])
def test_a_frozen_process_gives_one_notice_whose_age_advances(ui, cluster, process, name):
    header = ui.page.get_by_role("banner")
    notice = ui.page.get_by_role("alert")
    expect(ui.cells("Nodes", 1).first).to_be_visible()
    expect(header).to_contain_text("Live")
    with frozen(cluster.pid("gcs_server") if process == "gcs" else cluster.server.pid):
        expect(notice).to_contain_text(f"{name} has not answered")
        expect(header).not_to_contain_text("Live")
        # By then, every panel has asked again and had its own failure to report.
        expect(notice.locator("time")).to_have_text(re.compile(r"^(1[4-9]|[2-5]\d)s"))
        expect(notice).to_have_count(1)
        expect(ui.page.locator(".note.waiting")).to_have_count(0)
        expect(ui.cells("Nodes", 1).first).to_be_visible()
    expect(notice).to_have_count(0)
    expect(header).to_contain_text("Live")


def test_a_task_whose_result_was_made_again_is_one_task_and_the_dead_node_comes_first(ui, cluster):
    doomed = cluster.add_node(resources={"scratch": 1})
    cluster.run("""
        @ray.remote(resources={"scratch": 1})
        def large():
            return bytes(1_000_000)

        result = large.remote()
        ray.wait([result], fetch_local=False); None
    """)
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=False)", node_id=doomed)
    cluster.add_node(resources={"scratch": 1})
    assert cluster.run("len(ray.get(result))") == 1_000_000
    wait_for(lambda: cluster.api("tasks", name="large", state="FINISHED")["matched"] == 2)
    row = ui.panel("Task progress").locator("tr", has_text="large")
    expect(row.get_by_role("link")).to_have_text(["1", "1 FINISHED", "1 earlier attempt"])
    expect(ui.cells("Nodes", 3)).to_have_text(["DEAD", "ALIVE", "ALIVE"])
    expect(ui.panel("Nodes").locator(".counts")).to_have_text("2 ALIVE1 DEAD")


def test_a_restarted_actors_constructor_stays_listed(ui, cluster):
    cluster.run("""
        @ray.remote(num_cpus=0, max_restarts=1, max_task_retries=-1)
        class Cache:
            def pid(self):
                return os.getpid()

        cache = Cache.remote()
        first = ray.get(cache.pid.remote())
    """)
    wait_for(lambda: cluster.api("tasks", name="Cache.__init__", state="FINISHED")["matched"])
    cluster.run("ray.kill(cache, no_restart=False)")
    wait_for(lambda: cluster.run("ray.get(cache.pid.remote()) != first"))
    # The new worker reports its constructor before its calls.
    pid = cluster.run("ray.get(cache.pid.remote())")
    wait_for(lambda: cluster.api("tasks", name="Cache.pid", worker_pid=pid)["matched"])
    ui.open("tasks", filter="name=Cache.__init__")
    expect(ui.cells("Tasks", 3)).to_have_text(["FINISHED"])


def test_a_finding_links_to_all_its_actors_and_a_shared_name_gives_links(ui, cluster):
    cluster.run("""
        shards = [Shard.remote() for _ in range(2)]
        ray.wait([shard.__ray_ready__.remote() for shard in shards], num_returns=2)
        ray.get(prepare.options(name="Shard").remote())
    """)
    finding = ui.panel("Findings").get_by_role("article", name="actor-init-failed")
    finding.get_by_role("link", name="List all such actors").click()
    expect(ui.cells("Actors", 2)).to_have_text(["Shard"] * 2)

    wait_for(lambda: cluster.api("tasks", name="Shard")["matched"])
    ui.find("Shard")
    choices = ui.panel("Looking for Shard").get_by_role("link")
    expect(choices).to_have_text([re.compile("Task Shard"), "2 actors, by class"])
