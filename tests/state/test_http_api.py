import pytest
from jsonschema import ValidationError
from openapi_spec_validator import validate

from harness import Server, wait_for
from harness.libraries import LIBRARY_RESOURCES
from harness.metrics import promtool_parse_errors
from web.api_schema import ApiSchema


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("name=bad", 3),
        ("NAME=bad&State=failed", 3),
        ("name=bad&name=crash", 4),
        ("name=bad,crash&state!=FAILED", 0),
        ("function=forever&duration>1100ms", 2),
        ("function=forever&duration>=1100ms", 2),
        ("name~^cra", 1),
        ("filter=name%3Dflaky&filter=attempt%3C1", 1),
    ],
)
def test_filters_are_query_parameters(server, query, count):
    page = server.get(f"/api/v1/tasks?{query}")
    assert page["matched"] == len(page["rows"]) == count
    assert server.get(f"/api/v1/tasks/summary?{query}")["matched"] == count
    assert page["total"] > 30
    assert (page["partial"], page["next_cursor"]) == (False, None)
    assert page["age_ms"] >= 0


def test_get_by_name(server):
    (actor,) = server.get("/api/v1/actors/elsewhere%2Ftwin")["rows"]
    assert actor["ray_namespace"] == "elsewhere"


@pytest.mark.parametrize(
    ("path", "status", "hint"),
    [
        ("/api/v1/tasks?state=FAILD", 400, "FAILED"),
        ("/api/v1/tasks?limit=10001", 400, "10,000"),
        ("/api/v1/tasks?cursor=zz", 400, "next_cursor"),
        ("/api/v1/tasks?name=%zz", 400, "percent"),
        ("/api/v1/tasks?sort=name;drop", 400, "no column"),
        ("/api/v1/actors/twin", 400, "several"),
        ("/api/v1/actors/nobody", 404, "no actor"),
        ("/api/v1/task", 404, "/api/v1/tasks"),
    ],
)
def test_v1_errors_name_the_cause(server, path, status, hint):
    reply = server.fetch(path)
    assert reply.status == status
    assert hint in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "path",
    [
        "tasks?limit=10001",
        "jobs?filter_keys=x",
        "tasks/summarize?summary_by=x",
        "actors?filter_keys=x&filter_predicates==&filter_values=1",
    ],
)
def test_v0_errors_come_in_rays_envelope(server, path):
    reply = server.fetch(f"/api/v0/{path}")
    assert reply.status == 400
    assert (reply.json()["result"], reply.json()["data"]) == (False, {"result": None})


def test_ids_that_would_abort_the_gcs_never_reach_it(server):
    for resource in ["actor", "task", "node", "worker", "placement_group", "job"]:
        for bad in ["ab", "", "f" * 32, "f" * 48, "f" * 56, "zz"]:
            query = {
                "filter_keys": f"{resource}_id",
                "filter_predicates": "=",
                "filter_values": bad,
            }
            assert server.fetch(f"/api/v0/{resource}s", query).status == 200
    assert server.get("/api/v1/nodes")["partial"] is False


def test_the_openapi_document_is_valid_and_its_routes_answer(server):
    document = server.get("/api/v1/openapi.json")
    validate(document)
    for name, schema in document["components"]["schemas"].items():
        if resource := schema.get("x-resource"):
            assert {f"/api/v1/{resource}", f"/api/v1/{resource}/summary"} <= document[
                "paths"
            ].keys()
            if resource in LIBRARY_RESOURCES:
                continue
            row = server.get(f"/api/v1/{resource}", detail=True)["rows"][0]
            assert row.keys() == schema["properties"].keys(), name
            brief = {
                column for column, spec in schema["properties"].items() if not spec["x-detail"]
            }
            assert server.get(f"/api/v1/{resource}")["rows"][0].keys() == brief, name
            assert server.get(f"/api/v1/{resource}/summary")["matched"] > 0


# The requests to make of a route, for the routes that need parameters or have several shapes.
QUERIES = {
    "tasks/summary": [{}, {"by": "lineage"}],
    "resources": [{}, {"detail": True}],
    "explain/{id}": [{"name_or_id": "unplaced"}, {"name_or_id": "job-bad"}],
    "stack/{id}": [{"name_or_id": "counter"}],
    "stacks": [{"job": "01000000"}],
    "profile": [{"actor": "counter", "duration": 1, "idle": True}],
    "flame_graph": [{"actor": "counter", "duration": 1, "idle": True}],
    "process_samples": [{"actor": "counter"}],
    "moment": [{"at": "0s ago"}],
    "doctor": [{}, {"at": "0s ago"}],
    "report": [{"job": "01000000", "path_tasks": True}],
    "diff": [{"a": "01000000", "b": "01000000"}],
    "logs/window": [{"file": "raylet.out"}],
    "logs/grep": [{"pattern": "raylet", "glob": "raylet.out", "limit": 5}],
    "sql": [{"query": "SELECT name, attempt_number, 0.5, NULL FROM tasks"}],
}
# The declared fields that this cluster's answers cannot show.
NOT_SHOWN = (
    "BucketLane/",  # needs thousands of tasks; tests/web checks it
    "Diagnosis/unchecked/",  # needs a source that is down; tests/web checks it
    "Diagnosis/harmless/",  # needs a cancelled task
    "Finding/stacks/",  # needs a native agent; tests/watch checks them
    # These need a second job; tests/alone checks them.
    *("JobDiff/changes/", "JobDiff/differences/", "JobReport/cluster/competing_jobs/"),
    # These need the libraries; tests/libraries checks them.
    *("Diagnosis/cluster/libraries/", "MetricChart/"),
    *(name.title().replace("_", "").removesuffix("s") for name in LIBRARY_RESOURCES),
    "Notes/",  # no route's answer; every answer that has notes declares them itself
)


def queries_for(server, route):
    resources = {
        resource["name"]: resource for resource in server.get("/api/v1/catalog")["resources"]
    }
    if route in QUERIES:
        return QUERIES[route]
    if route == "metric_chart" or route in [f"{name}/{{id}}" for name in LIBRARY_RESOURCES]:
        return []
    if route in resources:
        return [{"limit": 1}, {"detail": True, "limit": 10_000}]
    if route.endswith("/{id}"):
        name = route.removesuffix("/{id}")
        ids = [row[resources[name]["id_column"]] for row in server.get(f"/api/v1/{name}")["rows"]]
        return [{"name_or_id": next(filter(None, ids))}]
    return [{}]


def test_every_answer_matches_its_schema(cluster):
    # Asking for charts makes a server sample the nodes, which the shared one should not do.
    with Server(cluster) as server:
        wait_for(lambda: all(map(server.get("/api/v1/samples").get, ["nodes", "resources"])))
        wait_for(lambda: server.get("/api/v1/process_samples", actor="counter")["points"])
        schema = ApiSchema(server.get("/api/v1/openapi.json"))
        for route in schema.json_routes():
            path = f"/api/v1/{route}".replace("{id}", "-")
            for query in queries_for(server, route):
                schema.check(route, server.get(path, **query))
            refusal = server.fetch(path, {"timeout": "never"})
            assert refusal.status == 400
            schema.check(route, refusal.json(), refusal.status)
        unhealthy = server.fetch("/api/v1/health", {"probe": True, "component": "nobody"})
        assert unhealthy.status == 503
        schema.check("health", unhealthy.json(), unhealthy.status)
    assert {f for f in schema.unseen_fields() if not f.startswith(NOT_SHOWN)} == set()


def test_a_schema_refuses_an_undeclared_or_missing_field(server):
    schema = ApiSchema(server.get("/api/v1/openapi.json"))
    page = server.get("/api/v1/actors")
    with pytest.raises(ValidationError, match="'colour' was unexpected"):
        schema.check("actors", {**page, "rows": [{"colour": "red"}]})
    del page["matched"]
    with pytest.raises(ValidationError, match="'matched' is a required property"):
        schema.check("actors", page)


def test_every_column_can_be_sorted_and_grouped_by(server):
    for schema in server.get("/api/v1/openapi.json")["components"]["schemas"].values():
        for column in (
            schema["properties"]
            if schema.get("x-resource") in ("tasks", "actors", "jobs", "nodes")
            else []
        ):
            path = f"/api/v1/{schema['x-resource']}"
            assert server.get(path, sort=f"-{column}", limit=1, filter=f"{column}!~^never$")["rows"]
            assert server.get(f"{path}/summary", by=column)["summary"]["summary"]


def test_the_server_reports_on_itself(cluster, server):
    assert server.metric('rayscope_lost_total{kind="tasks_evicted_by_gcs"}') == 0
    assert promtool_parse_errors(cluster.sandbox, server.fetch("/metrics").text) == ""
