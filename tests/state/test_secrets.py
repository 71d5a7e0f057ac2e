"""A secret in a runtime environment is in no answer, on any route or command, unless asked for."""

import json

import pytest

from harness import Server
from harness.varied import SECRET

HOLDERS = ["actors", "tasks", "jobs", "runtime_envs"]
FORMATS = ["json", "jsonl", "yaml", "csv"]


def holder_ids(server):
    (actor,) = server.get("/api/v1/actors", name="counter")["rows"]
    (task,) = server.get("/api/v1/tasks", actor_id=actor["actor_id"], type="ACTOR_CREATION_TASK")[
        "rows"
    ]
    return {"actor": actor["actor_id"], "task": task["task_id"], "job": "job-ok"}


def http_answers(server):
    """The text of every route that needs no argument, and of those about the secret's holders."""
    document = server.get("/api/v1/openapi.json")["paths"]
    paths = [path for path in document if "{" not in path]
    for resource in HOLDERS:
        paths += [f"/api/{version}/{resource}?detail=true" for version in ("v0", "v1")]
        paths.append(f"/api/v1/sql?query=SELECT+*+FROM+{resource}")
    for kind, holder in holder_ids(server).items():
        paths += [f"/api/v1/{kind}s/{holder}", f"/api/v1/explain/{holder}"]
    paths += ["/api/jobs/", "/api/jobs/job-ok", "/metrics"]
    paths.append("/api/v1/actors/summary?by=serialized_runtime_env")
    return {path: server.fetch(path).text for path in paths}


def test_no_route_shows_it(cluster, server):
    with Server(cluster, "--show-env-vars") as showing:
        shown = {path for path, text in http_answers(showing).items() if SECRET in text}
    # Otherwise the check below could not fail.
    for resource in HOLDERS:
        assert {f"/api/{version}/{resource}?detail=true" for version in ("v0", "v1")} <= shown
        assert f"/api/v1/sql?query=SELECT+*+FROM+{resource}" in shown
    assert {"/api/jobs/", "/api/jobs/job-ok"} <= shown

    answers = http_answers(server)
    assert [path for path, text in answers.items() if SECRET in text] == []
    assert [path for path in shown if "<hidden>" not in answers[path]] == []


@pytest.mark.parametrize("mode", [[], ["--direct"]], ids=["served", "direct"])
def test_no_command_shows_it(cli, server, mode):
    holders = holder_ids(server)
    telling = [["get", kind, holder] for kind, holder in holders.items()]
    for resource in HOLDERS:
        telling += [["list", resource, "--all", "--detail", "--format", name] for name in FORMATS]
        telling.append(["sql", f"SELECT * FROM {resource}", "--format", "json"])
    for words in telling:
        assert SECRET in cli(*words, "--show-env-vars", *mode).stdout, words

    others = [["explain", holder] for holder in holders.values()]
    others += [["doctor"], ["doctor", "--format", "json"], ["timeline"], ["resources", "--detail"]]
    catalog = server.get("/api/v1/catalog")["resources"]
    others += [["list", resource["name"], "--all", "--detail"] for resource in catalog]
    for words in telling + others:
        done = cli(*words, *mode, check=False)
        assert done.returncode in (0, 1) and done.stdout, (words, done.stderr)
        assert SECRET not in done.stdout + done.stderr, words


def test_a_filter_cannot_guess_it(cli_json):
    words = ["list", "actors", "-f", f"serialized_runtime_env~{SECRET[:4]}"]
    assert cli_json(*words) == []
    assert "counter" in [actor["name"] for actor in cli_json(*words, "--show-env-vars")]


def test_only_the_values_are_hidden(cli_json):
    masked = cli_json("get", "actor", "counter")["serialized_runtime_env"]
    assert json.loads(masked)["env_vars"] == {"TOKEN": "<hidden>"}
