import json

import pytest

from harness import fetch
from harness.varied import SECRET


@pytest.fixture(params=[[], ["--direct"]], ids=["served", "direct"])
def sql(request, cli, server):
    return lambda query, *words, **options: cli("sql", query, *request.param, *words, **options)


def test_views_can_be_joined(sql):
    query = """SELECT t.name, count(*) AS n, avg(attempt_number) AS attempt FROM tasks t JOIN nodes USING (node_id)
               WHERE t.state = 'FAILED' AND t.name REGEXP '^ba' GROUP BY 1; -- a comment"""
    assert json.loads(sql(query, "--format", "json").stdout) == [
        {"name": "bad", "n": 3, "attempt": 0.0}
    ]
    assert (
        sql(
            "SELECT sum(count) FROM task_totals WHERE name = 'bad'", "--format", "csv"
        ).stdout.split()[1]
        == "3"
    )
    assert "RUNNING" in sql("SELECT DISTINCT state FROM task_transitions").stdout
    assert sql("SELECT 1 AS a, 2 AS a", "--format", "csv").stdout == "a,a_2\n1,2\n"
    assert SECRET not in sql("SELECT * FROM actors", "--format", "json").stdout


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("DELETE FROM task_rows", "only SELECT"),
        ("DROP VIEW tasks", "only SELECT"),
        ("ATTACH 'other.db' AS other", "only SELECT"),
        ("VACUUM INTO 'copy.db'", "only SELECT"),
        ("PRAGMA database_list", "only SELECT"),
        ("SELECT * FROM pragma_database_list", ""),
        ("SELECT load_extension('x')", "not authorized"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("", "one SELECT"),
        ("SELECT * FROM taks", "Did you mean 'tasks'"),
        ("SELECT length(randomblob(900000000))", "MiB"),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT randomblob(9999) FROM n ORDER BY 1",
            "MiB",
        ),
    ],
)
def test_sql_only_reads_and_is_bounded(cluster, sql, query, hint):
    done = sql(query, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert hint in done.stderr
    assert not list(cluster.sandbox.path.glob("*.db"))


def test_sql_is_bounded_in_time_and_rows(sql):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    assert "timeout" in sql(endless.format("count(*)"), "--timeout", 1, check=False).stderr
    done = sql(endless.format("i"), "--limit", 3)
    assert (done.stdout.split(), "first 3 rows" in done.stderr) == (["i", "1", "2", "3"], True)


def spans(trace):
    return {
        (e["args"]["task_id"], e["cat"], e["name"], round(e["ts"] / 1e6))
        for e in trace
        if e["ph"] == "X"
    }


def test_the_timeline_has_rays_spans_and_the_tasks_that_never_ended(cluster, server, cli):
    theirs = fetch(f"{cluster.dashboard}/api/v0/tasks/timeline", token=cluster.token).json()
    ours = server.get("/api/v0/tasks/timeline")
    assert set() < spans(theirs) < spans(ours)
    assert [e["args"]["state"] for e in ours if e["name"] == "forever"] == ["RUNNING"]
    named = {(e["pid"], e["tid"]) for e in ours if e["name"] == "thread_name"}
    assert all(e["dur"] >= 0 and (e["pid"], e["tid"]) in named for e in ours if e["ph"] == "X")

    cli("timeline", "-f", "name=bad", "-o", "trace.json")
    assert (
        len(
            {
                task_id
                for task_id, *_ in spans(
                    json.loads((cluster.sandbox.path / "trace.json").read_text())
                )
            }
        )
        == 3
    )
    assert cluster.run("from rayscope import state; state.timeline(job_id='ffffff7f')") == []
