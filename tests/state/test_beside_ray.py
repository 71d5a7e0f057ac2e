"""Ray's own server and ours, asked about the same cluster."""

import json

import pytest

from harness import RAY_VERSION, Server, fetch, may_lag, wait_for
from harness.varied import SECRET

KEYS = {
    "actors": ["actor_id"],
    "tasks": ["task_id", "attempt_number"],
    "objects": ["object_id", "pid"],
    "nodes": ["node_id"],
    "workers": ["worker_id"],
    "placement_groups": ["placement_group_id"],
    "jobs": ["job_id", "submission_id"],
    "runtime_envs": ["node_id", "runtime_env"],
    "cluster_events": ["event_id"],
}


@pytest.fixture(scope="module")
def unmasked(cluster):
    with Server(cluster, "--show-env-vars") as server:
        yield server


def ask(cluster, url, route, **params):
    reply = fetch(f"{url}/api/v0/{route}", params, token=cluster.token)
    assert reply.status == 200, reply.text
    return reply.json()["data"]["result"]


def by_key(resource, rows):
    keyed = {json.dumps([row[key] for key in KEYS[resource]], sort_keys=True): row for row in rows}
    assert len(keyed) == len(rows)
    return keyed


def differences(theirs, ours, path=""):
    """Ray 2.54 lacks some newer columns; on the newest Ray nothing may be extra."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        keys = theirs.keys() | (ours.keys() if RAY_VERSION > (2, 54) else set())
        pairs = [
            (theirs.get(key, "<absent>"), ours.get(key, "<absent>"), f"{path}.{key}")
            for key in keys
        ]
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        pairs = [(a, b, f"{path}[]") for a, b in zip(theirs, ours)]
    else:
        same = theirs == ours and isinstance(theirs, bool) == isinstance(ours, bool)
        return [] if same else [f"{path}: Ray {theirs!r:.300}, ours {ours!r:.300}"]
    return [line for pair in pairs for line in differences(*pair)]


def in_end_order(row):
    """Ray lists a task's spans as they arrived."""
    if spans := (row.get("profiling_data") or {}).get("events"):
        spans.sort(key=lambda span: (span["end_time"], span["start_time"], span["event_name"]))
    return row


def end_with_their_nodes(cluster, workers, detail):
    """Ray holds the workers of a dead node for alive."""
    for node in ask(cluster, cluster.dashboard, "nodes", detail=True)["result"]:
        ended = {"is_alive": False, "exit_type": "INTENDED_SYSTEM_EXIT"}
        if detail:
            ended["end_time_ms"] = node["end_time_ms"]
            ended["exit_detail"] = f"Its node died. {node['state_message']}"
        for worker in workers:
            if (node["state"], node["node_id"], True) == (
                "DEAD",
                worker["node_id"],
                worker["is_alive"],
            ):
                worker.update(ended)


@pytest.mark.parametrize("detail", [False, True])
@pytest.mark.parametrize("resource", [name for name in KEYS if name != "cluster_events"])
def test_every_field_is_rays(cluster, unmasked, resource, detail):
    @may_lag()
    def same():
        theirs, ours = (
            by_key(
                resource,
                list(
                    map(
                        in_end_order,
                        ask(cluster, url, resource, detail=detail, limit=10_000)["result"],
                    )
                ),
            )
            for url in (cluster.dashboard, unmasked.url)
        )
        assert theirs.keys() == ours.keys() != set()
        if resource == "workers":
            end_with_their_nodes(cluster, theirs.values(), detail)
        found = {line for key in theirs for line in differences(theirs[key], ours[key])}
        assert not found, "\n".join(sorted(found)[:30])
        return True

    wait_for(same, timeout=20, interval=0.5)


@pytest.mark.parametrize(
    ("resource", "key", "predicate", "value"),
    [
        ("tasks", "state", "=", "FAILED"),
        ("tasks", "name", "=", "good"),
        ("tasks", "func_or_class_name", "!=", "GOOD"),
        ("actors", "state", "!=", "DEAD"),
        ("actors", "ray_namespace", "=", "elsewhere"),
        ("nodes", "is_head_node", "=", "False"),
        ("objects", "reference_type", "=", "actor_handle"),
        ("placement_groups", "state", "=", "PENDING"),
    ],
)
def test_filters_order_and_limit_are_rays(cluster, server, resource, key, predicate, value):
    query = {"filter_keys": key, "filter_predicates": predicate, "filter_values": value, "limit": 5}
    theirs, ours = (ask(cluster, url, resource, **query) for url in (cluster.dashboard, server.url))
    id_column = KEYS[resource][0]
    assert (
        [row[id_column] for row in ours["result"]]
        == [row[id_column] for row in theirs["result"]]
        != []
    )
    assert ours["num_filtered"] == theirs["num_filtered"]
    assert ours["total"] == ours["num_after_truncation"] >= ours["num_filtered"]


@pytest.mark.parametrize("resource", ["tasks", "actors", "objects"])
def test_summaries_are_rays(cluster, server, resource):
    @may_lag()
    def same():
        theirs, ours = (
            ask(cluster, url, f"{resource}/summarize")["result"]
            for url in (cluster.dashboard, server.url)
        )
        for summary in (theirs, ours):
            text = json.dumps(summary)
            summary.update(json.loads(text, parse_float=lambda number: round(float(number), 9)))
        assert differences(theirs, ours) == []
        return True

    wait_for(same, timeout=20)


def test_the_lineage_tree_is_rays(cluster, server):
    def shape(nodes):
        rows = [
            (n["name"], n["type"], sorted(n["state_counts"].items()), shape(n["children"]))
            for n in nodes
        ]
        return sorted(rows)

    theirs, ours = (
        ask(cluster, url, "tasks/summarize", summary_by="lineage")["result"]["node_id_to_summary"][
            "cluster"
        ]
        for url in (cluster.dashboard, server.url)
    )
    assert shape(ours.pop("summary")) == shape(theirs.pop("summary"))
    assert ours == theirs


def test_the_version_route_is_rays(cluster, server):
    theirs = fetch(f"{cluster.dashboard}/api/version", token=cluster.token).json()
    ours = server.get("/api/version")
    # The GCS knows the commit only when usage statistics are on.
    assert ours.pop("ray_commit") in (theirs.pop("ray_commit"), "")
    assert ours == theirs


def test_cluster_events_are_rays(cluster, unmasked):
    ours = by_key(
        "cluster_events",
        ask(cluster, unmasked.url, "cluster_events", detail=True, limit=10_000)["result"],
    )
    for key, event in by_key("cluster_events", cluster.facts["rays_events"]).items():
        assert differences(event, ours[key]) == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["list", "actors", "-f", "name=counter", "--detail"], "class_name: Counter"),
        (["list", "jobs"], "job-bad"),
        (["summary", "tasks"], "FAILED: 3"),
        (["summary", "objects"], "LOCAL_REFERENCE"),
        (["get", "tasks", "{retried}"], "attempt_number: 1"),
    ],
)
def test_rays_cli_works_against_our_server(cluster, server, words, expected):
    before = server.metric("rayscope_api_requests_total")
    output = cluster.ray(
        *[word.format(**cluster.facts) for word in words], "--address", server.url
    ).stdout
    assert expected in output
    assert SECRET not in output
    assert server.metric("rayscope_api_requests_total") > before


def test_rays_sdk_works_against_our_server(cluster, server):
    counts = cluster.run(
        """
        from ray.util import state
        assert state.get_actor(counter_id, address=url).name == "counter"
        assert state.get_actor("ab" * 16, address=url) is None
        assert state.get_job("job-bad", address=url).driver_exit_code == 7
        assert state.summarize_actors(address=url)["cluster"]["summary"]["Broken"]["state_counts"] == {"DEAD": 1}
        [len(getattr(state, f"list_{name}")(address=url, detail=True)) for name in names]
        """,
        url=server.url,
        counter_id=cluster.facts["counter"],
        names=list(KEYS),
    )
    assert all(counts)
