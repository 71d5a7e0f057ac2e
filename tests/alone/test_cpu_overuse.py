"""This needs the machine's CPUs to itself, so it does not run beside the other tests."""

from harness.doctor import alarms, diagnose, expect
from harness.native import NativeCluster
from harness.staging import Stage


def test_a_task_that_uses_far_more_cpu_than_it_asked_for_is_named(sandbox):
    stage = Stage(NativeCluster(sandbox, dashboard=False))
    stage.run("""
        def $hash():
            hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000_000)

        @actor(num_cpus=0.25)
        def $greedy():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                for _ in range(os.cpu_count()):
                    pool.submit($hash)

        held.append($greedy.remote())
    """)
    expect(sandbox, "cpu-overuse", stage.names["greedy"], "CPUs, and asked for 0.25", "% busy")
    assert [finding["code"] for finding in alarms(diagnose(sandbox))] == ["cpu-overuse"]
