"""`rayscope serve --archive`, over the runs of real clusters."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psutil
import pytest
from openapi_spec_validator import validate

from harness import ROOT, Sandbox, Server, fetch, wait_for
from harness.native import NativeCluster
from harness.nightly import JOB, SIGNATURE, run_three_nights
from harness.relay import Relay
from web.api_schema import ApiSchema

TOKEN = "the-token-of-the-server"
OLD_RECORDING = ROOT / "tests/history/formats/1.rayscope"
TASKS = "step = ray.remote(lambda: None); ray.get([step.remote() for _ in range(20)]); None"


@pytest.fixture(scope="module")
def archive(s3_server):
    return s3_server.empty()


@pytest.fixture(scope="module")
def nights(archive):
    """Their heads and those heads' disks are gone."""
    with Sandbox({**archive.env, "RAYSCOPE_ARCHIVE": archive.url}) as heads:
        names = run_three_nights(heads)
    archive.put("runs/torn.json", b'{"rayscope_run": 1, "sta')
    return names


@pytest.fixture(scope="module")
def server(archive, nights):
    with Sandbox(archive.env) as box, Server.of_archive(box, archive.url, token=TOKEN) as running:
        yield running


def names_in(answer):
    return [row["name"] for row in answer["rows"]]


def finished(server, run=None):
    prefix = f"/runs/{quote(run)}" if run else ""
    return server.get(f"{prefix}/api/v1/tasks", state="FINISHED")["matched"]


def test_it_says_which_runs_failed_and_why(server, nights):
    failed = server.get("/api/v1/runs", outcome="FAILED", since="12h")
    assert names_in(failed) == [nights.failed]
    assert "KeyError" in failed["rows"][0]["cause"]
    assert {name: count for name, count in failed["outcomes"].items() if count} == {
        "SUCCEEDED": 2,
        "FAILED": 1,
        "UNKNOWN": 1,
    }
    second = server.get("/api/v1/runs", job=JOB, limit=1, offset=1)
    assert (names_in(second), second["matched"], second["total"]) == ([nights.slow], 3, 4)
    assert server.get(f"/api/v1/runs/{nights.slow}")["rows"] == second["rows"]


def test_a_damaged_run_is_named_and_hides_no_other(server, nights):
    answer = server.get("/api/v1/runs")
    assert set(names_in(answer)) == {"torn", *vars(nights).values()}
    assert "Run torn cannot be read" in answer["warnings"][0]
    assert "torn" in server.fetch("/runs/torn/api/v1/tasks").json()["error"]["message"]
    assert finished(server, nights.good) == 2


def test_it_says_where_else_an_exception_was_seen(server, nights):
    (seen,) = server.get("/api/v1/exceptions", exception="keyerror")["rows"]
    assert seen["signature"] == SIGNATURE
    assert [one["run"] for one in seen["latest_runs"]] == [nights.failed, nights.good]
    assert names_in(server.get("/api/v1/runs", exception=SIGNATURE)) == [nights.failed, nights.good]


def test_it_says_how_a_jobs_duration_has_moved(server, nights):
    (job,) = server.get("/api/v1/jobs")["rows"]
    assert (job["name"], job["runs"], job["succeeded"], job["failed"]) == (JOB, 3, 2, 1)
    failed, slow, good = server.get("/api/v1/job_runs", job=JOB)["rows"]
    assert slow["duration_ms"] >= 6000
    assert slow["change"] == pytest.approx(slow["duration_ms"] / good["duration_ms"] - 1)
    assert (failed["last_good"]["run"], good["last_good"]) == (nights.slow, None)


def test_a_diff_is_with_the_last_good_run_unless_another_is_named(server, nights):
    diff = server.get("/api/v1/diff", b=nights.slow)
    assert (diff["a"]["run"], diff["b"]["run"]) == (nights.good, nights.slow)
    ran_ms = [
        next(work["ran_ms"] for work in diff[side]["work"] if work["name"] == "load")
        for side in "ab"
    ]
    assert (diff["age_ms"], diff["partial"]) == (0, False)
    assert ran_ms[0] < 6000 <= ran_ms[1]
    assert server.get("/api/v1/diff", b=nights.failed)["a"]["run"] == nights.slow
    named = server.get("/api/v1/diff", a=nights.good, a_job=JOB, b=nights.failed)
    assert named["a"] == diff["a"]
    first = server.fetch("/api/v1/diff", {"b": nights.good})
    assert (first.status, "no earlier run" in first.text) == (404, True)


def test_every_answer_matches_its_schema(server, nights):
    document = server.get("/api/v1/openapi.json")
    validate(document)
    schema = ApiSchema(document)
    for route in schema.json_routes():
        path = f"/api/v1/{route}".replace("{id}", nights.failed)
        query = {"b": nights.failed} if route == "diff" else {}
        schema.check(route, server.get(path, **query))
        refusal = server.fetch(path, {"timeout": "never"})
        schema.check(route, refusal.json(), refusal.status)
        assert refusal.status == 400
    assert {field for field in schema.unseen_fields() if not field.startswith("Notes")} == set()


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ("/api/v1/runs?outcom=FAILED", 400, "Did you mean 'outcome'"),
        ("/api/v1/runs?outcome=FAILD", 400, "Did you mean 'FAILED'"),
        ("/api/v1/runs?since=dusk", 400, "since takes a time"),
        ("/api/v1/jobs?limit=-1", 400, "from 0 to 1,000"),
        ("/api/v1/diff", 400, "as b"),
        ("/api/v1/diff?b=nothing", 404, "has no run 'nothing'"),
        ("/api/v1/runs/nothing", 404, "has no run 'nothing'"),
        ("/api/v1/tasks", 404, "Put /runs/RUN before"),
        ("/runs/nothing/api/v1/tasks", 404, "has no run 'nothing'"),
    ],
)
def test_bad_input_is_named(server, target, status, said):
    reply = server.fetch(target)
    assert (reply.status, said in reply.json()["error"]["message"]) == (status, True), reply.text


def test_each_run_has_its_own_api_under_a_link_that_any_server_answers(
    server, archive, nights, sandbox
):
    sandbox.env.update(archive.env, RAYSCOPE_ARCHIVE=archive.url)
    with Server.of_archive(sandbox) as other:
        for night in ("good", "slow"):
            api = f"/runs/{vars(nights)[night]}/api/v1"
            assert other.get(f"{api}/tasks")["rows"] == server.get(f"{api}/tasks")["rows"]
            assert other.get(f"{api}/server")["history"] == f"{archive.url}/{vars(nights)[night]}"
            assert f"the {night} night" in other.fetch(f"{api}/logs/grep?pattern=loading").text
            sql = other.get(f"{api}/sql", query="SELECT count(*) FROM tasks WHERE name = 'load'")
            assert sql["rows"] == [[2]]
            assert any(event["name"].endswith("load") for event in other.get(f"{api}/timeline"))
        moved = other.fetch(f"/runs/{nights.good}")
        assert (moved.status, moved.headers["Location"]) == (308, f"./{nights.good}/")


def test_only_the_pages_need_no_token(server, nights):
    run = f"/runs/{nights.good}"
    for path in ("/api/v1/runs", "/api/v1/archive", "/metrics", f"{run}/api/v1/tasks", f"{run}/x"):
        assert [server.fetch(path, token=token).status for token in (None, "wrong")] == [401, 403]
    # The page of a run does not tell whether there is one.
    pages = [server.fetch(path, token=None) for path in (f"{run}/", "/runs/nothing/")]
    assert [page.status for page in pages] == [200, 200]
    assert pages[0].body == pages[1].body
    assert server.fetch("/api/v1/runs", method="DELETE").status == 405


def test_a_slow_download_holds_up_no_other_request(archive, nights, sandbox):
    with Relay(archive.port) as relay, ThreadPoolExecutor(120) as pool:
        sandbox.env.update(archive.env, AWS_ENDPOINT_URL_S3=relay.endpoint)
        slow = f"/runs/{nights.slow}/api/v1/tasks?timeout=5m"
        with Server.of_archive(sandbox, archive.url) as server:
            with relay.holding(f"/rows/{nights.slow}/") as is_held:
                # More than the server takes at once.
                asked = [pool.submit(server.fetch, slow, timeout=300) for _ in range(120)]
                assert is_held.wait(60)
                wait_for(lambda: sum(one.done() for one in asked) >= 100)
                assert server.fetch(f"/runs/{nights.good}/api/v1/tasks").status == 200
                assert server.fetch("/api/v1/runs").status == 200
                assert not all(one.done() for one in asked)
            assert {one.result().status for one in asked} == {200, 429}
            assert server.metric("rayscope_archive_runs_opened_total") == 2


def test_a_live_run_moves(s3, sandbox):
    sandbox.env.update(s3.env, RAYSCOPE_ARCHIVE=s3.url)
    with Sandbox(s3.env) as elsewhere, Server.of_archive(elsewhere, s3.url) as of_all:
        assert of_all.get("/api/v1/runs")["rows"] == []
        cluster = NativeCluster(sandbox, dashboard=False)
        (run,) = wait_for(lambda: names_in(of_all.get("/api/v1/runs", outcome="RUNNING")))
        assert not wait_for(lambda: of_all.get(f"/runs/{run}/api/v1/server"))["has_ended"]
        with Server.of_recording(elsewhere, f"{s3.url}/{run}") as of_one:
            assert (finished(of_all, run), finished(of_one)) == (0, 0)
            cluster.run(TASKS)
            wait_for(lambda: (finished(of_all, run), finished(of_one)) == (20, 20))
    # What names no run is still a file to record this machine's cluster to.
    with Server.of_recording(sandbox, "new-recording") as attached:
        about = attached.fetch("/api/v1/server", token=cluster.token).json()
        assert about["gcs_address"] == cluster.address
    assert (sandbox.path / "new-recording").exists()


def test_with_no_set_up_it_serves_the_history_folder_and_keeps_few_runs_open(sandbox):
    with Server.of_archive(sandbox) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert server.get("/api/v1/runs")["total"] == 0
        folder = sandbox.home / ".local/state/rayscope"
        folder.mkdir(parents=True, exist_ok=True)
        runs = [f"incident #{number}?" for number in range(12)]
        for name in [*runs, "../outside"]:
            shutil.copy(OLD_RECORDING, folder / f"{name}.rayscope")
        wait_for(lambda: set(names_in(server.get("/api/v1/runs"))) == set(runs))

        tasks = sandbox.rayscope("api", "tasks?state=FINISHED", "--history", OLD_RECORDING).stdout
        assert {finished(server, run) for run in runs} == {json.loads(tasks)["matched"]}
        assert server.metric("rayscope_archive_open_runs") == 8
        files = {file.path for file in psutil.Process(server.process.pid).open_files()}
        assert {run for run in runs if f"{folder}/{run}.rayscope" in files} == set(runs[-8:])

        for name in ("../outside", "../outside.rayscope", str(OLD_RECORDING)):
            assert server.fetch(f"/runs/{quote(name, safe='')}/api/v1/tasks").status == 404
        for path in ("/api/v1/runs", f"/runs/{quote(runs[0])}/api/v1/tasks"):
            for foreign in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
                assert fetch(server.url + path, headers=foreign).status == 403


def test_wrong_settings_stop_it_and_an_outage_does_not(s3, sandbox):
    def refusal(*words, **env):
        ran = sandbox.rayscope("serve", "--port", 0, *words, env=env, check=False)
        assert ran.returncode != 0
        return ran.stderr

    sandbox.env.update(s3.env)
    assert "AWS_SECRET_ACCESS_KEY" in refusal("--archive", s3.url, AWS_SECRET_ACCESS_KEY="wrong")
    assert "no-such-bucket" in refusal("--archive", "s3://no-such-bucket/runs")
    assert "no-such-folder" in refusal("--archive", sandbox.path / "no-such-folder")
    assert "neither --address nor --history" in refusal("--archive", "--history", "latest")
    assert "has no run 'nothing'" in refusal("--history", f"{s3.url}/nothing")

    with Relay(s3.port) as relay:
        sandbox.env["AWS_ENDPOINT_URL_S3"] = relay.endpoint
        with relay.hanging():
            server = Server.of_archive(sandbox, s3.url)
            assert server.get("/api/v1/archive")["url"] == s3.url
            assert server.fetch("/api/v1/runs?timeout=200ms").status in (503, 504)
        with server:
            assert wait_for(lambda: server.get("/api/v1/runs"))["total"] == 0
