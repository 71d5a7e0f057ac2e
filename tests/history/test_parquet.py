"""`rayscope history export --format parquet`, read back by pyarrow, DuckDB and Ray Data."""

import contextlib
import fcntl
import json
import re
import shutil
import sqlite3
import stat
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import BIN, ROOT, Sandbox, wait_for, wait_for_task_states
from harness.native import NativeCluster, unshare
from harness.s3 import S3
from harness.simulation import SimulatedCluster
from harness.varied import HOSTILE_NAME, SECRET, WIDE_NAME

OLD = ROOT / "tests/history/formats/1.rayscope"
EXAMPLES = ROOT / "examples/parquet"

WORKLOAD = """
from ray.util.metrics import Histogram

@ray.remote(num_cpus=0.5)
def good(seconds=0):
    time.sleep(seconds)

@ray.remote(num_cpus=0.5)
def bad():
    raise ValueError(f"planted in https://me:{secret}@example.com/data")

@ray.remote(num_cpus=0, runtime_env={"env_vars": {"TOKEN": secret}})
class Keeper:
    def ping(self):
        pass

keeper = Keeper.remote()
refs = [good.remote() for _ in range(5000)] + [bad.remote() for _ in range(3)]
refs += [good.options(name=name).remote(0.5) for name in odd_names] + [keeper.ping.remote()]
ray.wait(refs, num_returns=len(refs))
del refs
held = [good.options(num_gpus=1, label_selector={"zone": "b"}).remote(), ray.put(bytes(5_000_000))]
held.append(ray.util.placement_group([{"CPU": 0.5}]))
(sizes := Histogram("sizes", boundaries=[1, 2.5], tag_keys=("shard",))).observe(2, {"shard": "a"})
"""


def export(sandbox, folder, *words, **options):
    return sandbox.rayscope(
        "history", "export", "--format", "parquet", "-o", folder, *words, **options
    )


def rows_of(folder, table, **options):
    return pq.read_table(folder / table, **options).to_pylist()


def files_in(folder):
    """Each file, with what changes when it is written again."""
    files = folder.glob("[a-z]*/*/*")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def changed_copy_of_old(sandbox, statements):
    path = shutil.copy(OLD, sandbox.path)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(statements)
    return path


def sql_views():
    with Sandbox() as sandbox:
        text = sandbox.rayscope("sql", "--help").stdout
    return set(text.partition("Views:")[2].partition("Examples:")[0].split())


@pytest.fixture(scope="module")
def runs():
    """A real cluster is exported while it runs, and again once it has ended, with an old recording."""
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        cluster.run(WORKLOAD, secret=SECRET, odd_names=[HOSTILE_NAME, WIDE_NAME])
        wait_for_task_states(
            lambda: cluster.api("tasks/summary")["summary"]["state_counts"],
            {"FINISHED": 5004, "FAILED": 3, "PENDING_NODE_ASSIGNMENT": 1},
        )
        cluster.api("objects")
        for view in ("metric_samples WHERE name LIKE '%sizes'", "process_samples", "node_samples"):
            query = f"SELECT 1 FROM {view}"
            wait_for(lambda query=query: sandbox.rayscope_json("sql", query, "--history", "latest"))
        folder = sandbox.path / "parquet"
        export(sandbox, folder)
        while_live = {table: rows_of(folder, table) for table in ("runs", "task_totals")}

        sandbox.kill_all()
        history = sandbox.home / ".local/state/rayscope"
        (path,) = history.glob("*.rayscope")
        shutil.copy(OLD, history / "session_old.rayscope")
        export(sandbox, folder, "--local")
        names = {row["url"]: row["run"] for row in rows_of(folder, "runs")}
        yield SimpleNamespace(
            sandbox=sandbox,
            folder=folder,
            path=path,
            name=names[str(path)],
            while_live=while_live,
        )


def as_sql_gives(value, kind):
    if value is None:
        return None
    if pa.types.is_timestamp(kind):
        return (value - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)
    return dict(value) if pa.types.is_map(kind) else value


def test_every_view_has_the_rows_and_values_that_sql_gives(runs):
    assert {table.name for table in runs.folder.glob("[a-z]*")} == sql_views() | {"runs"}
    filled = set()
    for view in sql_views():
        query = ["sql", f"SELECT * FROM {view}", "--limit", 100_000, "--history", runs.path]
        expected = runs.sandbox.rayscope_json(*query)
        table = pq.ParquetFile(runs.folder / view / f"run={runs.name}/data.parquet").read()
        assert table.num_rows == len(expected), view
        for field in table.schema if expected else ():
            assert table.column_names == list(expected[0])
            wanted = [row[field.name] for row in expected]
            if pa.types.is_nested(field.type):
                wanted = [text and json.loads(text) for text in wanted]
            found = [as_sql_gives(value, field.type) for value in table[field.name].to_pylist()]
            assert found == wanted, (view, field.name)
            filled.add(view)
    assert filled >= {"tasks", "task_transitions", "actors", "objects", "metric_samples", "logs"}


def test_the_types_are_real_and_the_same_in_every_run(runs):
    for table in runs.folder.glob("[a-z]*"):
        first, second = (pq.read_schema(file) for file in table.glob("*/*"))
        assert first.equals(second), table.name

    def types_of(table):
        rows = duckdb.read_parquet(f"{runs.folder}/{table}/*/*.parquet", hive_partitioning=True)
        return dict(zip(rows.columns, map(str, rows.types), strict=True))

    assert {
        "run": "VARCHAR",
        "job_id": "VARCHAR",
        "attempt_number": "BIGINT",
        "live": "BOOLEAN",
        "start_time_ms": "TIMESTAMP WITH TIME ZONE",
        "duration_ms": "BIGINT",
        "required_resources": "MAP(VARCHAR, DOUBLE)",
        "label_selector": "MAP(VARCHAR, VARCHAR)",
        "events": "JSON",
    }.items() <= types_of("tasks").items()
    assert {"bounds": "DOUBLE[]", "value": "DOUBLE"}.items() <= types_of("metric_samples").items()
    assert types_of("findings")["evidence"] == "VARCHAR[]"
    assert types_of("deployments")["errors_by_type"] == "MAP(VARCHAR, BIGINT)"

    (waiting,) = rows_of(
        runs.folder, "tasks", filters=[("last_state", "=", "PENDING_NODE_ASSIGNMENT")]
    )
    assert dict(waiting["required_resources"]) == {"CPU": 0.5, "GPU": 1}
    assert waiting["label_selector"] == [("zone", "b")]


def test_names_stay_as_they_are_and_secrets_stay_masked(runs):
    names = {task["name"] for task in rows_of(runs.folder, "tasks", columns=["name"])}
    assert {HOSTILE_NAME, WIDE_NAME} < names
    text = "".join(str(rows_of(runs.folder, table.name)) for table in runs.folder.glob("[a-z]*"))
    assert "planted in https://me:<hidden>@example.com" in text
    assert SECRET not in text and runs.sandbox.token not in text
    assert stat.S_IMODE(runs.folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "facts",
    ["", "INSERT INTO facts VALUES ('logs_are_masked', 1), ('shows_env_vars', 1)"],
    ids=["by an old rayscope", "with --show-env-vars"],
)
def test_secrets_that_were_recorded_are_masked(sandbox, facts):
    env = json.dumps({"env_vars": {"TOKEN": SECRET}})
    job = f"UPDATE job_rows SET entrypoint = 'get http://me:{SECRET}@host', runtime_env = '{env}'"
    export(sandbox, "out", changed_copy_of_old(sandbox, f"{job}; {facts}"))
    (job,) = rows_of(sandbox.path / "out", "jobs")
    assert job["entrypoint"] == "get http://me:<hidden>@host"
    assert json.loads(job["runtime_env"]) == {"env_vars": {"TOKEN": "<hidden>"}}


def test_a_live_run_says_so_and_is_replaced_once_it_has_ended(runs):
    (live,) = runs.while_live["runs"]
    assert (live["run"], live["state"], live["outcome"]) == (runs.name, "RECORDING", "RUNNING")
    assert (
        sum(row["count"] for row in runs.while_live["task_totals"] if row["state"] == "FAILED") == 3
    )

    (ended,) = rows_of(runs.folder, "runs", filters=[("run", "=", runs.name)])
    assert (ended["state"], ended["tasks"], ended["failed_tasks"]) == ("KILLED", 5008, 3)
    assert [exception["type"] for exception in json.loads(ended["exceptions"])] == ["ValueError"]
    assert live["exported_ms"] < ended["exported_ms"]


def test_what_retention_deleted_is_named(sandbox):
    (path,) = (ROOT / "tests/history/formats/retired").glob("*.rayscope")
    folder = sandbox.path / "out"
    assert "older ended tasks are only in task_totals" in export(sandbox, folder, path).stderr
    (run,) = rows_of(folder, "runs")
    missing = sum(row["count"] for row in rows_of(folder, "task_totals"))
    missing -= len(rows_of(folder, "tasks"))
    assert dict(run["lost"])["task_details_retired"] == missing > 0


def test_a_repeat_writes_only_what_is_missing(sandbox):
    folder = sandbox.path / "out"
    assert "1 written, 0 unchanged" in export(sandbox, folder, OLD).stderr
    before = files_in(folder)
    assert "0 written, 1 unchanged" in export(sandbox, folder, OLD).stderr
    assert files_in(folder) == before

    shutil.rmtree(folder / "actors")
    assert "1 written, 0 unchanged" in export(sandbox, folder, OLD).stderr
    assert files_in(folder).keys() == before.keys()


def test_an_archive_is_exported_whole_or_filtered_and_a_damaged_run_hides_no_other(runs, sandbox):
    folder = sandbox.path / "out"
    with S3() as s3:
        sandbox.env.update(s3.env)
        old = changed_copy_of_old(sandbox, "INSERT INTO facts VALUES ('logs_are_masked', 1)")
        for path in (runs.path, old):
            sandbox.rayscope("history", "upload", path, "--archive", s3.url)
        export(sandbox, folder, "--archive", s3.url, "--outcome", "FAILED")
        (run,) = rows_of(folder, "runs")
        assert (run["run"], run["url"]) == (runs.name, f"{s3.url}/{runs.name}")
        assert "0 written, 1 unchanged" in export(sandbox, folder, run["url"]).stderr

        s3.put("runs/torn.json", b'{"session_')
        s3.put("runs/hollow.json", s3.get(f"runs/{runs.name}.json"))
        done = export(sandbox, folder, "--archive", s3.url, check=False)
    assert done.returncode == 2
    for text in ("torn is not exported", "hollow is not exported", "1 written, 1 unchanged"):
        assert text in done.stderr
    for table in ("tasks", "actors", "process_samples"):
        assert pq.read_table(folder / table).equals(pq.read_table(runs.folder / table))


def test_an_export_that_is_killed_leaves_the_earlier_one_whole(sandbox):
    cluster = SimulatedCluster(sandbox, 100)
    cluster.add_tasks("ended", 1000)
    folder = sandbox.path / "out"
    export(sandbox, folder)
    before = files_in(folder)
    cluster.add_tasks("ended", 60_000)

    command = [BIN / "rayscope", "history", "export", "--format", "parquet", "-o", folder]
    others = sandbox.processes()
    exporting = sandbox.start(*command)
    wait_for((folder / ".rayscope/unfinished/tasks").exists, interval=0.005)
    exporting.kill()
    wait_for(lambda: not sandbox.processes() - others)
    assert files_in(folder) == before
    assert not (folder / ".rayscope/unfinished").exists()

    export(sandbox, folder)
    (file,) = folder.glob("tasks/*/*")
    assert pq.read_metadata(file).num_row_groups > 1
    ids = pq.read_table(file, columns=["task_id"])["task_id"]
    assert len(ids.unique()) == len(ids) == sum(cluster.task_counts().values())


def test_a_full_disk_is_named_and_leaves_no_file(runs, sandbox):
    disk = sandbox.path / "disk"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=200k none "$0" && "$@"; echo $?; find "$0" -type f -size +0'
    command = ["rayscope", "history", "export", "--format", "parquet", runs.path, disk]
    done = sandbox.run(*unshare("--mount"), "sh", "-c", script, disk, *command)
    assert done.stdout == "2\n"
    assert done.stderr == f"error: cannot write Parquet: {disk}: No space left on device.\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([OLD, "s3://bucket/parquet"], "is not a folder"),
        ([OLD, OLD], "File exists"),
        ([OLD, "out", "--since", "1h"], "does not take --since with the name of a run"),
        (["--archive", OLD.parent, "--outcome", "RUNNING"], "has no run that matches"),
        (["./missing.rayscope"], "missing.rayscope"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(sandbox, words, message):
    done = sandbox.rayscope("history", "export", "--format", "parquet", *words, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert list(sandbox.path.iterdir()) == [sandbox.home]


def test_two_exports_do_not_write_to_one_folder_at_once(sandbox):
    folder = sandbox.path / "out"
    export(sandbox, folder, OLD)
    with (folder / ".rayscope/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another export is writing" in export(sandbox, folder, OLD, check=False).stderr


def test_it_says_what_to_install(sandbox):
    venv = sandbox.path / "venv"
    sandbox.run(sys.executable, "-m", "venv", "--without-pip", venv)
    # The user's own files are never imported.
    (sandbox.path / "pyarrow.py").write_text("raise SystemExit('imported')")

    def error(path):
        done = export(sandbox, "out", OLD, env={"PATH": str(path)}, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        return done.stderr

    assert "no python3 in PATH" in error("/nowhere")
    assert f"the rayscope package is not installed in {venv}" in error(venv / "bin")
    (site,) = venv.glob("lib/*/site-packages")
    (site / "rayscope").symlink_to(ROOT / "python/rayscope")
    assert f"{venv}/bin/python3 -m pip install 'pyarrow>=" in error(venv / "bin")
    assert not (sandbox.path / "out").exists()


def cpu_seconds_of_good(runs):
    query = "SELECT sum(duration_ms) / 2000.0 AS cpu FROM tasks WHERE func_or_class_name = 'good'"
    (row,) = runs.sandbox.rayscope_json("sql", query, "--history", runs.path)
    return pytest.approx(row["cpu"], abs=0.051)


def test_the_duckdb_example(runs):
    text = runs.sandbox.run(sys.executable, EXAMPLES / "with_duckdb.py", runs.folder).stdout
    rows = {
        cells[0]: cells[1:]
        for line in text.replace("│", "").splitlines()
        if (cells := line.split())
    }
    assert rows[runs.name][:2] == ["FAILED", "5008"]
    assert rows["good"][:2] == ["1", "5003"]
    assert float(rows["good"][2]) == cpu_seconds_of_good(runs)
    assert rows["ValueError"][:2] == ["2", "4"]


def test_the_queries_in_the_manual_run(runs):
    queries = re.findall(r"^```sql\n(.*?)^```", (ROOT / "docs/parquet.md").read_text(), re.M | re.S)
    assert queries
    for query in queries:
        assert duckdb.sql(query.replace("rayscope-parquet", str(runs.folder))).shape[0] > 0


def test_the_ray_data_example(runs, sandbox):
    text = sandbox.run(
        sys.executable, EXAMPLES / "with_ray_data.py", runs.folder, timeout=280
    ).stdout
    (seconds,) = re.findall(rf"^{runs.name}  good: 5003 attempts, (\S+) CPU seconds$", text, re.M)
    assert float(seconds) == cpu_seconds_of_good(runs)
    assert f"{runs.name}  bad: 3 attempts" in text
    assert len(set(re.findall(r"^(session_\S+)  ", text, re.M))) == 2
