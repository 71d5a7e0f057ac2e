import sys

import pytest

from harness.libraries import LIBRARY_RESOURCES
from harness.varied import HOSTILE_NAME
from rayscope import state

# tests/libraries checks the others, on a cluster that has rows of them.
CORE_ITERATORS = [
    name
    for name in state.__all__
    if name.startswith("iter_") and name.removeprefix("iter_") not in LIBRARY_RESOURCES
]


@pytest.fixture(autouse=True, params=["served", "direct"])
def environment(request, cluster, server, monkeypatch):
    for name in [
        "RAY_AUTH_TOKEN",
        "RAY_AUTH_TOKEN_PATH",
        "RAY_AUTH_MODE",
        "RAY_API_SERVER_ADDRESS",
    ]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(cluster.sandbox.home))
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    # Showing secrets takes the path that has no server.
    monkeypatch.setenv("RAYSCOPE_SHOW_ENV_VARS", str(request.param == "direct"))


@pytest.mark.filterwarnings("ignore:.*is dead")
def test_every_list_gives_its_class():
    for rows, row_class in [
        (state.list_actors(), state.ActorState),
        (state.list_placement_groups(), state.PlacementGroupState),
        (state.list_nodes(), state.NodeState),
        (state.list_jobs(), state.JobState),
        (state.list_workers(), state.WorkerState),
        (state.list_tasks(), state.TaskState),
        (state.list_objects(), state.ObjectState),
        (state.list_runtime_envs(), state.RuntimeEnvState),
        (state.list_cluster_events(), state.ClusterEventState),
    ]:
        assert {type(row) for row in rows} == {row_class}


def test_filters_detail_and_limit():
    with pytest.warns(state.StateWarning, match="Only 2 of 3 tasks") as warned:
        failed = state.list_tasks(
            filters=[("name", "=", "bad"), ("state", "=", "FAILED")], detail=True, limit=2
        )
    assert [warning.filename for warning in warned] == [__file__]
    assert ["planted fault" in task.error_message for task in failed] == [True, True]
    assert failed[0]["name"] == failed[0].get("name") == dict(failed[0])["name"] == "bad"
    assert state.list_tasks(filters=[("name", "=", "bad")])[0].error_message is None
    assert len(state.list_tasks(filters=[("name", "=", ["crash", HOSTILE_NAME])])) == 2
    assert state.list_tasks(filters=[("name", "=", "bad,crash")]) == []
    assert len(state.list_nodes(filters=[("is_head_node", "=", True), "age>0s"])) == 1


@pytest.mark.filterwarnings("error")
def test_a_limit_that_cuts_nothing_gives_no_warning():
    assert len(state.list_tasks(filters=["name=bad"], limit=3)) == 3


@pytest.mark.filterwarnings("ignore:.*is dead", "ignore:.*Ray's own agent")
@pytest.mark.parametrize("name", CORE_ITERATORS)
def test_every_list_says_when_it_is_cut(name, request):
    if name == "iter_findings" and "direct" in request.node.name:
        with pytest.warns(state.StateWarning, match="Only a server keeps findings"):
            assert state.list_findings() == []
        return
    with pytest.warns(state.StateWarning, match=rf"Only 0 of [1-9].*{name}\(\)"):
        assert getattr(state, name.replace("iter_", "list_"))(limit=0) == []


def test_iterators_page_through_everything():
    def attempts(tasks):
        return [(task.task_id, task.attempt_number) for task in tasks]

    assert attempts(state.iter_tasks(page_size=7, sort="id,attempt")) == sorted(
        attempts(state.list_tasks(limit=20_000))
    )


def test_gets(cluster):
    assert [attempt.state for attempt in state.get_task(cluster.facts["retried"])] == [
        "FAILED",
        "FINISHED",
    ]
    (crashed,) = state.list_tasks(filters=["name=crash"])
    assert state.get_task(crashed.task_id).error_type == "WORKER_DIED"
    assert state.get_worker(crashed.worker_id).is_alive is False
    assert state.get_actor(id=cluster.facts["counter"]).is_detached
    assert state.get_node(cluster.facts["dead_node"]).state == "DEAD"
    assert state.get_job("job-ok").metadata == {"team": "a"}
    assert len(state.get_placement_group("created").bundles) == 2
    assert state.get_actor("ab" * 16) is None
    with pytest.warns(state.StateWarning, match="is dead") as warned:
        assert state.get_objects(cluster.facts["big"])[0].object_size > 12_000_000
    assert {warning.filename for warning in warned} == {__file__}


@pytest.mark.filterwarnings("ignore:.*is dead")
def test_summaries():
    tasks = state.summarize_tasks()
    assert tasks.cluster.summary["bad"].run_time["runs"] == 3
    assert tasks.cluster.summary["bad"] == state.TaskSummaryPerFuncOrClassName(
        "bad", "NORMAL_TASK", {"FAILED": 3}, 3
    )
    assert tasks["cluster"]["summary"]["bad"]["state_counts"] == {"FAILED": 3}
    tree = state.summarize_tasks(by="lineage").cluster.summary
    assert [
        (n.name, n.instances) for n in next(n for n in tree if n.name == "parent").children
    ] == [("good", 3)]
    assert state.summarize_actors(filters=["class=Broken"]).cluster.total_actors == 1
    assert state.summarize_objects().cluster.total_size_mb > 11


@pytest.mark.filterwarnings("ignore::rayscope.state.StateWarning")
def test_report_and_diff():
    (job_id,) = {task.job_id for task in state.list_tasks(filters=["name=bad"])}
    assert {work["name"]: work["tasks"] for work in state.report(job_id).work}["bad"] == 3
    assert state.diff(job_id, job_id).verdict == "no real difference"


def test_errors_share_one_base():
    with pytest.raises(state.InvalidArgument, match="Did you mean 'FAILED'"):
        state.list_tasks(filters=[("state", "=", "FAILD")])
    with pytest.raises(state.RayStateApiException, match="several"):
        state.get_actor("twin")
    with pytest.raises(state.ServerUnavailable):
        state.list_nodes(address="127.0.0.1:1")


def test_it_imports_without_ray(sandbox):
    code = "import sys, rayscope.state; print('ray' in sys.modules)"
    assert sandbox.run(sys.executable, "-c", code).stdout == "False\n"
