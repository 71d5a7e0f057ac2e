"""On a cluster that rayscope did not start, it gives what Ray's agent serves, and says what not."""

import pytest

from harness import Cluster, Server, may_lag, wait_for
from harness.doctor import alarms, diagnose
from harness.libraries import library_stage

SWEEP = """
def wait_for_ever(config):
    time.sleep(1e5)

in_background(tuner("sweep", wait_for_ever, {}).fit)
"""

OTHERS = """
@deployment()
class Model:
    def __call__(self, n):
        if n % 5 == 0:
            raise ValueError(n)

named(ray.data.range(700, override_num_blocks=2).map(lambda row: row), "copy").materialize()
trainer("bert", lambda: [train.report({"loss": n}) for n in range(3)], workers=1).fit()
model = deploy(Model.bind(), "shop")
"""


def test_the_scrape_and_the_logs_give_all_but_tune(sandbox):
    cluster = Cluster(sandbox, dashboard=False, num_cpus=4)
    # The logs that the server reads are in another zone than its own.
    with Server(cluster, env={"TZ": "HST10"}) as server:
        stage = library_stage(cluster)
        stage.run(SWEEP)
        trial = ["list", "actors", "--state=ALIVE", "-f", "class_name=ImplicitFunc"]
        wait_for(lambda: sandbox.rayscope_json(*trial))
        stage.run(OTHERS)

        def has(path, **expected):
            reply = server.fetch(f"/api/v1/{path}")
            with may_lag():
                assert reply.status == 200, reply.text
                (row,) = reply.json()["rows"]
                assert {key: row[key] for key in expected} == expected
            return True

        wait_for(lambda: has("datasets/copy", state="FINISHED", rows=700))
        wait_for(lambda: has("train_runs/bert", state="FINISHED", step=3))
        wait_for(lambda: has("deployments/Model", state="HEALTHY", replicas=1))
        (replica,) = sandbox.rayscope_json("list", "replicas", "--detail")
        assert replica["requested_ms"] == pytest.approx(replica["start_time_ms"], abs=120_000)
        assert "does not serve Tune's files" in "".join(server.get("/api/v1/trials")["warnings"])

        def report():
            answer = diagnose(sandbox)
            assert alarms(answer) == []
            with may_lag():
                assert answer["cluster"]["unseen_libraries"] == ["Tune"]
            return sandbox.rayscope("doctor").stdout

        text = wait_for(report)
        assert "Not checked: Ray Tune" in text
        assert "Nothing was found" not in text

        cluster.run("held += [model.remote(n) for n in range(20)]")
        wait_for(lambda: has("deployments/Model", requests=20, errors=4))
        assert [one["code"] for one in alarms(diagnose(sandbox))] == ["request-errors"]
