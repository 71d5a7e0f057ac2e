"""The libraries' pages and the charts of metrics, in a browser: live, and then on the recording."""

import itertools
import json
import re

import pytest
from playwright.sync_api import expect

from harness import Sandbox, Server, may_lag, wait_for
from harness.browser import chromium
from harness.doctor import alarms
from harness.libraries import library_stage
from harness.native import NativeCluster
from web.conftest import Ui

MARKUP = "<img src=x onerror=alert(1)>"
MISSING = "\N{EN DASH}"
CITIES = 12
PAGE_TRIALS = 20

WORKLOAD = f"""
from ray.util.metrics import Counter, Gauge

@actor()
class Shop:
    def __init__(self):
        self.orders = Counter("orders", tag_keys=("city", "size"))
        self.balance = Gauge("balance", tag_keys=("owner",))
        for city in range({CITIES}):
            self.orders.inc(city + 1, {{"city": f"city{{city}}", "size": "big" if city > 9 else "small"}})
        self.balance.set(-0.00025, {{"owner": "{MARKUP}"}})
        self.balance.set(3, {{"owner": "Ann"}})

start(Shop)

@deployment()
class Model:
    def __call__(self, n):
        if n % 5 == 0:
            raise ValueError(f"no model for {{n}}")

@deployment()
class Gateway:
    def __init__(self, model):
        self.model = model

    async def __call__(self, n):
        try:
            await self.model.remote(n)
        except ValueError:
            pass

gateway = deploy(Gateway.bind(Model.bind()), "shop")
for n in range(20):
    gateway.remote(n).result()

def read_slowly():
    for _ in named(ray.data.range(5000, override_num_blocks=5), "trickle").iter_batches(batch_size=1):
        time.sleep(0.5)

in_background(read_slowly)

def drop_incomplete(batch):
    return batch

named(ray.data.range(1).map_batches(drop_incomplete), "tidy").materialize()

def embed(batch):
    time.sleep(3600)

def column(name):
    return ray.data.from_items([{{name: n}} for n in range(8)], override_num_blocks=4)

zipped = column("a").zip(column("b"), column("c"))
rows = zipped.union(column("a")).map_batches(embed, compute=ray.data.TaskPoolStrategy(size=1), batch_size=None)
in_background(named(rows, "images").materialize)

has_failed = tempfile.mkdtemp() + "/has_failed"

def loop():
    if own_rank() == 1 and not os.path.exists(has_failed):
        open(has_failed, "w").close()
        raise OSError("the disk is full")
    for step in range(1, 5):
        rare = {{"eval": {{"score": 7}}}} if step == 2 else {{}}
        train.report({{"loss": (own_rank() + 1) / step, **rare}})
    time.sleep(3600)

in_background(trainer("bert", loop, failure_config=train.FailureConfig(max_failures=1)).fit)

def trial(config):
    for step in range(1, 301):
        rare = {{"eval": {{"score": step}}}} if step % 100 == 7 else {{}}
        loss = float("nan") if config["rate"] == 1 and step > 2 else config["rate"] / step
        tune.report({{"epoch": step, "loss": loss, **rare}})

space = {{"rate": tune.grid_search([0.3, 1, 0.003])}}
tuner("sweep", trial, space, metric="loss", mode="min", max_concurrent_trials=1, reuse_actors=True).fit()

def brief(config):
    tune.report({{"score": config["size"]}})

sizes = {{"size": tune.grid_search(list(range({PAGE_TRIALS + 2})))}}
tuner("wide", brief, sizes, metric="score", mode="max", max_concurrent_trials=1, reuse_actors=True).fit()
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, auth=False, num_cpus=8)
        library_stage(cluster).run(WORKLOAD)
        yield cluster


@pytest.fixture(scope="module")
def browser():
    with Sandbox() as sandbox, chromium(sandbox) as launched:
        yield launched


def tab_on(url, browser, sandbox):
    opened = Ui(browser, sandbox)
    opened.enter(url)
    return opened


@pytest.fixture
def ui(cluster, browser):
    opened = tab_on(cluster.dashboard, browser, cluster.sandbox)
    yield opened
    opened.page.context.close()
    assert opened.faults == []


def rows_of(cluster, resource, count, *filters):
    def rows():
        found = cluster.sandbox.rayscope_json(
            "list", resource, "--detail", *[f"--filter={one}" for one in filters]
        )
        with may_lag():
            assert len(found) == count
        return found

    return wait_for(rows)


def chart(ui, title):
    return ui.page.get_by_role("figure", name=title, exact=True)


def keys(ui, title):
    return chart(ui, title).locator(".key")


def figure(ui, label):
    return ui.page.locator(".key-figures > div").filter(has_text=label).locator("dd")


def edges(ui):
    return ui.page.locator(".graph path").evaluate_all(
        "paths => paths.map(({dataset}) => [dataset.from, dataset.to])"
    )


def colours_in(ui, title):
    """The opaque colours on the chart's canvas, as #rrggbb."""
    return set(
        chart(ui, title)
        .locator("canvas")
        .evaluate("""canvas => {
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const seen = new Set();
            for (let at = 0; at < data.length; at += 4)
                if (data[at + 3] === 255) seen.add("#" + data.slice(at, at + 3).reduce(
                    (text, byte) => text + byte.toString(16).padStart(2, "0"), ""));
            return [...seen];
        }""")
    )


def check_dataset(ui):
    cards = ui.panel("Pipeline").locator(".card")
    expect(cards.filter(has_text="Bottleneck")).to_contain_text(["MapBatches(embed)"])
    expect(cards.filter(has_text="Input").and_(ui.page.locator(".small"))).to_have_count(4)
    expect(ui.panel("Pipeline").locator(".graph-node", has_text="Bottleneck")).to_contain_text(
        re.compile(r"[1-9]\d* queued")
    )
    names = {
        one["operator_id"]: one["name"].split("(")[0] for one in ui.rows_of_command("Pipeline")
    }
    assert sorted((names[a], names[b]) for a, b in edges(ui) if b in names) == [
        ("Input", "UnionOperator"),
        *[("Input", "ZipOperator")] * 3,
        ("UnionOperator", "MapBatches"),
        ("ZipOperator", "UnionOperator"),
    ]


def test_a_dataset_is_a_graph_with_its_queue_and_bottleneck(ui, cluster):
    rows_of(cluster, "datasets", 1, "name=images")
    ui.open("datasets/images")
    check_dataset(ui)
    boxes = [card.bounding_box() for card in ui.page.locator(".graph-node").all()]
    for a, b in itertools.combinations(boxes, 2):
        assert abs(a["x"] - b["x"]) >= a["width"] or max(a["y"], b["y"]) >= min(
            a["y"] + a["height"], b["y"] + b["height"]
        )

    ui.panel("Pipeline").get_by_role("link", name="Bottleneck").click()
    expect(ui.page.locator("h1")).to_have_text("MapBatches(embed)")
    expect(ui.page.locator(".card[aria-current=true]")).to_contain_text("MapBatches(embed)")
    expect(keys(ui, "Blocks queued")).to_have_text([re.compile(r"MapBatches\(embed\) [1-9]")])


def test_a_datasets_explanation_is_folded_unless_it_is_incomplete(ui, cluster):
    rows_of(cluster, "datasets", 1, "name=tidy", "state=FINISHED")
    ui.open("datasets/tidy")
    explanation = ui.panel("Explanation")
    expect(explanation.locator("details")).to_contain_text("drop_incomplete")

    # To the server, this is the pool of an operator whose dataset has not reported.
    driver = cluster.connect_driver()
    driver.run("pool = ray.remote(type('MapWorker(unseen)', (), {})).remote()")
    expect(explanation.get_by_text("This may be incomplete: Ray Data is at work")).to_be_visible()
    driver.run("ray.shutdown()")


def check_deployment(ui):
    expect(ui.panel("Traffic")).to_contain_text("20 requests ended in all, and 4 failed")
    ui.panel("Traffic").locator("summary", has_text="ValueError").click()
    expect(ui.panel("Traffic").locator(".raised").last).to_contain_text("no model for")
    expect(keys(ui, "Latency")).to_contain_text(["p50", "p95", "p99"])
    expect(keys(ui, "Errors a second")).to_have_count(1)
    expect(keys(ui, "Replicas")).to_have_text(["healthy 1"])
    expect(ui.cells("Replicas", 1)).to_have_count(1)


def test_a_deployment_has_its_traffic_errors_and_replicas(ui, cluster):
    rows_of(cluster, "deployments", 2, "requests=20")
    ui.open("applications/shop")
    expect(ui.panel("Traffic")).to_contain_text("20 requests ended in all, and 0 failed")
    expect(ui.page.locator(".graph path")).to_have_count(1)
    assert edges(ui) == [["shop/Gateway", "shop/Model"]]
    # The errors are Model's, and no caller of the application saw them.
    expect(chart(ui, "Errors a second")).to_contain_text("No error has been reported")
    expect(ui.cells("Replicas", 1)).to_have_count(2)

    ui.panel("Deployments").get_by_role("link", name="Model").click()
    check_deployment(ui)
    (line,) = json.loads(ui.run_command("Over time"))["lines"]
    assert line["value"] == pytest.approx(20)

    ui.cells("Replicas", 1).get_by_role("link").click()
    expect(chart(ui, "Replicas")).to_have_count(0)
    expect(ui.panel("Traffic")).to_contain_text("20 requests ended in all, and 4 failed")
    expect(keys(ui, "Requests a second")).to_have_count(1)


def check_run(ui):
    expect(figure(ui, "loss")).to_have_text("0.25")
    expect(keys(ui, "loss")).to_have_text(["rank 0 0.25", "rank 1 0.5"])
    expect(keys(ui, "eval/score")).to_have_text(["rank 0 7", "rank 1 7"])
    expect(keys(ui, "Step time")).to_have_text([re.compile(r"rank \d [\d.]+m?s")] * 2)


def test_a_run_has_its_ranks_step_times_and_metrics(ui, cluster):
    rows_of(cluster, "ranks", 2, "step=4")
    ui.open("train_runs/bert")
    check_run(ui)
    chart(ui, "loss").locator(".u-over").hover(position={"x": 1, "y": 20})
    expect(keys(ui, "loss")).to_have_text(["rank 0 1", "rank 1 2"])
    assert [
        rank["history"]["metrics"]["loss"] for rank in json.loads(ui.run_command("By step"))
    ] == [
        {"steps": [1, 2, 3, 4], "values": [1, 0.5, 0.333333, 0.25]},
        {"steps": [1, 2, 3, 4], "values": [2, 1, 0.666667, 0.5]},
    ]

    attempts = ui.page.get_by_role("navigation", name="Attempt")
    attempts.get_by_role("link", name="1").click()
    expect(ui.panel("Ranks").get_by_role("row", name="Rank 1")).to_contain_text("the disk is full")
    expect(ui.panel("By step")).to_contain_text("No report has been recorded")
    attempts.get_by_role("link", name="2").click()

    ui.panel("Ranks").get_by_role("button", name="loss").click()
    expect(ui.panel("Ranks").locator("th[aria-sort=ascending]")).to_have_text("loss")
    ui.panel("Ranks").get_by_role("button", name="loss").click()
    expect(ui.cells("Ranks", 1)).to_have_text(["Rank 1", "Rank 0"])
    ui.panel("Ranks").get_by_role("link", name="Rank 1").click()
    expect(figure(ui, "loss")).to_have_text("0.5")
    expect(ui.panel("Ranks").locator("a[aria-current=true]")).to_have_text("Rank 1")


def ended_trials(cluster):
    trials = rows_of(cluster, "trials", 3, "state=TERMINATED", "iterations=300")
    return {trial["params"]["rate"]: trial for trial in trials}


def check_sweep(ui, trials):
    """The column after the state is the objective, although it is not the first metric."""
    ids = [trials[rate]["trial_id"] for rate in (0.003, 0.3, 1)]
    expect(ui.cells("Sweep", 1)).to_have_text(ids)
    expect(ui.cells("Sweep", 3)).to_have_text(["1e-5", "0.001", "no number"])
    expect(keys(ui, "loss by iteration")).to_have_text(
        [f"{ids[0]} 1e-5", f"{ids[1]} 0.001", f"{ids[2]} {MISSING}"]
    )
    expect(chart(ui, "Last loss by rate").locator("circle")).to_have_count(2)


def test_a_trial_is_compared_with_its_sweep(ui, cluster):
    trials = ended_trials(cluster)
    ui.open(f"trials/{trials[1]['trial_id']}")
    expect(ui.cells("Sweep", 3)).to_have_text(["0.001", "no number", "1e-5"])
    ui.panel("Sweep").get_by_role("button", name="loss", exact=True).click()
    check_sweep(ui, trials)

    best = trials[0.003]["trial_id"]
    chart(ui, "Last loss by rate").locator(f"a[href*='{best}']").click()
    expect(ui.panel("Sweep").locator("a[aria-current=true]")).to_have_text(best)
    ui.page.reload()
    check_sweep(ui, trials)
    canvas = chart(ui, "loss by iteration").locator("canvas")
    linear = canvas.evaluate("canvas => canvas.toDataURL()")
    ui.panel("Comparison").get_by_role("link", name="log", exact=True).click()
    wait_for(lambda: canvas.evaluate("canvas => canvas.toDataURL()") != linear)
    ui.page.get_by_label("Metric", exact=True).select_option("epoch")
    expect(keys(ui, "epoch by iteration")).to_contain_text([" 300"] * 3)


def test_a_large_sweep_is_sorted_whole_and_then_paged(ui, cluster):
    count = PAGE_TRIALS + 2
    trials = rows_of(cluster, "trials", count, "experiment=wide", "state=TERMINATED")
    trials.sort(key=lambda trial: -trial["params"]["size"])
    ids = [trial["trial_id"] for trial in trials]
    sweep = ui.panel("Sweep")

    def shows(expected):
        expect(ui.cells("Sweep", 1)).to_have_text(expected)
        expect(keys(ui, "score by iteration")).to_contain_text(expected)
        expect(keys(ui, "score by iteration")).to_have_count(len(expected))
        expect(chart(ui, "Last score by size").locator("circle")).to_have_count(count)

    ui.open(f"trials/{ids[0]}", sort="-metrics.score")
    shows(ids[:PAGE_TRIALS])
    sweep.get_by_role("button", name="Next").click()
    shows([ids[0], *ids[PAGE_TRIALS:]])
    sweep.get_by_role("link", name=ids[-1]).click()
    shows(ids[PAGE_TRIALS:])
    ui.page.reload()
    expect(sweep).to_contain_text("Page 2 of 2")
    shows(ids[PAGE_TRIALS:])
    sweep.get_by_role("button", name="size").click()
    expect(sweep).to_contain_text("Page 1 of 2")
    shows(ids[::-1][:PAGE_TRIALS])


def test_a_page_past_the_last_rank_leads_back(ui, cluster):
    rows_of(cluster, "ranks", 2, "step=4")
    ui.open("train_runs/bert", page=2)
    expect(ui.panel("Ranks")).to_contain_text("The list ends before page 2")
    ui.panel("Ranks").get_by_role("link", name="Go to its last page").click()
    expect(ui.cells("Ranks", 1)).to_have_text(["Rank 0", "Rank 1"])


def test_a_long_history_is_thinned_evenly_and_keeps_a_rare_metric(cluster):
    def curves():
        found = ended_trials(cluster)[0.3]["history"]["metrics"]
        with may_lag():
            assert found["loss"]["steps"][-1] == 300
        return found

    found = wait_for(curves)
    steps, values = found["loss"]["steps"], found["loss"]["values"]
    assert len(steps) == 120
    assert max(b - a for a, b in itertools.pairwise(steps)) <= 5
    assert values == pytest.approx([0.3 / step for step in steps], rel=1e-5)
    assert found["eval/score"] == {"steps": [7, 107, 207], "values": [7, 107, 207]}


def test_a_job_lists_its_datasets_runs_and_trials(ui, cluster):
    (run,) = rows_of(cluster, "train_runs", 1)
    ui.open(f"jobs/{run['job_id']}")
    expect(ui.cells("Datasets", 1).filter(has_text="images")).to_have_count(1)
    expect(ui.cells("Trials", 2)).to_have_text([re.compile("^(sweep|wide)$")] * 8)
    expect(ui.panel("Trials").get_by_role("link", name=f"{PAGE_TRIALS + 5} trials")).to_be_visible()
    ui.cells("Train runs", 1).get_by_role("link").click()
    expect(ui.page.locator("h1")).to_have_text("bert")


def lines_table(ui):
    return ui.page.get_by_role("table", name="Lines").locator("tbody tr")


def test_any_metric_is_chosen_filtered_and_grouped_in_the_address(ui, cluster):
    rows_of(cluster, "metrics", CITIES, "name=ray_orders_total")
    ui.page.get_by_role("link", name="Charts").click()
    ui.page.get_by_label("Search the metrics").fill("ORD")
    ui.page.get_by_role("link", name="orders_total").click()
    expect(lines_table(ui)).to_have_count(CITIES)

    ui.page.get_by_role("group", name="Group by").get_by_role("link", name="city").click()
    expect(ui.cells("Chart", 2)).to_have_text(["big", "small"])
    expect(ui.cells("Chart", 4)).to_have_text(["23", "55"])
    ui.page.get_by_label("Filter by size").select_option("size=big")
    ui.page.get_by_role("link", name="one for all").click()
    ui.page.get_by_role("link", name="1h", exact=True).click()
    ui.page.get_by_role("link", name="count", exact=True).click()
    ui.page.reload()
    expect(chart(ui, "Count in each 10 s")).to_be_visible()
    expect(ui.cells("Chart", 3)).to_have_text(["23"])
    assert ui.command("Chart") == "rayscope metrics -f size=big --sum --last 1h ray_orders_total"
    assert [line["value"] for line in ui.rows_of_command("Chart")["lines"]] == [23]
    ui.page.get_by_role("link", name="Remove size=big").click()
    expect(ui.cells("Chart", 3)).to_have_text(["78"])

    ui.open("charts", name="orders", filter="town=Oslo")
    expect(ui.panel("Chart").get_by_role("alert")).to_contain_text("has no label")
    ui.page.get_by_role("link", name="Remove town=Oslo").click()
    expect(lines_table(ui)).to_have_count(CITIES)
    ui.open("charts", name="ordres")
    expect(ui.panel("Chart")).to_contain_text("No metric is recorded")


def test_a_period_leaves_out_what_came_after_it(ui, cluster):
    series = rows_of(cluster, "metrics", CITIES, "name=ray_orders_total")
    before = min(one["start_time_ms"] for one in series) - 1
    answer = cluster.api("metric_chart", name="orders", by=",", to=before)
    assert answer["to_ms"] == before
    # After a long pause between two polls, a rise is spread over that pause.
    assert answer["lines"][0]["value"] < sum(one["value"] for one in series)
    rows_of(cluster, "metrics", 2, "name=ray_balance")
    assert (
        cluster.api("metric_chart", name="balance", by=",", to=before - 10_000)["lines"][0]["value"]
        is None
    )

    ui.open("charts", name="balance")
    plot = chart(ui, "sum").locator(".u-over")
    plot.drag_to(plot, source_position={"x": 50, "y": 50}, target_position={"x": 300, "y": 50})
    expect(ui.page).to_have_url(re.compile(r"from=\d+&to=\d+"))
    expect(ui.panel("Chart").locator(".command")).to_contain_text("from=")
    answer = json.loads(ui.run_command("Chart"))
    assert f"from={answer['from_ms']}&to={answer['to_ms']}" in ui.page.url
    tabs = ui.page.get_by_role("navigation", name="Period")
    expect(tabs.locator("[aria-current=true]")).to_have_count(0)
    tabs.get_by_role("link", name="5m").click()
    expect(ui.panel("Chart").locator(".command")).to_contain_text("--last 5m")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_many_lines_all_look_different(ui, cluster, theme):
    rows_of(cluster, "metrics", CITIES, "name=ray_orders_total")
    ui.page.emulate_media(color_scheme=theme)
    ui.open("charts", name="orders", show="value")
    drawn = keys(ui, "Count in each 10 s")
    expect(drawn).to_have_count(CITIES)
    looks = drawn.evaluate_all("""keys => keys.map(key => [
        getComputedStyle(key).getPropertyValue("--tone"), getComputedStyle(key, "::before").borderTopStyle])""")
    assert len({tuple(look) for look in looks}) == CITIES
    wait_for(lambda: {colour for colour, _ in looks} <= colours_in(ui, "Count in each 10 s"))


def test_a_series_has_its_chart_on_its_page(ui, cluster):
    (series,) = rows_of(cluster, "metrics", 1, "name=ray_balance", "value<0")
    ui.open(f"metrics/{series['metric_id']}")
    expect(keys(ui, "sum")).to_have_text(["ray_balance -0.00025"])
    ui.page.get_by_role("link", name="All series of this metric").click()
    expect(keys(ui, "sum")).to_have_text([f"{MARKUP} -0.00025", "Ann 3"])


def test_a_dataset_that_is_only_being_read_still_runs_and_blames_its_consumer(ui, cluster):
    """Its executor is silent by then, as that of an abandoned dataset is."""
    (dataset,) = rows_of(cluster, "datasets", 1, "name=trickle")
    ui.open("datasets/trickle")

    def progress_outlasts_the_executor():
        (row,) = rows_of(cluster, "datasets", 1, "name=trickle")
        (last,) = rows_of(
            cluster, "metrics", 1, "name=ray_data_dataset_state", f"subject={dataset['dataset_id']}"
        )
        assert row["state"] == "RUNNING"
        return row["progress_ms"] > last["reported_ms"] + 20_000

    wait_for(progress_outlasts_the_executor, interval=1)
    expect(ui.page.locator(".card", has_text="Bottleneck")).to_contain_text("Consumer")
    assert alarms(cluster.sandbox.rayscope_json("explain", "dataset", "trickle")) == []


def test_the_recording_shows_the_same_on_a_phone(cluster, browser):
    trials = ended_trials(cluster)
    rows_of(cluster, "ranks", 2, "step=4")
    rows_of(cluster, "deployments", 1, "requests=20", "errors=4")
    rows_of(cluster, "operators", 1, "is_bottleneck=true", "queued_blocks>0")
    cluster.sandbox.kill_all()
    with Server.of_recording(cluster.sandbox, "latest") as server:
        ui = tab_on(server.url, browser, cluster.sandbox)
        ui.page.set_viewport_size({"width": 390, "height": 800})
        for view, params, check in [
            ("datasets/images", {}, check_dataset),
            ("deployments/Model", {}, check_deployment),
            ("train_runs/bert", {}, check_run),
            (
                f"trials/{trials[1]['trial_id']}",
                {"sort": "metrics.loss"},
                lambda ui: check_sweep(ui, trials),
            ),
            (
                "charts",
                {"name": "orders"},
                lambda ui: expect(lines_table(ui)).to_have_count(CITIES),
            ),
        ]:
            ui.open(view, **params)
            check(ui)
            assert ui.page.evaluate("document.documentElement.scrollWidth") <= 390, view
        ui.page.context.close()
        assert ui.faults == []
