"""Each tool on a real cluster with a stuck and failing job, and on that cluster's recording."""

import functools
import json
import re
import signal
import subprocess

import pytest

from harness import BIN, ROOT, Sandbox, may_lag, wait_for
from harness.assistant import Assistant
from harness.native import NativeCluster

SECRET = "hf_0nlyForTheJob"
PLAIN_VALUE = "a-plain-value"
WORKLOAD = r"""
import sys, threading

@ray.remote(num_cpus=0, runtime_env={"env_vars": {"HF_TOKEN": secret, "REGION": plain}})
class Talker:
    def talk(self):
        for n in range(3000):
            sys.stdout.buffer.write(b'line %d "quoted" \xff\xfe %s\n' % (n, b"." * (n % 60)))
        sys.stdout.flush()
        for text in [
            "first " + "x" * 20_000 + " last",
            "".join(f"\r\x1b[32m{n}%\x1b[0m" for n in range(101)),
            "leak: " + os.environ["HF_TOKEN"],
            "leak: postgres://me:hunter2hunter2@db/x",
            "leak: " + str({"env_vars": {"REGION": os.environ["REGION"]}}),
            "leak: " + open(os.path.expanduser("~/.ray/auth_token")).read(),
        ]:
            print(text, file=sys.stderr, flush=True)

    def wait_for_the_lock(self):
        threading.Event().wait()

@ray.remote(max_retries=0)
def parse(n):
    raise ValueError(f"bad row {n} " + "y" * 60_000 + f" {secret} the end")

talker = Talker.options(name="talker").remote()
ray.get(talker.talk.remote())
step = ray.remote(lambda: None)
ray.get([step.options(name=f"step_{n % 300}").remote() for n in range(1500)])
failed = [parse.remote(n) for n in range(30)]
ray.wait(failed, num_returns=30)
stuck = [talker.wait_for_the_lock.remote(), step.options(name="train", num_gpus=8).remote()]
ray.get_runtime_context().get_job_id()
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False, auth=True)
        cluster.job = cluster.run(WORKLOAD, secret=SECRET, plain=PLAIN_VALUE)
        yield cluster


@pytest.fixture(scope="module")
def assistant(cluster):
    # The user's shell may reveal env_vars. An assistant's tools must not.
    with Assistant(cluster.sandbox, env={"RAYSCOPE_SHOW_ENV_VARS": "1"}) as assistant:
        yield assistant


@pytest.fixture(scope="module", params=["live", "recorded"])
def ask(request, assistant):
    run = (
        None if request.param == "live" else wait_for(lambda: assistant("runs")["rows"])[0]["name"]
    )
    ask = functools.partial(assistant, run=run)
    wait_for(lambda: ask("list", resource="tasks", filter=["live=true"])["matched"] == 2)
    wait_for(lambda: ask("list", resource="tasks", filter=["live=false"])["matched"] == 1532)
    raised = ["exception_type=ValueError"]
    wait_for(lambda: ask("list", resource="tasks", filter=raised)["matched"] == 30)
    wait_for(lambda: ask("logs", actor="talker", err=True).get("text", "").count("leak") == 4)
    wait_for(lambda: "line 2999" in ask("logs", actor="talker").get("text", ""))
    return ask


def test_doctor_and_explain_name_the_causes(ask):
    def findings():
        found = ask("doctor")["findings"]
        with may_lag():
            for words in ("Task train", "30 tasks of parse failed with ValueError"):
                assert any(words in finding["summary"] for finding in found), found
        return found

    (failed,) = [f for f in wait_for(findings) if f["code"] == "repeated-exception"]
    assert ask("list", resource="tasks", filter=failed["task_filters"])["matched"] == 30
    (waiting,) = ask("list", resource="tasks", filter="name=train")["rows"]
    assert "GPU" in json.dumps(ask("explain", id=waiting["task_id"][:16]))


def test_a_list_is_short_by_default_and_has_exact_totals(ask):
    page = ask("list", resource="tasks")
    assert (len(page["rows"]), page["matched"]) == (20, 1534) and "cut" not in page
    assert not any(value in (None, "") for row in page["rows"] for value in row.values())
    assert ask("list", resource="tasks", filter=["name=absent"])["rows"] == []
    (row,) = ask("list", resource="tasks", columns=["name", "creation_time"], limit=1)["rows"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\+\d\d:\d\d", row["creation_time_ms"])


@pytest.mark.parametrize("sort", ["", "name"])
def test_pages_that_are_too_large_skip_no_row(ask, sort):
    page = ask("list", resource="tasks", filter=["name~^step_"], sort=sort, limit=10_000)
    assert "next_cursor has the rest" in page["note"]
    ids = [row["task_id"] for row in page["rows"]]
    while "next_cursor" in page:
        page = ask("list", resource="tasks", cursor=page["next_cursor"], limit=10_000)
        ids += [row["task_id"] for row in page["rows"]]
    assert len(ids) == len(set(ids)) == 1500


def test_huge_errors_keep_their_ends(ask):
    page = ask("list", resource="tasks", filter=["state=FAILED"], detail=True, limit=30)
    assert page["matched"] == 30 and "`columns`" in page["cut"]
    got = ask("get", resource="task", id=page["rows"][0]["task_id"])
    message = got["rows"][0]["error_message"]
    assert re.search(r"^User exception:\ny+\[… \d+ bytes cut …\]y+ <hidden> the end", message)
    assert len(message) > 5000 and "substr()" in got["cut"]


def test_a_summary_keeps_its_totals_and_its_largest_groups(ask):
    summary = ask("summary", resource="tasks", by="name")
    assert summary["matched"] == summary["count"] == 1534
    assert summary["state_counts"]["FAILED"] == 30
    *groups, mark = summary["groups"]
    assert (groups[0]["group"], groups[0]["count"]) == ("parse", 30)
    assert mark == f"[… {305 - len(groups)} more cut …]"
    assert ask("summary", resource="tasks", by="lineage")["matched"] == 1534


def test_sql(ask):
    counted = ask("sql", query="SELECT count(*) n, NULL FROM tasks WHERE state = 'FAILED'")
    assert (counted["columns"], counted["rows"]) == (["n", "NULL"], [[30, None]])
    assert ask("sql", query="SELECT name FROM tasks")["truncated"]
    wide = ask("sql", query="SELECT * FROM tasks", limit=2000)
    *rows, mark = wide["rows"]
    assert {len(row) for row in rows} == {len(wide["columns"])} and "more cut" in mark


def numbers_in(page):
    return [int(number) for number in re.findall(r"^line (\d+) ", page.get("text", ""), re.M)]


def test_a_log_is_read_in_pages_both_ways(ask):
    last = ask("logs", actor="talker")
    assert numbers_in(last) == list(range(2950, 3000)) and "err=true" in last["note"]
    assert numbers_in(ask("logs", file=last["file"])) == numbers_in(last)
    for way, place in [("earlier", {}), ("later", {"line": 1})]:
        page = ask("logs", actor="talker", lines=100_000, **place)
        seen = set(numbers_in(page))
        assert 100 < len(seen) < 3000
        while way in page:
            page = ask("logs", cursor=page[way], lines=100_000)
            seen.update(numbers_in(page))
        assert seen == set(range(3000))


def test_a_match_leads_to_its_place_in_the_log(ask):
    (match,) = ask("search_logs", pattern="^line 1234 ")["matches"]
    line = int(match["lines"][0].partition(":")[0])
    page = ask("logs", node=match["node"], file=match["file"], line=line, lines=3)
    assert numbers_in(page) == [1234, 1235, 1236]
    many = ask("search_logs", pattern="^line ", limit=2000)
    assert many["found"] == 2000 and "more matches" in many["capped"] and "cut" in many
    assert ask("search_logs", pattern="no line has this")["matches"] == []
    assert match["file"] in json.dumps(ask("log_files", glob="worker-*.out"))
    assert "raylet.out" in ask("log_files")["nodes"][0]["files"]["raylet"]


def test_long_lines_and_progress_bars_take_little_room(ask):
    text = ask("logs", actor="talker", err=True)["text"]
    assert re.search(r"^first x+\[… \d+ bytes cut …\]x+ last\n100%\n", text, re.M)


def test_secrets_stay_hidden(cluster, ask):
    answers = [
        ask("logs", actor="talker", err=True),
        ask("search_logs", pattern="leak"),
        ask("search_logs", pattern="REGION"),
        ask("sql", query="SELECT substr(error_message, -50) FROM tasks WHERE name = 'parse'"),
        ask("get", resource="actor", id="talker"),
        ask("sql", query="SELECT serialized_runtime_env FROM actors"),
    ]
    for text in map(json.dumps, answers):
        assert "<hidden>" in text
        assert [s for s in (SECRET, PLAIN_VALUE, "hunter2", cluster.token) if s in text] == []


def test_report_diff_top_and_resources(cluster, ask):
    report = ask("report", job=cluster.job)
    assert report["job"]["wall_ms"] > 0 and report["work"]
    assert ask("diff", a=cluster.job, b=cluster.job)["verdict"] == "no real difference"
    assert ask("resources")["resources"]["CPU"]["total"] == 2
    wait_for(lambda: "Talker" in {group["name"] for group in ask("top", by="class")["groups"]})


def test_a_stack_shows_where_an_actor_waits(assistant):
    wait_for(lambda: "wait_for_the_lock" in json.dumps(assistant("stack", actor="talker")))


def test_the_smallest_budget_holds_without_a_server(cluster):
    with Assistant(cluster.sandbox, "--direct", "--max-answer", "4KB", budget=4000) as small:
        page = small("list", resource="tasks", limit=100)
        whole = json.loads(cluster.sandbox.rayscope("api", "tasks", "--direct").stdout)
        assert page.get("warnings", []) == whole["warnings"] and page["matched"] == whole["matched"]
        assert small("list", resource="workers", detail=True, limit=1)["next_cursor"]
        assert small("doctor")["findings"]
        assert numbers_in(small("logs", actor="talker", lines=1000))[-1] == 2999


def test_one_session_outlasts_a_cluster(sandbox):
    with Assistant(sandbox) as assistant:
        assert "`runs`" in assistant.error("doctor")
        command = [BIN / "rayscope", "run", "--", "python", ROOT / "examples/hung_job.py"]
        job = sandbox.start("env", "--default-signal=INT", *command, stdout=subprocess.PIPE)
        wait_for(lambda: "resources-held" in json.dumps(assistant("doctor")["findings"]))

        job.send_signal(signal.SIGINT)
        job.wait(60)
        (run,) = wait_for(lambda: assistant("runs", state="ENDED")["rows"])
        assert assistant("doctor", run=run["name"])["cluster"]["has_ended"]
        assert (
            assistant("list", resource="tasks", filter="name=save", run=run["name"])["matched"] == 2
        )
        wait_for(lambda: assistant.call("doctor")[0])
