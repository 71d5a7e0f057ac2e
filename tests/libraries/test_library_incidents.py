"""All the incidents at once, on one cluster whose server has to find them unasked."""

import json
from dataclasses import dataclass

import pytest

from harness import Sandbox, may_lag, wait_for
from harness.doctor import alarms, diagnose, from_an_ended_recording
from harness.libraries import library_stage
from harness.library_incidents import CASES, RESOURCES
from harness.native import NativeCluster
from harness.staging import Stage, words_of

# The first test waits for all the incidents to be staged and found.
pytestmark = pytest.mark.timeout(900)


@dataclass
class Run:
    stage: Stage
    episodes: list
    live: dict
    recorded: dict


def matching(stage, case, findings):
    key = stage.fill(case.texts[0])
    return [one for one in findings if one["code"] == case.code and key in one["summary"]]


def wait_for_all(stage, ask):
    def all_found():
        answer = ask()
        with may_lag():
            for name, case in CASES.items():
                words = [words_of(one) for one in matching(stage, case, alarms(answer))]
                missing = [t for t in map(stage.fill, case.texts) if t not in "".join(words)]
                summaries = [(one["severity"], one["summary"]) for one in answer["findings"]]
                assert not missing, json.dumps([name, missing, words, summaries], indent=1)
        return answer

    return wait_for(all_found, timeout=120, interval=3)


@may_lag()
def all_actors_have_started(sandbox):
    assert sandbox.rayscope_json("list", "actors", "--state=PENDING_CREATION") == []
    return True


@pytest.fixture(scope="module")
def run():
    # Ray would start a worker for each of these made-up CPUs at once.
    on_demand = {"RAY_prestart_worker_first_driver": "0", "RAY_enable_worker_prestart": "0"}
    with Sandbox(on_demand) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False, num_cpus=32, resources=RESOURCES)
        stage = library_stage(cluster)
        for case in CASES.values():
            stage.run(case.workload)
            # With dozens of processes starting at once, the libraries' own timeouts would run out.
            wait_for(lambda: all_actors_have_started(sandbox), timeout=180, interval=0.5)
        episodes = wait_for_all(
            stage, lambda: {"findings": sandbox.rayscope_json("list", "findings", "--detail")}
        )
        live = wait_for_all(stage, lambda: diagnose(sandbox))
        recorded = wait_for_all(stage, lambda: from_an_ended_recording(sandbox))
        yield Run(stage, episodes["findings"], live, recorded)


@pytest.mark.parametrize("name", CASES)
def test_it_is_found_once_with_advice_that_fits(run, name):
    case = CASES[name]
    for answer in (run.live, run.recorded):
        (finding,) = matching(run.stage, case, alarms(answer))
        assert run.stage.fill(case.remedy) in finding["remedy"]
        assert "ray.kill" not in finding["remedy"]


def test_nothing_else_is_ever_blamed(run):
    for findings in (alarms(run.live), alarms({"findings": run.episodes})):
        expected = [one for case in CASES.values() for one in matching(run.stage, case, findings)]
        others = [(one["code"], one["summary"]) for one in findings if one not in expected]
        # An exception is reported as a task's until its library has said whose it is.
        assert [one for one in others if one[0] != "repeated-exception"] == []
    of_tasks = [one for one in run.live["findings"] if one["code"] == "repeated-exception"]
    assert [words_of(one) for one in of_tasks] == []


def test_the_overview_has_a_line_for_each_live_thing_and_no_bookkeeping(run):
    overview, fill = run.live["cluster"], run.stage.fill
    states = {
        line["subject"]["name"] or line["subject"]["id"]: line["state"]
        for line in overview["libraries"]
    }
    assert (states[fill("$stalled")], states[fill("$uneven")]) == ("RUNNING", "RUNNING")
    assert (states["shop"], states["loader"]) == ("RUNNING", "DEPLOYING")
    assert fill("$broken") not in states
    assert overview["experiments"] == {fill("$greedy"): {"RUNNING": 2}}
    assert overview["unseen_libraries"] == []
    assert not {"_StatsActor", "TrainController", "ServeController"} & set(overview["actors"])

    tasks = run.stage.cluster.sandbox.rayscope_json("summary", "tasks")["summary"]
    polls = tasks["RayTrainWorker.poll_status"]["state_counts"]["FINISHED"]
    assert overview["jobs"][0]["finished_tasks"] < polls / 2


def explain(run, *words):
    return run.stage.cluster.sandbox.rayscope_json("explain", *map(run.stage.fill, words))


def test_explain_takes_the_names_of_the_libraries(run):
    assert [one["code"] for one in explain(run, "$Lookup")["findings"]] == ["replica-wedged"]
    assert "request-errors" in [one["code"] for one in explain(run, "app", "shop")["findings"]]
    assert "KeyError: 'shard 7'" in explain(run, "$broken")["reason"]
    assert "read_for_ever" in explain(run, "rank", "$skipping/1")["reason"]
    assert [one["code"] for one in explain(run, "$skipping")["findings"]] == ["peers-waiting"]
    assert explain(run, "operator", "$fetch")["findings"][0]["code"] == "dataset-stalled"


def test_a_replicas_actor_is_neither_idle_nor_killed(run):
    sandbox = run.stage.cluster.sandbox
    for deployment, words in [("$Translate", "of deployment"), ("$Ranker", "FileNotFoundError")]:
        own = run.stage.fill(f"deployment_id={deployment}")
        replica = sandbox.rayscope_json("list", "replicas", "-f", own)[-1]
        reason = explain(run, replica["actor_id"])["reason"]
        assert words in reason
        assert "idle" not in reason
        assert "ray.kill" not in reason


def test_stacks_and_logs_are_found_by_those_names(run):
    def output(*words):
        return run.stage.cluster.sandbox.rayscope(*map(run.stage.fill, words)).stdout

    for thing in (["$Lookup"], ["run", "$skipping"], ["operator", "$fetch"], ["$lonely/0"]):
        assert "read_for_ever" in output("stack", *thing)
    assert "read_for_ever" not in output("stack", "rank", "$skipping/0")
    assert "no features for" in output("logs", "deployment", "$Score")
    assert "the loss is nan" in output("logs", "rank", "$diverging/1", "--err")
    assert run.stage.fill("Map($parse)") in output("logs", "dataset", "$broken")
