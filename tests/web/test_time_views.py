"""A job's report, two runs side by side, and the timeline with its critical path."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from harness import Sandbox, wait_for
from harness.browser import PHONE
from harness.native import NativeCluster
from harness.server import Server
from web.api_schema import ApiSchema
from web.conftest import visit

# A filter has to quote this name.
AGGREGATE = 'aggregate, "by key"'
# A report counts these together, as it does an operator's tasks and the calls on its pool of actors.
LOAD_AGAIN = ["load,again", "MapWorker(load,again).submit"]

ETL = """
import time

@ray.remote
def load():
    time.sleep(0.2)

@ray.remote
def aggregate(seconds):
    time.sleep(seconds)

@ray.remote(retry_exceptions=True)
def write(mark):
    from pathlib import Path
    if not Path(mark).exists():
        Path(mark).touch()
        time.sleep(1)
        raise OSError("try again")

ray.get([load.options(name=each).remote() for each in ["load", "load", *again]])
ray.get([aggregate.options(name=name).remote(each) for each in [0.1] * 7 + [longest]])
ray.get(write.remote(mark))
ray.get_runtime_context().get_job_id()
"""

TROUBLE = """
import os, time

@ray.remote(num_cpus=0)
class Fragile:
    def tick(self):
        pass

    def crash(self):
        os._exit(1)

    def hang(self):
        time.sleep(3600)

@ray.remote(num_gpus=1)
def render():
    pass

steady, fragile = Fragile.remote(), Fragile.remote()
ray.get([steady.tick.remote() for _ in range(3100)])
# Its worker may report the start before it dies, so this cancelled task has none for certain.
ray.cancel(cancelled := render.options(name="cancelled").remote())
ray.wait([cancelled, fragile.crash.remote()], num_returns=2)
held = [steady.hang.remote(), render.remote()]
ray.get_runtime_context().get_job_id()
"""


class Runs(NativeCluster):
    """Two runs of one program, of which the second has a skewed key, and a job that goes on."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.usual, self.skewed = self._run_etl(0.1), self._run_etl(8)
        self.troubled = self.run(TROUBLE)
        states = {"FINISHED": 3102, "FAILED": 2, "RUNNING": 1, "PENDING_NODE_ASSIGNMENT": 1}
        wait_for(lambda: self.summary(self.troubled)["state_counts"] == states)

    def summary(self, job_id):
        return self.api("tasks/summary", job_id=job_id)["summary"]

    def _run_etl(self, longest):
        driver = self.connect_driver()
        mark = str(self.sandbox.path / f"written-{longest}")
        job_id = driver.run(ETL, name=AGGREGATE, again=LOAD_AGAIN, longest=longest, mark=mark)
        wait_for(lambda: self.summary(job_id)["state_counts"] == {"FINISHED": 13, "FAILED": 1})
        wait_for(lambda: self.api("tasks", job_id=job_id, filter="start_time>0")["matched"] == 14)
        driver.run("ray.shutdown()")
        wait_for(lambda: not self.api(f"jobs/{job_id}")["rows"][0]["live"])
        return job_id

    def task(self, name, job_id):
        """The longest attempt of this name."""
        quoted = name.replace('"', '""')
        query = {"filter": f'name="{quoted}"', "sort": "-duration_ms", "detail": "true"}
        return self.api("tasks", job_id=job_id, **query)["rows"][0]


@pytest.fixture(scope="module")
def runs():
    with Sandbox() as sandbox:
        yield Runs(sandbox)


@pytest.fixture(scope="module")
def recording(runs):
    path = runs.sandbox.path / "runs.rayscope"
    runs.sandbox.rayscope("history", "export", "latest", path)
    with Server.of_recording(runs.sandbox, path) as server:
        yield server


@pytest.fixture
def live(browser, runs):
    yield from visit(browser, runs.sandbox, runs.dashboard, runs.token)


@pytest.fixture
def recorded(browser, runs, recording):
    yield from visit(browser, runs.sandbox, recording.url)


@pytest.fixture(params=["live", "recorded"])
def either(request):
    return request.getfixturevalue(request.param)


def link(place, name):
    return place.get_by_role("link", name=name, exact=True)


def address(ui):
    return {name: values[0] for name, values in parse_qs(ui.page.url.partition("?")[2]).items()}


def canvas_of(ui):
    return ui.page.get_by_role("img", name="Tasks by worker")


def point_at(ui, time_ms, y):
    """A position on the canvas, whose period must be in the address."""
    start, end = int(address(ui)["from"]), int(address(ui)["to"])
    return {"x": (time_ms - start) / (end - start) * canvas_of(ui).bounding_box()["width"], "y": y}


def downloaded_spans(ui):
    with ui.page.expect_download() as download:
        ui.page.get_by_role("button", name="for Perfetto").click()
    return [e for e in json.loads(Path(download.value.path()).read_text()) if e["ph"] == "X"]


def test_a_report_names_the_loss_and_leads_to_the_tasks_behind_its_figures(either, runs):
    ui = either
    ui.open("report")
    expect(link(ui.panel("Report"), runs.skewed)).to_be_visible()
    ui.page.get_by_label("Job", exact=True).select_option(runs.usual)
    expect(link(ui.panel("Report"), runs.usual)).to_be_visible()
    assert address(ui) == {"job": runs.usual}

    skew = ui.panel("Losses").get_by_role("article", name="skew")
    ui.open("report", job=runs.skewed, all="losses")
    expect(skew).to_contain_text(f"1 of the 8 tasks of {AGGREGATE} ran on")
    expect(ui.panel("Losses").get_by_role("article", name="retries")).to_be_visible()
    assert not re.search("rayscope|--", ui.panel("Losses").text_content())

    report = ui.rows_of_command("Report")
    bar = ui.page.get_by_role("group", name=f"Wall time of job {runs.skewed}")
    drawn = bar.get_by_role("link", name=re.compile("^aggregate")).bounding_box()["width"]
    (ms,) = [part["ms"] for part in report["wall_time"] if part["name"] == AGGREGATE]
    assert drawn / bar.bounding_box()["width"] == pytest.approx(ms / report["job"]["wall_ms"], 0.02)

    link(skew, "Its longest task").click()
    expect(ui.page.get_by_text(runs.task(AGGREGATE, runs.skewed)["task_id"]).first).to_be_visible()
    for panel, name, rows in [
        ("Functions", AGGREGATE, 8),
        ("Functions", "write", 2),
        ("Where the wall time went", "Failed attempts of write", 1),
    ]:
        ui.page.go_back()
        link(ui.panel(panel), name).click()
        expect(ui.cells("Tasks", 1)).to_have_count(rows)


def test_a_link_selects_several_names_that_have_commas(live, runs):
    live.open("report", job=runs.skewed)
    link(live.panel("Functions"), LOAD_AGAIN[0]).click()
    expect(live.cells("Tasks", 1)).to_have_count(2)
    for name in LOAD_AGAIN:
        expect(live.panel("Tasks").get_by_role("cell", name=name, exact=True)).to_be_visible()
    assert {task["name"] for task in live.rows_of_command("Tasks")} == set(LOAD_AGAIN)


def test_a_long_list_opens_and_closes_in_the_address(recorded, runs):
    losses = recorded.panel("Losses")

    def with_more_losses(route):
        answer = route.fetch().json()
        route.fulfill(json={**answer, "losses": answer["losses"][:1] * 7})

    recorded.page.route(re.compile("api/v1/report"), with_more_losses)
    recorded.open("report", job=runs.skewed)
    link(losses, "Show all 7").click()
    expect(losses.get_by_role("article")).to_have_count(7)
    assert address(recorded)["all"] == "losses"
    link(losses, "Show the first 3").click()
    expect(losses.get_by_role("article")).to_have_count(3)
    recorded.page.unroute_all(behavior="ignoreErrors")


def test_a_jobs_page_leads_to_the_comparison_with_the_run_before(either, runs):
    ui = either
    ui.open(f"jobs/{runs.skewed}")
    brief = ui.panel("Where the time went")
    expect(brief.get_by_role("article")).to_have_count(1)
    link(brief, "Compare with another run").click()
    expect(ui.panel("Two runs")).to_contain_text(re.compile("B is .* than A|no real difference"))
    assert address(ui) == {"a": runs.usual, "b": runs.skewed}
    assert ui.rows_of_command("Two runs")["b"]["job_id"] == runs.skewed
    change = ui.page.get_by_role("table", name="Changes").get_by_role("row", name=AGGREGATE)
    expect(change).to_contain_text(re.compile(r"\+\d.*longest"))

    ui.page.get_by_role("button", name="Swap").click()
    expect(change).to_contain_text(re.compile(r"\u2212\d"))
    change.get_by_role("link").first.click()
    expect(ui.cells("Tasks", 1)).to_have_count(8)
    assert runs.skewed in ui.page.url


def test_a_large_jobs_report_is_made_only_on_request(live, runs):
    def as_if_large(route):
        answer = route.fetch().json()
        if "work" in answer:
            answer["work"][0]["tasks"] = 1_000_000
        else:
            answer["summary"]["count"] = 1_000_000
        route.fulfill(json=answer)

    asked = []
    live.page.route(re.compile(r"api/v1/(report|tasks/summary)"), as_if_large)
    live.page.on("request", lambda request: asked.append(request.url.split("v1/")[-1]))

    def reports_after_two_refreshes():
        for _ in range(2):
            with live.page.expect_response(re.compile("tasks/summary")):
                pass
        return sum(path.startswith("report") for path in asked)

    live.open(f"jobs/{runs.troubled}")
    brief = live.panel("Where the time went")
    expect(brief).to_contain_text("1,000,000 tasks")
    assert reports_after_two_refreshes() == 0
    brief.get_by_role("button", name="Show it").click()
    expect(brief).to_contain_text("As of")
    assert reports_after_two_refreshes() == 1
    with live.page.expect_response(re.compile("api/v1/report")):
        brief.get_by_role("button", name="Refresh").click()
    live.page.unroute_all(behavior="ignoreErrors")


def test_the_critical_path_is_on_the_timeline(either, runs):
    ui = either
    answer = runs.api("report", job=runs.skewed, path_tasks="true")
    ApiSchema(runs.api("openapi.json")).check("report", answer)
    longest = runs.task(AGGREGATE, runs.skewed)
    ui.open("report", job=runs.skewed)
    link(ui.panel("Critical path"), "On the timeline").click()
    expect(ui.page.get_by_role("group", name="Key")).to_contain_text("on the critical path")
    in_the_paths_lane = point_at(ui, longest["end_time_ms"] - 4000, y=40)
    canvas_of(ui).hover(position=in_the_paths_lane)
    expect(ui.page.get_by_role("tooltip")).to_contain_text(re.compile("aggregate.*\nwaited .* ran"))
    canvas_of(ui).click(position=in_the_paths_lane)
    expect(ui.page).to_have_url(re.compile(f"tasks/{longest['task_id']}"))


def test_each_matching_task_is_drawn_or_counted(live, runs):
    timeline, job = live.panel("Timeline"), f"job_id={runs.troubled}"
    live.open("timeline", filter=[job, "state=FAILED"])
    expect(timeline.get_by_role("status")).to_contain_text("2 attempts on")
    expect(timeline).to_contain_text(re.compile("Only the end is marked for [12] task"))
    names = {span["name"] for span in downloaded_spans(live) if span["args"]["state"] == "FAILED"}
    assert names >= {"Fragile.crash", "cancelled"}

    crash = runs.task("Fragile.crash", runs.troubled)
    around = {"from": int(crash["end_time_ms"]) - 500, "to": int(crash["end_time_ms"]) + 500}
    live.open("timeline", filter="name=Fragile.crash", **around)
    expect(timeline.get_by_role("status")).to_contain_text("1 attempt on")
    canvas_of(live).click(position=point_at(live, crash["end_time_ms"], y=40))
    expect(live.page).to_have_url(re.compile(f"tasks/{crash['task_id']}"))

    live.open("timeline", filter=job)
    expect(timeline).to_contain_text("until single tasks show")
    expect(timeline.get_by_role("status")).to_contain_text("3,105 attempts on")
    expect(timeline).to_contain_text("Not drawn: 1 task with no start")
    lanes = runs.api("timeline/lanes", filter=job)["lanes"]
    assert sum(sum(lane["failed"]) for lane in lanes) == 2
    link(timeline, "Table").click()
    expect(live.panel("Tasks")).to_contain_text("3,106")
    live.page.go_back()
    spans = downloaded_spans(live)
    driver = "f" * 40 + runs.troubled
    assert len({span["args"]["task_id"] for span in spans} - {driver}) == 3106


def test_the_download_has_the_tasks_of_the_period_in_view(live, runs):
    longest = runs.task(AGGREGATE, runs.skewed)
    inside = {"from": int(longest["end_time_ms"]) - 200, "to": int(longest["end_time_ms"]) - 100}
    live.open("timeline", **inside)
    expect(live.panel("Timeline").get_by_role("status")).to_have_text("1 attempt on 1 worker")
    assert {span["args"]["task_id"] for span in downloaded_spans(live)} == {longest["task_id"]}


def test_an_interrupted_task_has_a_key(recorded):
    key = recorded.page.get_by_role("group", name="Key")
    recorded.open("timeline", filter="name=Fragile.hang")
    expect(key.locator(".key.quiet")).to_have_text("interrupted")
    recorded.open("timeline", filter="name=load")
    expect(key).not_to_contain_text("interrupted")


def test_on_a_phone_nothing_overflows_and_fingers_work_the_timeline(recorded, runs):
    ui, page = recorded, recorded.page
    page.set_viewport_size(PHONE)
    for view, params, last in [
        ("report", {"job": runs.skewed}, ui.panel("Functions")),
        ("diff", {"a": runs.usual, "b": runs.skewed}, ui.panel("Functions")),
        ("timeline", {"path": runs.skewed}, page.get_by_text("on the critical path")),
    ]:
        ui.open(view, **params)
        expect(last).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    longest = runs.task(AGGREGATE, runs.skewed)
    end = int(longest["end_time_ms"])
    ui.open("timeline", filter=f"task_id={longest['task_id']}", to=end, **{"from": end - 4000})
    expect(ui.panel("Timeline").get_by_role("status")).to_have_text("1 attempt on 1 worker")
    box = canvas_of(ui).bounding_box()
    assert box["width"] > PHONE["width"] * 2 / 3
    screen = page.context.new_cdp_session(page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    expect(page.get_by_text("Pinch to zoom")).to_be_visible()

    def touch(*moments):
        """Each moment has a share of the canvas's width for each finger."""
        before = page.url
        for index, shares in enumerate([*moments, []]):
            kind = "touchEnd" if not shares else "touchMove" if index else "touchStart"
            points = [
                {"id": finger, "x": box["x"] + share * box["width"], "y": box["y"] + 40}
                for finger, share in enumerate(shares)
            ]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(page).not_to_have_url(before)

    def shows(start, stop):
        query = parse_qs(page.evaluate("location.hash").partition("?")[2])
        period = [int(query[name][0]) - end for name in ("from", "to")]
        return period == pytest.approx([start, stop], abs=50)

    touch([0.375, 0.625], [0.25, 0.75])
    wait_for(lambda: shows(-3000, -1000))
    touch([0.25], [0.5], [0.75])
    wait_for(lambda: shows(-4000, -2000))
    touch([0.5])
    expect(page).to_have_url(re.compile(f"tasks/{longest['task_id']}"))
