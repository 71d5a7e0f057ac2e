"""Faults that need a cluster of their own."""

import json

import pytest

from chaos.workload import CODE, TASKS, Workload, levels, wait_until_back_at
from harness import BIN, Cluster, Interpreter, wait_for
from harness.native import (
    RAYSCOPE_RUN,
    TwoHosts,
    ray_start,
    supervised,
    supervisors,
    unshare,
    use_rays_default_auth,
)

ADDRESS = f"{TwoHosts.HEAD_IP}:6379"


def observers(sandbox):
    return [supervised(s) for kind in ("serve", "agent") for s in supervisors(sandbox, kind)]


@pytest.mark.parametrize("overflows", [False, True])
def test_an_agent_that_is_cut_off_loses_only_what_it_counts(sandbox, overflows):
    use_rays_default_auth(sandbox)
    hosts = TwoHosts(sandbox)
    # Otherwise the GCS would make up for what the agent loses.
    config = json.dumps({"enable_core_worker_task_event_to_gcs": False})
    head = ["--head", f"--node-ip-address={hosts.HEAD_IP}", f"--system-config={config}"]
    sandbox.run(*hosts.head, *RAYSCOPE_RUN, *ray_start(*head))
    worker = ray_start(f"--address={ADDRESS}", f"--node-ip-address={hosts.WORKER_IP}")
    spill = {"RAYSCOPE_SPILL_MAX_SIZE": "1MB" if overflows else "1GB"}
    sandbox.run(*hosts.worker, *RAYSCOPE_RUN, *worker, env=spill)
    driver = Interpreter(sandbox, hosts.worker)
    driver.run(
        CODE + "ray.init(address=address, _node_ip_address=ip); None",
        address=ADDRESS,
        ip=hosts.WORKER_IP,
    )

    def ask(*words):
        return json.loads(
            sandbox.run(*hosts.head, BIN / "rayscope", *words, "--address", ADDRESS).stdout
        )

    # Long names fill the agent's memory.
    work = Workload(driver, ask, "x" * 4000)
    work.wait_for_a_seeded_moment()
    before = [(levels(process), process) for process in observers(sandbox)]
    intake = driver.run(
        "ray.experimental.internal_kv._internal_kv_get('intake', namespace='rayscope').decode()"
    )
    rule = ["dport", intake.split(":")[1], "blackhole"]
    sandbox.run(*hosts.worker, "ip", "rule", "add", *rule)
    work.wait_for_its_result()
    driver.run("add_squares('y' * 4000, 2000)")
    assert work.counts()[0].get("FINISHED", 0) < TASKS
    sandbox.run(*hosts.worker, "ip", "rule", "del", *rule)
    if overflows:
        wait_for(lambda: work.counts()[1].get("task_events_buffer_full", 0) > 0)
    else:
        work.check()
    Workload(driver, ask, "afterwards").check(
        losses=["task_events_buffer_full"] if overflows else []
    )
    for level, process in before:
        wait_until_back_at(level, process)


def test_a_disk_that_fills_pauses_only_the_recording(sandbox):
    small = sandbox.path / "small"
    small.mkdir()
    sandbox.env["RAYSCOPE_HISTORY_DIR"] = str(small)
    mount = f'mount -t tmpfs -o size=100m none {small} && exec "$@"'
    prefix = [*unshare("--mount"), "sh", "-c", mount, "sh", *RAYSCOPE_RUN]
    cluster = Cluster(sandbox, dashboard=False, prefix=prefix, num_cpus=1)
    cluster.add_node()
    cluster.run(CODE)

    def ask(*words):
        return json.loads(sandbox.rayscope(*words).stdout)

    work = Workload(cluster.driver, ask, "through_it")
    work.wait_for_a_seeded_moment()
    before = [(levels(process), process) for process in observers(sandbox)]
    cluster.run("os.system(f'cat /dev/zero > {folder}/filler')", folder=str(small))
    work.check()

    def says_so():
        cluster.run("add_squares('more', 1000)")
        return "Recording stopped" in sandbox.rayscope("list", "nodes").stderr

    wait_for(says_so)
    work.check()
    Workload(cluster.driver, ask, "meanwhile").check()
    cluster.run("os.remove(f'{folder}/filler')", folder=str(small))
    wait_for(lambda: "Recording stopped" not in sandbox.rayscope("list", "nodes").stderr)
    work.check()
    Workload(cluster.driver, ask, "afterwards").check()
    for level, process in before:
        wait_until_back_at(level, process)
