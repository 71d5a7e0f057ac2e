import csv
import io
import json
import subprocess
import unicodedata
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from harness import BIN, fetch, free_port, may_lag, wait_for
from harness.varied import HOSTILE_NAME, WIDE_NAME

RESOURCES = [
    "actors",
    "tasks",
    "objects",
    "nodes",
    "workers",
    "placement-groups",
    "jobs",
    "runtime-envs",
    "cluster-events",
]


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


@pytest.mark.parametrize("resource", RESOURCES)
def test_every_format_has_the_same_rows(cli, server, resource):
    def printed(*words):
        return cli("list", resource, "--all", "--detail", *words).stdout

    # These nodes share their event files, so an event has the id of whichever was read last.
    varying = {"age_ms", "duration_ms", *(["node_id"] if resource == "cluster-events" else [])}
    # The figures of processes change by the second, and Direct mode reads them only by name.
    varying |= {"cpu_percent", "memory", "peak_memory", "open_files"}

    def stable(rows):
        return [{k: v for k, v in row.items() if k not in varying} for row in rows]

    @may_lag()
    def same():
        rows = stable(json.loads(printed("--format", "json")))
        assert stable(yaml.safe_load(printed())) == rows != []
        assert stable(map(json.loads, printed("--format", "jsonl").splitlines())) == rows
        assert len(list(csv.DictReader(io.StringIO(printed("--format", "csv"))))) == len(rows)
        assert len(printed("--format", "table").splitlines()) == len(rows) + 1
        direct = stable(json.loads(printed("--format", "json", "--direct")))
        assert sorted(map(json.dumps, direct)) == sorted(map(json.dumps, rows))
        return True

    wait_for(same, timeout=30)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["--state", "failed", "-f", "type=normal_task"], ["bad"] * 3 + ["crash", "flaky"]),
        (["-f", "NAME=bad,crash"], ["bad"] * 3 + ["crash"]),
        (["-f", "name in (crash, slow)"], ["crash", "slow"]),
        (["-f", "name~^fl.*y$", "-f", "attempt>=1"], ["flaky"]),
        (["-f", "duration>1100ms", "-f", "function=forever"], ["forever", "slow"]),
        (["-f", "duration>1h"], []),
        (["-f", "error_message~planted"], ["bad"] * 3),
        (["-f", "required_resources.GPU>=1", "-f", "type=NORMAL_TASK"], ["good"]),
        (["-f", f"name = {HOSTILE_NAME}"], [HOSTILE_NAME]),
        (["-f", "actor=counter"], ["Counter.ping", "counter:Counter.__init__"]),
    ],
)
def test_task_filters(cli_json, words, names):
    assert sorted(task["name"] for task in cli_json("list", "tasks", *words)) == names


def test_sizes_as_people_type_them(cluster, cli_json):
    assert [o["object_id"] for o in cli_json("list", "objects", "-f", "object_size>=10MB")] == [
        cluster.facts["big"]
    ]


def test_sort_columns_and_limit(cli):
    done = cli(
        "list",
        "actors",
        "--sort",
        "name:desc",
        "--columns",
        "name,state",
        "--limit",
        2,
        "--format",
        "csv",
    )
    assert done.stdout == "name,state\nunplaced,PENDING_CREATION\ntwin,ALIVE\n"
    assert "showing 2 of" in done.stderr


def test_live_rows_come_first(cli_json):
    live = [task["live"] for task in cli_json("list", "tasks", "--columns", "live")]
    assert live == sorted(live, reverse=True)
    assert set(live) == {True, False}


def test_an_empty_list_is_one_json_document(cli):
    assert cli("list", "tasks", "-f", "name=nothing", "--format", "json").stdout == "[]\n"


def test_get_on_a_task_gives_every_attempt(cluster, cli_json):
    attempts = cli_json("get", "task", cluster.facts["retried"][:12])
    assert [(a["attempt_number"], a["state"]) for a in attempts] == [(0, "FAILED"), (1, "FINISHED")]
    assert "the first attempt fails" in attempts[0]["error_message"]


@pytest.mark.parametrize("resource", ["tasks", "actors", "objects", "nodes", "placement-groups"])
def test_the_ids_in_a_table_tell_rows_apart_and_can_be_typed(cli, cli_json, server, resource):
    shown = cli("list", resource, "--all", "--columns", "id", "--sort", "id").stdout.split()[1:]
    whole = [
        row.popitem()[1]
        for row in cli_json("list", resource, "--all", "--columns", "id", "--sort", "id")
    ]
    for short, expected in zip(shown, whole):
        assert len(short) < len(expected)
        assert (
            cli("get", resource, short, "--columns", "id", "--format", "csv").stdout.split()[1]
            == expected
        )


def test_names_stand_for_ids(cluster, cli_json):
    assert cli_json("get", "actors", "counter")["actor_id"] == cluster.facts["counter"]
    assert cli_json("get", "actor", "elsewhere/twin")["ray_namespace"] == "elsewhere"
    assert cli_json("get", "job", "job-bad")["status"] == "FAILED"
    assert cli_json("get", "placement-group", "pending")["state"] == "PENDING"


def test_summaries(cluster, cli_json):
    tasks = cli_json("summary", "tasks")["summary"]
    assert tasks["flaky"]["state_counts"] == {"FAILED": 1, "FINISHED": 1}
    assert tasks["good"]["state_counts"]["FINISHED"] == 25
    by_node = cli_json("summary", "actors", "--by", "node", "-f", "name=stranded")["summary"]
    assert list(by_node) == [cluster.facts["dead_node"]]
    assert (
        cli_json("summary", "tasks", "--by", "namespace", "-f", "name=bad")["summary"]["main"][
            "count"
        ]
        == 3
    )
    assert cli_json("summary", "objects")["total_size_bytes"] >= 12_000_000


def test_the_job_option(cli_json):
    job_id = cli_json("list", "tasks", "-f", "name=bad")[0]["job_id"]
    for resource in ("tasks", "actors", "pgs"):
        rows = cli_json("list", resource, "--job", job_id)
        assert {row.get("job_id") or row["creator_job_id"] for row in rows} == {job_id}
    assert "bad" in cli_json("summary", "tasks", "--job", job_id)["summary"]
    assert cli_json("summary", "tasks", "--job", "ffff0000")["summary"] == {}


@pytest.mark.parametrize("form", ["table", "csv"])
@pytest.mark.parametrize(
    "words",
    [
        ["list", "tasks", "-f", "name=bad", "--columns", "name,state"],
        ["summary", "tasks", "-f", "name=bad"],
        ["sql", "SELECT name FROM tasks WHERE name = 'bad'"],
    ],
)
def test_no_header_leaves_only_the_rows(cli, words, form):
    lines = cli(*words, "--format", form, "--no-header").stdout.splitlines()
    assert lines and all(line.startswith("bad") for line in lines)


def test_a_clock_time_is_in_the_users_zone(cli, cli_json):
    (task,) = cli_json("list", "tasks", "-f", "name=slow", "--columns", "start_time_ms")
    started = datetime.fromtimestamp(task["start_time_ms"] / 1000, timezone(timedelta(hours=9)))

    def matches(expression):
        words = ["list", "tasks", "-f", "name=slow", "-f", expression, "--format", "json"]
        return len(json.loads(cli(*words, env={"TZ": "JST-9"}).stdout))

    assert matches(f"start_time={started:%H:%M}") == matches(f"start_time>={started:%H:%M:%S}") == 1
    assert matches(f"start_time<{started:%H:%M}") == 0
    assert matches(f"start_time<{started + timedelta(seconds=1):%Y-%m-%d %H:%M:%S}") == 1


def test_the_lineage_tree(cli):
    lines = cli("summary", "tasks", "--by", "lineage").stdout.splitlines()
    at = next(i for i, line in enumerate(lines) if line.startswith("parent"))
    assert lines[at + 1].split() == ["└", "good", "3", "3", "FINISHED"]


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_tables_fit_the_terminal(cli, columns):
    for words in [["list", resource] for resource in RESOURCES] + [
        ["summary", "tasks"],
        ["summary", "objects"],
    ]:
        table = cli(*words, env={"COLUMNS": str(columns)}).stdout
        assert max(map(width, table.splitlines())) <= columns


def test_wide_characters_keep_columns_aligned(cli):
    table = cli("list", "tasks", "-f", f"name={WIDE_NAME},slow", "--columns", "name,state").stdout
    assert {width(line[: line.index("FINISHED")]) for line in table.splitlines()[1:]} == {12}


def test_names_from_the_cluster_stay_text(cli):
    for form in ["table", "json", "yaml", "csv", "jsonl"]:
        assert "\x1b" not in cli("list", "tasks", "--format", form).stdout
        assert "\x1b" not in cli("summary", "tasks", "--by", "name", "--format", form).stdout
    for form in ["text", "markdown", "json", "yaml"]:
        assert "\x1b" not in cli("report", "01000000", "--format", form).stdout
    rows = csv.DictReader(
        io.StringIO(cli("list", "tasks", "-f", "name~cmd", "--format", "csv").stdout)
    )
    assert [row["name"][:5] for row in rows] == ["'=cmd"]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["list", "tasks", "-f", "state=FAILD"], "Did you mean 'FAILED'"),
        (["list", "tasks", "-f", "stat=FAILED"], "Did you mean 'state'"),
        (["list", "taks"], "Did you mean 'tasks'"),
        (["list", "tasks", "--fromat", "json"], "Did you mean '--format'"),
        (["list", "tasks", "-f", "duration>30"], "30s"),
        (["list", "tasks", "-f", "name~("], "not a regular expression"),
        (["list", "tasks", "-f", "duration"], "in quotes"),
        (["list", "tasks", "--limit", "-1"], "above 0"),
        (["list", "tasks", "--timeout", "soon"], "seconds"),
        (["list", "tasks", "--address", "host:port"], "host:port"),
        (["summary", "tasks", "--by", "colour"], "no column 'colour'"),
        (["list", "tasks", "--sort", "duraton"], "Did you mean 'duration_ms'"),
        (["sql", "SELECT duration FROM tasks"], "Did you mean 'duration_ms'"),
        (["sql", "SELECT a.clas_name FROM actors a"], "Did you mean 'class_name'"),
        (["list", "nodes", "--job", "01000000"], "nodes do not belong to a job"),
        (["list", "tasks", "-f", "start_time>25:61"], "a time such as 08:30"),
        (["logs", "counter", "--since", "lately"], "a duration such as 10m"),
        (["logs", "counter", "--since", "10m"], "not being recorded. Ask for the last lines"),
        (["report", "nightly"], "no job matches"),
        (["diff"], "required"),
        (["diff", "01000000"], "has no earlier run of the job"),
        (["status"], "`rayscope resources`"),
        (["memory"], "`rayscope summary objects`"),
        (["ps"], "`rayscope list processes`"),
        (["get", "actor", "twin"], "in elsewhere"),
        (["get", "task", "ff"], "could be several tasks"),
        (["get", "actor", "nobody"], "no actor matches"),
        (["get", "actor", "f" * 32], "has no actor"),
        (["get", "worker", "ab" * 28], "has no worker"),
        (["get", "pg", "ab" * 18], "has no placement group"),
        (["get", "task", "ab" * 24], "has no task"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(cli, words, hint):
    done = cli(*words, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert hint in done.stderr


def test_watch_shows_it_again(cluster):
    words = [
        "list",
        "nodes",
        "--watch",
        "--interval",
        "10ms",
        "--format",
        "jsonl",
        "--state",
        "DEAD",
    ]
    process = cluster.sandbox.start(BIN / "rayscope", *words, stdout=subprocess.PIPE)
    seen = [json.loads(process.stdout.readline())["node_id"] for _ in range(3)]
    process.kill()
    assert seen == [cluster.facts["dead_node"]] * 3


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rayscope su", "summary"),
        ("rayscope list pl", "placement-groups"),
        ("rayscope list tasks --st", "--state"),
        ("rayscope list tasks -f error_t", "error_type="),
        ("rayscope list tasks -f state=fa", "FAILED"),
    ],
)
def test_bash_completion(sandbox, line, expected):
    script = 'source <(rayscope completion bash); COMP_LINE=$0 COMP_POINT=${#0} _rayscope; echo "${COMPREPLY[@]}"'
    assert sandbox.run("bash", "-c", script, line).stdout.split() == [expected]


class TestFindingTheCluster:
    """From another sandbox, which has the token and knows nothing else of the cluster."""

    @pytest.fixture
    def nodes(self, cluster, sandbox):
        def ask(*words, **env):
            env = {"RAY_AUTH_TOKEN": cluster.token or "", **env}
            return len(sandbox.rayscope_json("list", "nodes", *words, env=env))

        return ask

    def test_by_gcs_server_and_dashboard(self, cluster, server, nodes):
        wait_for(
            lambda: (
                "--gcs-address"
                in fetch(f"{cluster.dashboard}/nodes?view=summary", token=cluster.token).text
            )
        )
        for address in [
            cluster.address,
            server.url,
            server.url[7:],
            cluster.dashboard,
            cluster.dashboard + "/#/overview",
        ]:
            assert nodes("--address", address) == nodes("--address", address, "--direct") == 3

    def test_the_flag_outranks_the_variables(self, cluster, nodes):
        nowhere = f"127.0.0.1:{free_port()}"
        assert nodes(RAY_ADDRESS=cluster.address) == 3
        assert nodes(RAY_ADDRESS=nowhere, RAY_API_SERVER_ADDRESS=cluster.address) == 3
        assert nodes("--address", cluster.address, RAY_API_SERVER_ADDRESS=nowhere) == 3

    def test_the_server_is_used_with_no_flag(self, cli, server):
        before = server.metric("rayscope_api_requests_total")
        cli("list", "nodes", "--direct")
        assert server.metric("rayscope_api_requests_total") == before
        cli("list", "nodes")
        assert server.metric("rayscope_api_requests_total") > before

    @pytest.mark.parametrize("scheme", [None, "", "http://", "ray://"])
    def test_no_cluster_is_one_line_and_exit_3(self, sandbox, scheme):
        address = [] if scheme is None else ["--address", f"{scheme}127.0.0.1:{free_port()}"]
        done = sandbox.rayscope("list", "nodes", *address, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (3, 1)
        assert "no Ray cluster" in done.stderr
