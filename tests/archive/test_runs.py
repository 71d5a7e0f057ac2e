"""One nightly job on three clusters that share an archive: it works, fails, and fails again."""

import json
import shutil
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from harness import Sandbox, wait_for
from harness.head import StartedHead
from harness.native import RAYSCOPE_RUN
from harness.sandbox import ROOT
from harness.waiting import may_lag

SCRIPT = """
import os, sys, ray

@ray.remote
def parse(row):
    return row["price"]

@ray.remote(num_cpus=0)
class Loader:
    def __init__(self):
        raise OSError("cannot open https://etl:hunter2hunter2@db.example/ \\x1b]0;title\\x07")

if "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:
    ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=200 << 20)
is_good = sys.argv[2].endswith("01")
if not is_good:
    loader = Loader.remote()
    ray.wait([loader.__ray_ready__.remote()])
refs = [parse.remote({"price": 1} if is_good or n > 1 else {}) for n in range(5)]
ray.wait(refs, num_returns=5)
ray.get(refs)
"""
JOB = "etl.py --day *"
SIGNATURE = "KeyError at etl.py in parse"


@pytest.fixture(scope="module")
def nights(s3_server):
    s3 = s3_server.empty()
    with Sandbox({**s3.env, "RAYSCOPE_ARCHIVE": s3.url}) as sandbox:

        def command(day):
            # Each night has its own folder, and its own line numbers.
            script = sandbox.path / f"checkout-{day}" / "etl.py"
            script.parent.mkdir()
            script.write_text("\n" * day + SCRIPT)
            return [sandbox.python, script, "--day", f"2027-01-0{day}"]

        for day in (1, 2):
            sandbox.run(*RAYSCOPE_RUN, *command(day), check=False)
        head = StartedHead(sandbox, auth=False)
        submit = ["job", "submit", "--address", head.dashboard, "--submission-id", "third"]
        head.ray(*submit, "--", *command(3), check=False)

        def all_are_there():
            runs = sandbox.rayscope_json("history")
            with may_lag():
                assert [run["state"] for run in runs] == ["RECORDING", "ENDED", "ENDED"]
                assert (runs[0]["outcome"], len(runs[0]["exceptions"])) == ("FAILED", 2)
                assert sum(exception["count"] for exception in runs[0]["exceptions"]) == 3
            return runs

        live, bad, good = wait_for(all_are_there)
        yield SimpleNamespace(s3=s3, head=sandbox, live=live, bad=bad, good=good)


@pytest.fixture
def laptop(nights, sandbox):
    """Another machine, which has only the keys."""
    sandbox.env.update(nights.s3.env)
    return sandbox


def names(sandbox, *words, **options):
    return [run["name"] for run in sandbox.rayscope_json("history", *words, **options)]


def refusal(sandbox, *words, **options):
    done = sandbox.rayscope(*words, check=False, **options)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_the_list_says_which_runs_failed_and_why(nights, laptop):
    assert (nights.good["outcome"], nights.good["cause"]) == ("SUCCEEDED", None)
    assert (nights.good["tasks"], nights.good["failed_tasks"]) == (5, 0)
    assert nights.bad["cause"] == "Job 01000000 failed: KeyError: 'price'"
    assert nights.live["cause"] == "Job third failed: KeyError: 'price'"
    assert "job-failed" in [finding["code"] for finding in nights.bad["findings"]]
    for run, status in [
        (nights.good, "SUCCEEDED"),
        (nights.bad, "FAILED"),
        (nights.live, "FAILED"),
    ]:
        assert [(job["name"], job["status"]) for job in run["jobs"]] == [(JOB, status)]

    table = laptop.rayscope("history", "--archive", nights.s3.url).stdout
    (line,) = (line for line in table.splitlines() if line.startswith(nights.bad["name"]))
    for cell in ("ENDED", "FAILED", JOB, "actor-init-failed", nights.bad["cause"]):
        assert cell in line


def test_a_recording_is_summarized_as_its_upload_was(nights):
    live, bad, good = nights.head.rayscope_json("history", "--local")
    assert live["state"] == "RECORDING"
    for local, uploaded in [(bad, nights.bad), (good, nights.good)]:
        for key in ("session_name", "outcome", "cause", "tasks", "jobs", "exceptions"):
            assert local[key] == uploaded[key]


def test_filters_narrow_the_list(nights, laptop):
    live, bad, good = (run["name"] for run in (nights.live, nights.bad, nights.good))
    for words, expected in [
        (["--outcome", "failed"], [live, bad]),
        (["--outcome", "failed", "--state", "ended"], [bad]),
        (["--since", nights.good["last_seen_ms"] + 1], [live, bad]),
        (["--until", nights.bad["started_ms"] - 1], [good]),
        (["--job", "etl.py", "--since", "1h", "--limit", 2], [live, bad]),
        (["--job", "third"], [live]),
        (["--job", "etl"], []),
        (["--finding", "job-failed", "--state", "ENDED,KILLED"], [bad]),
        (["--exception", SIGNATURE], [live, bad]),
        (["--text", "--day 2027-01-02"], [bad]),
    ]:
        assert names(laptop, "--archive", nights.s3.url, *words) == expected, words
    assert "Did you mean 'FAILED'?" in refusal(laptop, "history", "--outcome", "faild")
    assert "since takes a time" in refusal(laptop, "history", "--since", "lately")


def test_an_exception_is_found_again_although_its_line_moved(nights, laptop):
    rows = laptop.rayscope_json("history", "exceptions", "--archive", nights.s3.url)
    assert [(row["signature"], row["runs"], row["count"]) for row in rows] == [
        (SIGNATURE, 2, 4),
        ("OSError at etl.py in __init__", 2, 2),
    ]
    assert nights.live["exceptions"][0]["site"] != nights.bad["exceptions"][0]["site"]


def test_no_secret_reaches_a_summary_and_no_escape_the_terminal(nights, laptop):
    stored = b"".join(nights.s3.get(key) for key in nights.s3.keys("runs/"))
    assert b"db.example" in stored
    assert b"hunter2" not in stored
    table = laptop.rayscope("history", "exceptions", "--archive", nights.s3.url).stdout
    assert "]0;title" in table
    assert "\x1b" not in table


def test_a_job_is_compared_with_its_last_good_run(nights, laptop):
    archive = ["--archive", nights.s3.url]
    (job,) = laptop.rayscope_json("history", "jobs", *archive)
    assert (job["name"], job["runs"], job["succeeded"], job["failed"]) == (JOB, 3, 1, 2)
    times = laptop.rayscope_json("history", "jobs", "--job", "etl.py", *archive)
    last_good = {"run": nights.good["name"], "id": "01000000"}
    assert [row["last_good"] for row in times] == [last_good, last_good, None]

    def sides(sandbox, *words):
        answer = sandbox.rayscope_json("diff", *words)
        return answer["a"]["session_name"], answer["b"]["session_name"]

    good, bad, live = (run["session_name"] for run in (nights.good, nights.bad, nights.live))
    assert sides(laptop, nights.bad["url"]) == (good, bad)
    assert sides(laptop, nights.bad["url"], f"{nights.live['url']}:third") == (bad, live)
    assert sides(nights.head, "third") == (good, live)
    assert "no earlier run of the job" in refusal(laptop, "diff", nights.good["url"])


def test_a_run_is_named_by_its_url_its_name_its_session_or_a_time(nights, laptop):
    def session(typed):
        return json.loads(laptop.rayscope("api", "doctor", "--history", typed).stdout)["cluster"][
            "session_name"
        ]

    bad = nights.bad
    assert session(bad["url"]) == bad["session_name"]
    assert session(f"{nights.s3.url}/latest") == nights.live["session_name"]
    assert "has no run 'other'" in refusal(
        laptop, "list", "jobs", "--history", f"{nights.s3.url}/other"
    )
    laptop.env["RAYSCOPE_ARCHIVE"] = nights.s3.url
    for typed in (bad["name"], bad["session_name"], bad["jobs"][0]["start_ms"]):
        assert session(typed) == bad["session_name"]
    log = laptop.rayscope("logs", "job", "01000000", "--history", bad["name"]).stdout
    assert "KeyError: 'price'" in log


def test_an_archived_run_is_exported_as_one_file(nights, laptop):
    path = laptop.rayscope("history", "export", nights.bad["url"]).stdout.strip()
    assert path == f"{nights.bad['name']}-export.rayscope"
    (listed,) = laptop.rayscope_json("history", "--archive", laptop.path)
    assert (listed["path"], listed["jobs"]) == (str(laptop.path / path), nights.bad["jobs"])


def test_the_sdk_lists_runs_and_reads_them(nights, laptop):
    since = datetime.fromtimestamp(nights.bad["started_ms"] / 1000, timezone.utc)
    program = f"""
import datetime, json
from rayscope import state

(run,) = state.list_runs({nights.s3.url!r}, state="ENDED", since={since!r})
tasks = state.list_tasks(run.url, filters=[("exception_type", "=", "KeyError")])
exceptions = state.list_exceptions({nights.s3.url!r}, exception="keyerror")
times = state.list_job_runs("etl.py", {nights.s3.url!r})
good = state.diff_runs(run.url).a["session_name"]
try:
    state.list_runs(outcome="")
except state.InvalidArgument:
    print(json.dumps([run.name, len(tasks), exceptions[0]["runs"], len(times), good]))
"""
    answer = json.loads(laptop.run(laptop.python, "-c", program).stdout)
    assert answer == [nights.bad["name"], 2, 2, 3, nights.good["session_name"]]


def test_a_damaged_run_is_named_and_hides_no_other(nights, laptop, s3):
    local = nights.head.rayscope_json("history", "--local")[-1]["path"]
    url = laptop.rayscope("history", "upload", local, "--archive", s3.url).stdout.strip()
    assert url == f"{s3.url}/{nights.good['name']}"
    whole = s3.get(f"runs/{nights.good['name']}.json")
    s3.put("runs/torn.json", whole[:-20])
    s3.put("runs/newer.json", b'{"rayscope_run": 99}')

    done = laptop.rayscope("history", "--archive", s3.url, "--outcome", "SUCCEEDED")
    assert nights.good["name"] in done.stdout
    assert "Run torn cannot be read: its summary is damaged" in done.stderr
    assert "Run newer cannot be read: its summary has format 99" in done.stderr
    assert len(laptop.rayscope_json("list", "tasks", "--history", f"{s3.url}/latest")) == 5


def test_prune_deletes_the_oldest_and_never_a_live_run(nights, laptop, s3):
    for run in nights.head.rayscope_json("history", "--local", "--state", "ENDED"):
        laptop.rayscope("history", "upload", run["path"], "--archive", s3.url)
    bad, good = laptop.rayscope_json("history", "--archive", s3.url)
    keys = s3.keys()
    prune = ["history", "prune", "--archive", s3.url]
    one_fits = ["--max-size", f"{bad['size_bytes']}B"]

    assert laptop.rayscope(*prune, *one_fits, "--dry-run").stdout == f"{good['url']}\n"
    assert laptop.rayscope(*prune, "--older-than", "1d").stdout == ""
    assert "with its unit" in refusal(laptop, *prune, "--max-size", "100")
    assert "say what to delete" in refusal(laptop, *prune)
    assert "does not take 'latest'" in refusal(laptop, *prune, "latest", *one_fits)
    assert "say where to delete" in refusal(nights.head, "history", "prune", *one_fits)
    assert s3.keys() == keys

    assert laptop.rayscope(*prune, *one_fits).stdout == f"{good['url']}\n"
    assert s3.keys() == [key for key in keys if good["name"] not in key]

    for place in (["--archive", nights.s3.url], ["--local"]):
        done = nights.head.rayscope("history", "prune", *place, "--max-size=1B", "--job=third")
        assert (done.stdout, "is live" in done.stderr) == ("", True)
        assert len(names(nights.head, *place)) == 3


def test_prune_leaves_the_users_own_files(sandbox):
    folder = sandbox.home / ".local/state/rayscope"
    folder.mkdir(parents=True)
    for name in ("session_old", "incident"):
        shutil.copy(ROOT / "tests/history/formats/1.rayscope", folder / f"{name}.rayscope")
    (folder / "session_notes.rayscope").write_text("not a recording")
    done = sandbox.rayscope("history", "prune", "--max-size", "1B")
    assert done.stdout == f"{folder}/session_old.rayscope\n"
    assert sorted(path.stem for path in folder.iterdir()) == ["incident", "session_notes"]


def test_an_archive_that_cannot_be_read_is_an_error_and_not_an_empty_list(nights, laptop):
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong"}
    done = laptop.rayscope("history", "--archive", nights.s3.url, env=wrong, check=False)
    assert (done.returncode, "AWS_SECRET_ACCESS_KEY" in done.stderr) == (3, True)
    assert "there is no folder" in refusal(laptop, "history", "--archive", laptop.path / "none")
