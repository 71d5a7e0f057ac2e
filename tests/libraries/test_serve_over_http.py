"""What only Serve's proxy and its controller know of: requests turned away, and unplaced replicas."""

from harness import may_lag, wait_for
from harness.doctor import alarms, diagnose, expect
from harness.libraries import library_stage
from harness.native import NativeCluster

WORKLOAD = """
serve.start()

@deployment(max_ongoing_requests=1, max_queued_requests=1, ray_actor_options={"num_cpus": 2})
class $Narrow:
    async def __call__(self, request):
        await asyncio.sleep(1)

@deployment(ray_actor_options={"num_cpus": 1})
class $Late:
    pass

def status_of_a_request(_):
    try:
        return str(urllib.request.urlopen("http://127.0.0.1:8000/narrow").status)
    except urllib.error.HTTPError as error:
        return str(error.code)

deploy($Narrow.bind(), "narrow")
deploy($Late.bind(), "late", wait=False)
"""

BURST = """
with ThreadPoolExecutor(20) as pool:
    statuses = list(pool.map(status_of_a_request, range(20)))
{status: statuses.count(status) for status in statuses}
"""


def test_rejected_requests_and_an_unplaced_replica_are_named(sandbox):
    stage = library_stage(NativeCluster(sandbox, dashboard=False, num_cpus=2))
    stage.run(WORKLOAD)
    narrow, late = stage.fill("$Narrow"), stage.fill("$Late")
    expect(sandbox, "resources-held", late, f"deployment {narrow}", "{CPU: 1}")

    counted = stage.run(BURST)
    assert counted.keys() == {"200", "503"}

    def all_are_counted():
        with may_lag():
            assert sandbox.rayscope_json("get", "app", "narrow")["http_statuses"] == counted
        return True

    wait_for(all_are_counted)
    expect(sandbox, "http-errors", narrow, f"{counted['503']} of 503", modes=["served"])
    assert sorted(one["code"] for one in alarms(diagnose(sandbox))) == [
        "http-errors",
        "resources-held",
    ]
