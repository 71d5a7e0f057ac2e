"""Findings over time, a past moment, processes over time, stacks and flame graphs."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import Sandbox, wait_for
from harness.native import NativeCluster
from harness.server import Server
from harness.staging import PRELUDE
from web.api_schema import ApiSchema
from web.conftest import visit

NVML = Path(__file__).parents[1] / "metrics" / "stand_ins" / "nvml.c"
JOB = "01000000"
MISSING = "\N{EN DASH}"

WORKLOAD = """
on = lambda node: ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, False)
head = on(next(iter(nodes)))
cache = tempfile.NamedTemporaryFile()
fcntl.flock(cache, fcntl.LOCK_EX)

def all_reduce(port):
    socket.create_connection(("127.0.0.1", port)).recv(1)

def load_shard(path):
    fcntl.flock(open(path), fcntl.LOCK_EX)

def load_weights():
    time.sleep(1e5)

def encode():
    sum(range(300_000))

@actor(scheduling_strategy=head)
class Rank:
    def step(self, last, late, port, path):
        if last and late:
            load_shard(path)
        if last:
            all_reduce(port)

@actor(scheduling_strategy=head)
class Loader:
    def __init__(self):
        load_weights()

@actor(scheduling_strategy=head, max_restarts=1, num_gpus=1)
class Model:
    def grow(self):
        self.kept = b"x" * 400_000_000
        return os.getpid()

@actor(scheduling_strategy=head)
def crunch():
    while True:
        encode()
        time.sleep(0.02)

ranks = [*start(Rank, 2), start(Rank, name="late")]
for last in (False, False, True):
    steps = [one.step.remote(last, one is ranks[2], port, cache.name) for one in ranks]
    last or ray.get(steps)
model = start(Model, name="model")
held += [Loader.options(name="loader").remote(), crunch.remote()]
ray.get(model.grow.remote())
"""


class Trouble(NativeCluster):
    """A hang, a constructor that never returns, a restart on a GPU, and a node that has died."""

    def __init__(self, sandbox):
        gpu_users = sandbox.path / "gpu_users"
        gpu_users.touch()
        sandbox.run("cc", "-shared", "-fPIC", NVML, "-o", sandbox.path / "libnvidia-ml.so.1")
        sandbox.env.update(STAND_IN_PIDS=str(gpu_users), LD_LIBRARY_PATH=str(sandbox.path))
        super().__init__(sandbox, num_gpus=1)
        self.head, self.lost = self.node_ids[0], self.add_node()
        self.run(PRELUDE)
        self.first_pid = self.run(WORKLOAD)
        gpu_users.write_text(str(self.first_pid))

        def sampled(path, key, **params):
            return wait_for(lambda: key(self.api(path, **params)), interval=1)

        def has_grown(answer):
            return [p for p in answer["points"] if p["memory"] > 400e6 and p["gpu_memory"]]

        self.grown_ms = sampled("process_samples", has_grown, actor="model")[-1]["time_ms"]
        sampled("samples", lambda a: any(p["memory_used"] for p in a["nodes"]), node=self.lost)
        self.run("ray.kill(model, no_restart=False)")
        self.run("cluster.remove_node(nodes[node], allow_graceful=False)", node=self.lost)
        sampled("nodes", lambda answer: answer["rows"], state="DEAD")
        sampled("process_samples", self._has_second_life, actor="model")
        hangs = sampled("findings", lambda a: a["rows"], code="peers-waiting", detail=True)
        self.hang = hangs[0]

    @staticmethod
    def _has_second_life(answer):
        return answer["restarts_ms"] and answer["points"][-1]["time_ms"] > answer["restarts_ms"][0]

    def row(self, resource, **filters):
        return self.api(resource, detail=True, **filters)["rows"][0]


@pytest.fixture(scope="module")
def trouble():
    with Sandbox() as sandbox:
        yield Trouble(sandbox)


@pytest.fixture(scope="module")
def recording(trouble):
    path = trouble.sandbox.path / "trouble.rayscope"
    trouble.sandbox.rayscope("history", "export", "latest", path)
    with Server.of_recording(trouble.sandbox, path) as server:
        yield server


@pytest.fixture
def live(trouble, browser):
    yield from visit(browser, trouble.sandbox, trouble.dashboard, trouble.token)


@pytest.fixture
def recorded(trouble, recording, browser):
    yield from visit(browser, trouble.sandbox, recording.url)


@pytest.fixture(params=["live", "recorded"])
def either(request):
    return request.getfixturevalue(request.param)


def chart(panel, title):
    return panel.get_by_role("figure", name=title, exact=True)


def button(tab, name):
    return tab.page.get_by_role("button", name=name, exact=True)


def test_a_click_on_the_strip_shows_the_cluster_and_the_evidence_then(either, trouble):
    strip = chart(either.panel("Over time"), "Findings over time")
    strip.get_by_role("link", name="peers-waiting").click()
    expect(either.page).to_have_url(re.compile(r"#/moment\?at=\d+"))
    at = int(re.search(r"at=(\d+)", either.page.url)[1])
    assert at >= trouble.hang["start_time_ms"]
    finding = either.panel("Findings then").get_by_role("article", name="peers-waiting")
    expect(finding).to_contain_text("load_shard (<workload>:")
    assert "peers-waiting" in either.run_command("Findings then")
    expect(either.panel("Tasks").get_by_role("row", name="Rank.step 3 0")).to_be_visible()
    expect(either.panel("Jobs and actors").get_by_role("row", name="Rank 3")).to_be_visible()
    expect(either.panel("Busiest processes")).to_contain_text("crunch")
    assert json.loads(either.run_command("Tasks"))["at_ms"] == at


def test_a_moment_shows_what_was_and_not_what_is(either, trouble):
    either.open("moment", at=trouble.grown_ms, sort="memory")
    expect(either.cells("Nodes", 3)).to_have_text(["ALIVE", "ALIVE"])
    largest = either.panel("Busiest processes").locator("tbody tr").first
    expect(largest).to_contain_text(re.compile(rf"{trouble.first_pid}Model.*900.0 MiB"))

    either.open("moment", at=trouble.row("nodes", state="DEAD")["end_time_ms"])
    expect(either.cells("Nodes", 3)).to_have_text(["DEAD", "ALIVE"])
    expect(either.cells("Nodes", 4).first).to_have_text(MISSING)

    either.open("moment", at=trouble.hang["start_time_ms"] - 1)
    expect(either.panel("Findings then").locator(".finding").first).to_be_visible()
    expect(either.panel("Findings then")).not_to_contain_text("Rank actors wait")

    either.open("moment", at="2001-01-01")
    expect(either.page.get_by_role("alert").last).to_contain_text("and not at 2001-01-01")


def test_a_task_counts_as_waiting_and_then_running_and_then_not_at_all(trouble):
    task = trouble.row("tasks", name="Model.grow")

    def counts(at):
        tasks = trouble.api("moment", at=at)["tasks"]
        return [(one["waiting"], one["running"]) for one in tasks if one["name"] == "Model.grow"]

    assert counts(task["creation_time_ms"] - 1) == counts(task["end_time_ms"]) == []
    assert counts(task["end_time_ms"] - 1) == [(0, 1)]
    first = trouble.row("tasks", name="crunch")
    tasks = trouble.api("moment", at=first["creation_time_ms"])["tasks"]
    assert {"name": "crunch", "running": 0, "waiting": 1, "longest": None} in tasks


def test_a_findings_page_has_its_evidence_and_leads_to_its_moment(either, trouble):
    either.open(f"findings/{trouble.hang['finding_id']}")
    expect(either.panel("Evidence")).to_contain_text("load_shard (<workload>:")
    either.panel("Evidence").locator("a[href*=moment]").first.click()
    expect(either.panel("Findings then")).to_contain_text("Rank actors wait")


def test_an_actors_charts_span_its_restart(either, trouble):
    either.open("actors/model")
    panel = either.panel("Use over time")
    expect(panel).to_contain_text("break at 1 restart")
    expect(panel.locator("canvas")).to_have_count(4)
    expect(chart(panel, "Memory")).to_contain_text(re.compile(r"used [12]?\d?\d\.\d MiB"))
    points = json.loads(either.run_command("Use over time"))["points"]
    assert max(point["memory"] for point in points) > 400e6
    assert max(point["gpu_memory"] or 0 for point in points) == 900 << 20


def test_a_period_from_the_address_gets_a_tab_of_its_own(live):
    live.open("actors/model", last="15m")
    tabs = live.panel("Use over time").get_by_role("navigation", name="Period")
    expect(tabs.locator("[aria-current=true]")).to_have_text("15m")
    tabs.get_by_role("link", name="6h").click()
    expect(tabs.get_by_role("link")).to_have_text(["5m", "1h", "6h", "all"])
    assert "last=6h" in live.command("Use over time")


def test_what_has_ended_has_no_present_reading(either, trouble):
    process = trouble.row("processes", pid=trouble.first_pid)
    for page, title in [
        (f"nodes/{trouble.lost}", "Over time"),
        (f"workers/{process['worker_id']}", "Use over time"),
        (f"processes/{process['process_id']}", "Use over time"),
    ]:
        either.open(page)
        expect(either.page.locator(".detail-heading")).to_contain_text(page.split("/")[1])
        panel = either.panel(title)
        expect(chart(panel, "CPU")).to_contain_text(f"busy {MISSING}")
        expect(chart(panel, "Memory")).to_contain_text(f"used {MISSING}")
        expect(chart(panel, "Memory")).not_to_contain_text("No samples")
    either.open(f"nodes/{trouble.head}")
    expect(chart(either.panel("Over time"), "CPU")).to_contain_text(re.compile(r"busy \d+%"))


def test_a_node_has_its_gpus_and_its_processes_sorted_in_the_address(recorded, trouble):
    recorded.open(f"nodes/{trouble.head}")
    # The whole card is 40% busy, and the MIG instances do not say.
    expect(chart(recorded.panel("Over time"), "GPU")).to_contain_text("busy 40%")
    expect(chart(recorded.panel("Over time"), "GPU memory")).to_contain_text("total 97.7 GiB")
    recorded.panel("Processes").get_by_role("button", name="PID").click()
    expect(recorded.page).to_have_url(re.compile("sort=-pid"))
    recorded.page.reload()
    pids = [row["pid"] for row in trouble.api("processes", node_id=trouble.head)["rows"]]
    listed = [row["pid"] for row in recorded.rows_of_command("Processes")]
    assert listed == sorted(listed, reverse=True)
    assert trouble.first_pid in set(pids) - set(listed), "only live ones are listed"
    expect(recorded.cells("Processes", 2)).to_have_text([str(pid) for pid in listed[:15]])


def test_the_table_of_all_processes_sorts_by_a_figure(recorded):
    recorded.open("processes")
    recorded.panel("Processes").get_by_role("button", name="memory").click()
    expect(recorded.page).to_have_url(re.compile("sort=-memory"))
    rows = recorded.rows_of_command("Processes")
    assert rows[0]["memory"] == max(row["memory"] or 0 for row in rows)
    expect(recorded.panel("Processes").locator("tbody tr").first).to_contain_text(
        str(rows[0]["pid"])
    )


def test_a_jobs_stacks_put_the_odd_one_out_first(either):
    either.open(f"jobs/{JOB}")
    panel = either.panel("Stacks")
    expect(panel).to_contain_text("finding")
    if button(either, "See what it runs now").is_visible():
        button(either, "See what it runs now").click()
    else:
        expect(either.panel("Flame graph")).to_contain_text("a recording keeps none")
    groups = panel.locator(".stack-group")
    expect(groups.first).to_contain_text(re.compile("1 in load_shard.*apart: 1 of 3 Rank"))
    expect(groups.nth(1)).to_contain_text("2 in all_reduce")
    assert "2 Rank in all_reduce" in either.run_command("Stacks")
    groups.first.get_by_role("link", name="late").click()
    expect(either.page.get_by_role("heading", level=1)).to_have_text("late")


def test_a_recording_says_which_stacks_it_lacks(recorded, trouble):
    daemon = trouble.row("processes", name="log_monitor", node_id=trouble.head)
    recorded.open(f"processes/{daemon['process_id']}")
    expect(recorded.panel("Stack")).to_contain_text("The last check took none here.")
    expect(recorded.panel("Flame graph")).to_have_count(0)


def test_a_flame_graph_is_taken_by_a_click_and_zooms_and_searches(live):
    asked = []
    live.page.on("request", lambda request: asked.append(request.url))
    live.open(f"jobs/{JOB}", profile="2s", idle="true")
    panel = live.panel("Flame graph")
    button(live, "Take a profile").click()
    graph = chart(panel, "Flame graph")
    graph.get_by_role("button", name="Rank", exact=True).click()
    expect(live.page).to_have_url(re.compile("zoom=Rank"))
    expect(graph.get_by_role("button", name="Loader", exact=True)).to_have_count(0)
    panel.get_by_label("Find a function").fill("LOAD_shard")
    live.page.keyboard.press("Enter")
    expect(panel.get_by_role("status")).to_contain_text(re.compile(r"Matches have \d"))
    expect(graph.locator(".found")).to_have_text(re.compile("^load_shard"))

    # A refresh of the page's other answers, and then a load of the page, take no second profile.
    with live.page.expect_response(re.compile("/jobs/-")):
        pass
    live.page.reload()
    with live.page.expect_response(re.compile("/jobs/-")):
        expect(button(live, "Take a profile")).to_be_enabled()
    assert len([url for url in asked if re.search("/(flame_graph|stacks)", url)]) == 1
    button(live, "Take a profile").click()
    expect(graph.locator(".found")).to_have_text(re.compile("^load_shard"))
    expect(graph.get_by_role("button", name="Loader", exact=True)).to_have_count(0)
    panel.get_by_role("link", name="Show all").click()
    expect(graph.get_by_role("button", name="Loader", exact=True)).to_be_visible()


def test_an_empty_profile_names_no_flag(live):
    live.open("actors/late", profile="2s")
    button(live, "Take a profile").click()
    expect(live.panel("Flame graph").locator(".answer")).to_contain_text("No Python code ran")
    expect(live.panel("Flame graph").locator(".answer")).not_to_contain_text("--")


def test_whatever_has_a_live_process_has_a_stack(live, trouble):
    loader = trouble.row("actors", name="loader")
    assert loader["state"] == "PENDING_CREATION"
    constructor = trouble.row("tasks", actor_id=loader["actor_id"])
    process = trouble.row("processes", worker_id=loader["worker_id"])
    for page in (
        f"actors/{loader['actor_id']}",
        f"tasks/{constructor['task_id']}",
        f"workers/{process['worker_id']}",
        f"processes/{process['process_id']}",
    ):
        live.open(page)
        expect(live.page.locator(".detail-heading")).to_contain_text(page.split("/")[1])
        button(live, "See what it runs now").click()
        expect(live.panel("Stack")).to_contain_text("load_weights (")
        assert "load_weights (" in live.run_command("Stack")
        expect(button(live, "Take a profile")).to_be_visible()


def test_the_answers_match_their_schemas(trouble, recording):
    schema = ApiSchema(recording.get("/api/v1/openapi.json"))
    for route, query in [
        ("moment", {"at": trouble.grown_ms}),
        ("process_samples", {"actor": "model"}),
        ("stacks", {"job": JOB}),
    ]:
        schema.check(route, recording.get(f"/api/v1/{route}", **query))
    for route, query, said in [
        ("moment", {"at": "soon"}, "is not a time"),
        ("moment", {"at": "1s ago", "sort": "1; --"}, "not a figure to sort by"),
        ("process_samples", {"actor": "model", "node": trouble.head}, "give one of"),
        ("flame_graph", {"job": JOB}, "a recording has no processes"),
    ]:
        assert said in recording.fetch(f"/api/v1/{route}", query).json()["error"]["message"]
