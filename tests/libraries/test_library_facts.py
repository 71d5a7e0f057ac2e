"""The libraries' rows and metrics, against what the workloads counted themselves."""

import bisect
import csv
import io
import json

import pytest

from harness import Sandbox, Server, may_lag, wait_for
from harness.doctor import alarms, diagnose
from harness.libraries import LIBRARY_RESOURCES, library_stage
from harness.native import NativeCluster
from rayscope import state
from web.api_schema import ApiSchema

SECRET = "hunter2-hunter2-hunter2"
# Ray Serve's default buckets, as far as these requests reach.
BUCKETS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 300, 400, 500, 1000, 2000, 5000]

SERVE = """
@deployment()
class Model:
    async def __call__(self, n):
        await asyncio.sleep(1.3 if n % 10 == 1 else 0.55)
        if n % 5 == 0:
            raise ValueError(n)

model, latencies = deploy(Model.bind(), "shop"), []

def ask(n):
    began = time.monotonic()
    try:
        model.remote(n).result()
    except ValueError:
        pass
    latencies.append((time.monotonic() - began) * 1000)

def send(count):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(count)))

send(40)
"""

OTHERS = f"""
class Double:
    def __call__(self, batch):
        return {{"id": batch["id"] * 2}}

rows = ray.data.range(3000, override_num_blocks=6).filter(lambda row: row["id"] % 3 == 0)
rows = rows.map_batches(Double, compute=ActorPoolStrategy(size=1), num_cpus=0.5)
kept = named(rows, "thirds").materialize().count()
named(ray.data.range(5000, override_num_blocks=5), "export").write_parquet(tempfile.mkdtemp())

def loop():
    for step in range(5):
        time.sleep(0.4)
        saves = step == 2 and own_rank() == 0
        checkpoint = train.Checkpoint.from_directory(tempfile.mkdtemp()) if saves else None
        train.report({{"loss": 1 / (step + 1), "note": "it's <b>"}}, checkpoint=checkpoint)

checkpoint = trainer("bert", loop).fit().checkpoint.path

def trial(config):
    for step in range(config["steps"]):
        tune.report({{"score": step * 2}})
    if config["steps"] == 1:
        raise ValueError("diverged")

space = {{"steps": tune.grid_search([1, 4]), "api_token": "{SECRET}"}}
results = tuner("sweep", trial, space).fit()
iterations = {{one.metrics["trial_id"]: one.metrics["training_iteration"] for one in results}}

from ray.util.metrics import Counter, Gauge, Histogram

@actor()
class Shop:
    def __init__(self):
        self.orders = Counter("orders", tag_keys=("city",))
        self.stock = Gauge("stock")
        self.price = Histogram("price", boundaries=[1, 10, 100])

    def sell(self, city, count):
        self.orders.inc(count, {{"city": city}})
        self.stock.set(7.5)
        for _ in range(count):
            self.price.observe(20)

shop = start(Shop)
ray.get([shop.sell.remote("=Paris", 3), shop.sell.remote("Oslo", 4)])
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False, num_cpus=4)
        stage = library_stage(cluster)
        stage.run(SERVE)
        stage.run(OTHERS)
        yield cluster


def settled(cluster, kind, name, *words, **expected):
    """The row, once it has these values. No count may pass its value on the way."""

    def row():
        done = cluster.sandbox.rayscope("get", kind, name, "--format=json", *words, check=False)
        with may_lag():
            assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        for key, value in expected.items():
            assert not isinstance(value, int) or (found[key] or 0) <= value, found
        with may_lag():
            assert {key: found[key] for key in expected} == expected
        return found

    return wait_for(row, interval=0.5)


def metric(cluster, *words):
    done = cluster.sandbox.rayscope("metrics", *words, "--format=json", check=False)
    with may_lag():
        assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["lines"]


def test_rows_are_those_that_the_dataset_counted(cluster):
    assert cluster.run("kept") == 1000
    dataset = settled(cluster, "dataset", "thirds", state="FINISHED", rows=1000, total_rows=1000)
    assert dataset["job_id"] == cluster.sandbox.rayscope_json("list", "jobs")[0]["job_id"]
    operators = cluster.sandbox.rayscope_json(
        "list", "operators", "-f", "dataset_id=thirds", "--sort=position", "--detail"
    )
    assert (operators[-1]["name"], operators[-1]["rows"]) == ("MapBatches(Double)", 1000)
    assert operators[-1]["inputs"] == [operators[-2]["operator_id"]]
    assert {operator["state"] for operator in operators} == {"FINISHED"}


def test_a_write_counts_rows_and_not_its_tasks(cluster):
    settled(cluster, "dataset", "export", state="FINISHED", rows=5000)


def test_requests_and_percentiles_are_the_clients_own(cluster):
    row = settled(
        cluster, "deployment", "Model", state="HEALTHY", requests=40, errors=8, replicas=1
    )
    assert (row["target_replicas"], row["errors_by_type"]) == (1, {"ValueError": 8})
    settled(cluster, "application", "shop", state="RUNNING", requests=40, errors=8)

    (line,) = metric(cluster, "serve_deployment_processing_latency_ms", "--sum")
    latencies = sorted(cluster.run("latencies"))
    assert line["value"] == 40
    for percent in (50, 95):
        own = latencies[len(latencies) * percent // 100 - 1]
        assert bisect.bisect(BUCKETS_MS, line[f"p{percent}"]) == bisect.bisect(BUCKETS_MS, own)


def test_a_run_has_its_steps_metrics_and_checkpoint(cluster):
    run = settled(cluster, "train-run", "bert", state="FINISHED", step=5, attempts=1, workers=2)
    assert run["metrics"] == {"loss": 0.2, "note": "it's <b>"}
    assert run["checkpoint"] == cluster.run("checkpoint")
    assert run["step_time_ms"] >= 400
    losses = settled(cluster, "rank", "bert/1", step=5)["history"]["metrics"]
    assert losses == {"loss": {"steps": [1, 2, 3, 4, 5], "values": [1, 0.5, 0.333333, 0.25, 0.2]}}
    ranks = cluster.sandbox.rayscope_json("list", "ranks", "--sort=rank")
    assert [(one["rank"], one["step"], one["state"]) for one in ranks] == [
        (0, 5, "FINISHED"),
        (1, 5, "FINISHED"),
    ]
    actors = cluster.sandbox.rayscope_json("list", "actors", "-f", "class_name=RayTrainWorker")
    assert {one["actor_id"] for one in ranks} == {one["actor_id"] for one in actors}


def test_trials_are_those_that_tune_counted_without_their_secrets(cluster):
    iterations = cluster.run("iterations")
    assert sorted(iterations.values()) == [1, 4]
    for trial_id, count in iterations.items():
        outcome = "ERROR" if count == 1 else "TERMINATED"
        trial = settled(cluster, "trial", trial_id, state=outcome, iterations=count)
        assert (trial["params"], trial["metrics"]) == ({"steps": count}, {"score": count * 2 - 2})
        assert trial["error"] == ("ValueError: diverged" if count == 1 else None)
        assert trial["actor_id"]
        assert SECRET not in json.dumps(trial)


def test_a_users_metrics_are_recorded(cluster):
    def orders():
        counts = {line["labels"]["city"]: line["value"] for line in metric(cluster, "orders")}
        with may_lag():
            assert counts == {"=Paris": 3, "Oslo": 4}
        return counts

    wait_for(orders)
    assert [line["value"] for line in metric(cluster, "orders", "-f", "city=Oslo")] == [4]
    assert [line["value"] for line in wait_for(lambda: metric(cluster, "ray_stock"))] == [7.5]
    (price,) = wait_for(lambda: metric(cluster, "price"))
    assert (price["value"], price["mean"]) == (7, 20)
    assert 10 < price["p50"] <= 100

    sandbox = cluster.sandbox
    assert "Oslo" in sandbox.rayscope("metrics", "orders").stdout
    assert "ray_orders_total" in sandbox.rayscope("metrics").stdout
    points = csv.DictReader(
        io.StringIO(sandbox.rayscope("metrics", "stock", "--format=csv").stdout)
    )
    assert list(points)[-1]["value"] == "7.5"
    for words, complaint in [(["stokc"], "'ray_stock'"), (["orders", "--by=town"], "no label")]:
        refused = sandbox.rayscope("metrics", *words, check=False)
        assert refused.returncode != 0
        assert complaint in refused.stderr


def test_the_sdk_and_sql_give_the_same(cluster, monkeypatch):
    settled(cluster, "dataset", "thirds", state="FINISHED", rows=1000)
    wait_for(lambda: metric(cluster, "orders"))
    for name, value in cluster.sandbox.env.items():
        monkeypatch.setenv(name, value)
    assert state.get_dataset("thirds").rows == 1000
    assert state.get_deployment("nothing") is None
    for resource in set(LIBRARY_RESOURCES) - {"metrics"}:
        with pytest.warns(state.StateWarning, match=rf"Only 0 of [1-9].*iter_{resource}\(\)"):
            assert getattr(state, f"list_{resource}")(limit=0) == []
    assert [run.name for run in state.list_train_runs()] == ["bert"]
    assert state.summarize("ranks") == {"bert": {"FINISHED": 2}}
    assert [line["value"] for line in state.get_metric("orders", by=[])] == [7]
    assert "ValueError" in "".join(state.get_log(name="shop/Model"))
    assert state.sql("SELECT sum(step) AS steps FROM ranks") == [{"steps": 10}]
    query = "SELECT sum(increase) AS sold FROM metric_samples WHERE name = 'ray_orders_total'"
    assert state.sql(query) == [{"sold": 7}]


def test_the_answers_match_their_schemas(cluster):
    schema = ApiSchema(cluster.api("openapi.json"))
    for resource in LIBRARY_RESOURCES:
        page = wait_for(lambda name=resource: cluster.api(name, detail=True))
        assert page["rows"], resource
        schema.check(resource, page)
        schema.check(f"{resource}/summary", cluster.api(f"{resource}/summary"))
    schema.check("datasets/{id}", cluster.api("datasets/thirds"))
    schema.check("doctor", cluster.api("doctor"))
    schema.check("metric_chart", cluster.api("metric_chart", name="serve_deployment_error_counter"))
    new_schemas = ("MetricChart/", "Diagnosis/cluster/libraries/")
    assert [field for field in schema.unseen_fields() if field.startswith(new_schemas)] == []


def test_without_the_server_the_same_is_read(cluster):
    settled(cluster, "dataset", "thirds", "--direct", state="FINISHED", rows=1000)
    settled(cluster, "deployment", "Model", "--direct", state="HEALTHY", requests=40, errors=8)
    settled(cluster, "train-run", "bert", "--direct", state="FINISHED", step=5)

    def found():
        codes = [one["code"] for one in alarms(diagnose(cluster.sandbox, "--direct"))]
        with may_lag():
            assert codes == ["request-errors", "trials-failed"]
        return codes

    wait_for(found)


def test_counts_go_on_across_restarts_and_outlive_the_cluster(cluster):
    sandbox = cluster.sandbox
    settled(cluster, "deployment", "Model", requests=40)
    (replica,) = sandbox.rayscope_json("list", "replicas", "--detail")
    cluster.run("os.kill(pid, 9)", pid=replica["pid"])
    cluster.agent().process.kill()
    replaced = ["list", "replicas", "--state=RUNNING", "-f", f"actor_id!={replica['actor_id']}"]
    wait_for(lambda: sandbox.rayscope_json(*replaced))
    cluster.run("send(10)")
    settled(cluster, "deployment", "Model", requests=50, errors=10)
    cluster.agent().process.kill()
    wait_for(lambda: cluster.agent().fetch("/api/healthz").status == 200)
    cluster.run("send(10)")
    row = settled(cluster, "deployment", "Model", requests=60, errors=12)
    assert 500 < row["p50_ms"] <= 1000

    sandbox.kill_all()
    settled(cluster, "deployment", "Model", "--history=latest", requests=60, errors=12)
    settled(cluster, "dataset", "thirds", "--history=latest", rows=1000)
    (line,) = metric(cluster, "serve_deployment_error_counter", "--sum", "--history=latest")
    assert line["value"] == 12
    assert all((point["rate"] or 0) >= 0 for point in line["points"])
    with Server.of_recording(sandbox, "latest") as server:
        (line,) = server.get("/api/v1/metric_chart", name="orders", by="")["lines"]
    assert line["value"] == 7
