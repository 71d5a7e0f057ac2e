"""The web UI in Chromium, over a live server with 1M simulated tasks and Ray's libraries at work."""

import os
import statistics
from urllib.parse import quote

from bench.history import JOB, fill
from bench.report import Figure
from harness import Sandbox, wait_for
from harness.browser import LAPTOP, chromium, give_token
from harness.libraries import library_stage
from harness.native import NativeCluster

TASKS = int(os.environ.get("BENCH_TASKS", 1_000_000))
RUNS = 5

LIBRARIES = """
@deployment()
class Model:
    def __call__(self):
        pass

model = deploy(Model.bind(), "shop")
[model.remote().result() for _ in range(50)]

def trial(config):
    for step in range(1, 101):
        tune.report({"loss": config["rate"] / step})

tuner("sweep", trial, {"rate": tune.grid_search(range(8))}, reuse_actors=True).fit()

def embed(batch):
    time.sleep(3600)

pool = ray.data.TaskPoolStrategy(size=1)
in_background(named(ray.data.range(100).map_batches(embed, compute=pool), "images").materialize)

def loop():
    for step in range(1, 101):
        train.report({"loss": 1 / step})
    time.sleep(3600)

in_background(trainer("bert", loop).fit)
"""

# From the click to the first frame after every selector matches.
TIME_TO_SHOW = """([address, selectors]) => new Promise((resolve) => {
  const began = performance.now();
  location.hash = address;
  const check = () => selectors.every((selector) => document.querySelector(selector))
    ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)))
    : setTimeout(check, 4);
  check();
})"""


def panel(title, content):
    return f'section[aria-label="{title}"] {content}'


def views(cluster):
    """The name, the address, and what must be on the page."""
    failed = cluster.api("tasks", state="FAILED", limit=1)["rows"][0]["task_id"]
    query = quote("SELECT name, sum(count) FROM task_totals WHERE state = 'FAILED' GROUP BY 1")
    panels = [panel(title, "td") for title in ("Nodes", "Task progress")]
    panels += [panel("Resources", "dd"), panel("Over time", "figure[aria-label^=Tasks] canvas")]
    rows = ["td", ".tally .badge"]
    worker = cluster.api("tasks", name="step_0", limit=1)["rows"][0]["worker_id"]
    use = panel("Use over time", ".answer")
    return [
        ("Overview: nodes, resources, progress and charts", "", panels),
        ("Overview: findings", "", [panel("Findings", ".finding")]),
        ("Tasks", "tasks", rows),
        ("Failed tasks of one name", "tasks?filter=state=FAILED&filter=name=step_3", rows),
        ("Failed tasks by exception", "tasks?filter=state=FAILED", ["[aria-label=Exceptions]"]),
        ("Tasks by name", "tasks?by=name", rows),
        ("Tasks, second page", "tasks?page=2", rows),
        ("Tasks sorted by duration", "tasks?sort=-duration_ms", rows),
        ("A task: traceback and log", f"tasks/{failed}", [".traceback", ".log-viewer .empty"]),
        ("A task: explanation", f"tasks/{failed}", [".reason"]),
        ("Timeline: first picture", "timeline", ["canvas"]),
        ("Log files", "logs", ["td"]),
        ("The end of a log of 1 GB", "logs?file=large.log", [".log div"]),
        ("SQL: failures by name", f"sql?query={query}", ["td"]),
        ("Find: a task's name", "find?id=step_3", rows),
        ("A past moment", "moment", [panel("Busiest processes", "td"), ".finding"]),
        ("A worker's use over time", f"workers/{worker}", [use]),
        (
            "A node's charts and processes",
            f"nodes/{cluster.node_ids[0]}",
            [panel("Processes", "td"), "canvas"],
        ),
        ("A job's page", f"jobs/{JOB}", [panel("Task progress", "td"), panel("Stacks", "button")]),
        *report_views("running"),
    ]


def report_views(state):
    return [
        (f"Report of a {state} job", f"report?job={JOB}", [".wall-time a"]),
        (f"Critical path of a {state} job", f"timeline?path={JOB}", [".path-label"]),
        (f"A {state} job beside another", f"diff?a=02000000&b={JOB}", [".side .wall-time a"]),
    ]


def library_views(cluster):
    id_columns = {one["name"]: one["id_column"] for one in cluster.api("catalog")["resources"]}

    def address(resource, **filters):
        (row,) = wait_for(lambda: cluster.api(resource, limit=1, **filters)["rows"], interval=1)
        return f"{resource}/{quote(row[id_columns[resource]], safe='')}"

    def chart(title):
        return [f'[aria-label="{title}"] canvas']

    return [
        ("A dataset's graph", address("datasets"), [".graph .card"]),
        ("A deployment", address("deployments"), chart("Latency")),
        ("A training run", address("train_runs", filter="step>1"), chart("Step time")),
        ("A sweep", address("trials"), chart("Comparison")),
        (
            "A metric's chart",
            "charts?name=ray_serve_deployment_request_counter_total",
            chart("Chart"),
        ),
    ]


def time_to_show(page, url, address, selectors):
    times = []
    for _ in range(RUNS):
        # A page that has just loaded has no answer cached.
        page.goto(f"{url}/#/blank")
        page.reload()
        page.get_by_text("There is no view named").wait_for()
        times.append(page.evaluate(TIME_TO_SHOW, [f"#/{address}", selectors]))
        wait_for(lambda: page.locator("[aria-busy=true]").count() == 0)
    return statistics.median(times)


def write_recorded_log(cluster):
    """Waits until the recording has what it can take of the log, which keeps both cores busy."""
    with (cluster.sandbox.session_dir / "logs/large.log").open("w") as log:
        log.writelines((f"{'a line of a large log':99}\n" * 10_000) for _ in range(1000))
    query = "SELECT size FROM logs WHERE name = 'large.log'"
    wait_for(lambda: cluster.api("sql", query=query)["rows"] == [[1_000_000_000]], interval=1)


def measure():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        fill(cluster, TASKS)
        write_recorded_log(cluster)
        url = cluster.server_url
        with chromium(sandbox) as browser:
            page = browser.new_page(viewport=LAPTOP)
            page.goto(url)
            if cluster.token:
                give_token(page, cluster.token)
            page.get_by_role("region", name="Findings", exact=True).wait_for()

            def figures(chosen):
                for name, address, selectors in chosen:
                    ms = time_to_show(page, url, address, selectors)
                    yield Figure(name, "ms", ms, target=300)

            yield from figures(views(cluster))
            cluster.run("ray.shutdown()")
            wait_for(lambda: not cluster.api("tasks", job_id=JOB, live="true")["rows"])
            yield from figures(report_views("finished"))
            cluster.add_node(num_cpus=6)
            cluster.run("ray.init(address=cluster.address); None")
            library_stage(cluster).run(LIBRARIES)
            yield from figures(library_views(cluster))
