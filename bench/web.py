"""The web UI in Chromium, over a live server with 1M simulated tasks and a log of 1 GB."""

import os
import statistics
from urllib.parse import quote

from bench.history import fill
from bench.report import Figure
from harness import Sandbox, wait_for
from harness.browser import LAPTOP, chromium, give_token
from harness.native import NativeCluster

TASKS = int(os.environ.get("BENCH_TASKS", 1_000_000))
RUNS = 5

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
    return [
        ("Overview: nodes, resources, progress and charts", "", panels),
        ("Overview: findings", "", [panel("Findings", ".finding")]),
        ("Tasks", "tasks", rows),
        ("Failed tasks of one name", "tasks?filter=state=FAILED&filter=name=step_3", rows),
        ("Tasks by name", "tasks?by=name", rows),
        ("Tasks, second page", "tasks?page=2", rows),
        ("Tasks sorted by duration", "tasks?sort=-duration_ms", rows),
        ("A task: traceback and log", f"tasks/{failed}", [".traceback", ".log-viewer .empty"]),
        ("A task: explanation", f"tasks/{failed}", [".reason"]),
        ("Timeline: first picture", "timeline", ["canvas"]),
        ("Log files", "logs", ["td"]),
        ("The end of a log of 1 GB", "logs?file=large.log", [".log div"]),
        ("SQL: failures by name", f"sql?query={query}", ["td"]),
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


def measure():
    with Sandbox({"RAYSCOPE_HISTORY_LOGS": "0"}) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        fill(cluster, TASKS)
        with (sandbox.session_dir / "logs/large.log").open("w") as log:
            log.writelines((f"{'a line of a large log':99}\n" * 10_000) for _ in range(1000))
        url = cluster.server_url
        with chromium(sandbox) as browser:
            page = browser.new_page(viewport=LAPTOP)
            page.goto(url)
            if cluster.token:
                give_token(page, cluster.token)
            for name, address, selectors in views(cluster):
                yield Figure(name, "ms", time_to_show(page, url, address, selectors), target=300)
