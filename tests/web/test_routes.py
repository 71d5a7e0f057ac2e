"""The figures behind the timeline and the charts."""

import pytest


def test_buckets_add_up_to_the_tasks_in_them(scene):
    ended = scene.get("tasks", filter="live=false", detail=True, limit=10_000)
    tasks = ended.json()["rows"]
    answer = scene.get("timeline/lanes", filter="live=false", buckets=50).json()
    assert answer["aggregated"]
    scene.check_against_schema("timeline/lanes", answer)

    def total(name):
        return sum(sum(lane[name]) for lane in answer["lanes"])

    assert total("ended") == answer["tasks"] == len(tasks)
    assert total("failed") == 3
    bucket_ms = (answer["to_ms"] - answer["from_ms"]) / 50
    ran_ms = sum(task["duration_ms"] or 0 for task in tasks)
    assert total("running") * bucket_ms == pytest.approx(ran_ms, rel=0.02)


def test_a_period_has_the_tasks_that_reach_into_it(scene):
    (fit,) = scene.get("tasks", name="Trainer.fit", detail=True).json()["rows"]
    now = scene.get("server").json()["time_ms"]
    answer = scene.get("timeline/lanes", **{"from": now - 1, "to": now}).json()
    assert [span["task_id"] for lane in answer["lanes"] for span in lane["spans"]] == [
        fit["task_id"]
    ]


def test_throughput_counts_each_ended_task_once(scene):
    points = scene.get("throughput").json()["points"]
    # One of the three attempts that failed was retried.
    assert [sum(point[name] for point in points) for name in ("finished", "failed")] == [3223, 2]


@pytest.mark.parametrize(
    ("path", "params", "said"),
    [
        ("timeline/lanes", {"from": 5, "to": 5}, "must be before"),
        ("timeline", {"from": 5, "to": 5}, "must be before"),
        ("timeline/lanes", {"filter": "nmae=x"}, "Did you mean 'name'"),
        ("samples", {"last": "soon"}, "a duration such as 15m"),
        ("logs/window", {"file": "raylet.out", "start": 0, "line": 1}, "not both"),
        ("logs/window", {"file": "raylet.out", "line": 10**9}, "past the end"),
    ],
)
def test_bad_input_is_named(scene, path, params, said):
    assert said in scene.get(path, **params).json()["error"]["message"]
