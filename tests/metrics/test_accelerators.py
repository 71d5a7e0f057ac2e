"""Ray's agent and the native one read the same stand-ins for vendors' libraries and tools."""

import http.server
import sys
import threading
from pathlib import Path

import psutil
import pytest

from harness import RAY_VERSION, Sandbox, fetch, free_port, may_lag, wait_for
from harness.metrics import Scrape
from harness.native import NativeCluster

STAND_INS = Path(__file__).parent / "stand_ins"
# Older versions have no NPUs, and read AMD's cards through a library that has no stand-in here.
HAS_NPUS_AND_AMDSMI = RAY_VERSION >= (2, 61)

NVIDIA_SMI = """#!/bin/sh
case $1 in
--query-gpu=index*) echo '0, GPU-1, 40, 100, 80000, 70.5, 61, Card'
                    echo '1, GPU-2, [N/A], 2100, 80000, 70.5, 61, Card';;
--query-gpu=mig*) echo Disabled; echo Enabled;;
esac
"""
TPU_FIGURES = {
    "tensorcore_utilization": 12.5,
    "memory_bandwidth_utilization": 7.25,
    "duty_cycle": 0,
    "memory_used": 2e9,
    "memory_total": 32e9,
}
HOLDERS = """
@ray.remote(num_cpus=0)
class Holder:
    def pid(self):
        return os.getpid()

on = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
holders = [Holder.options(scheduling_strategy=on(node_id, False)).remote() for node_id in nodes]
ray.get([holder.pid.remote() for holder in holders])
"""


def serve_tpu_plugin(port, figures):
    class Plugin(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for chip in range(2):
                labels = f'accelerator_id="48-{chip}",model="tpu-v6e-slice",tpu_topology="2x4"'
                for name, value in figures.items():
                    self.wfile.write(f"{name}{{{labels}}} {value}\n".encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Plugin)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@pytest.fixture(scope="module")
def cluster():
    """A native node and a stock one with MIG, NPUs and TPUs, and another pair with AMD's cards."""
    plugin = serve_tpu_plugin(0, TPU_FIGURES)
    with (
        plugin,
        Sandbox({"RAYSCOPE_HEAD": "stock", "REPORTER_UPDATE_INTERVAL_MS": "1000"}) as sandbox,
    ):
        folder, pids = sandbox.path / "vendors", sandbox.path / "pids"
        folder.mkdir()
        pids.touch()
        for source, library in [("nvml.c", "libnvidia-ml.so.1"), ("dcmi.c", "libdcmi.so")]:
            sandbox.run("cc", "-shared", "-fPIC", STAND_INS / source, "-o", folder / library)
        (folder / "nvidia-smi").write_text(NVIDIA_SMI)
        (folder / "nvidia-smi").chmod(0o755)
        sandbox.env.update(
            STAND_IN_PIDS=str(pids),
            LD_LIBRARY_PATH=str(folder),
            PATH=f"{folder}:{sandbox.env['PATH']}",
            TPU_DEVICE_PLUGIN_ADDR=f"127.0.0.1:{plugin.server_port}",
        )
        cluster = NativeCluster(sandbox, num_cpus=0, num_gpus=0)
        cluster.add_node(native=False, num_cpus=0, num_gpus=0)
        cluster.run(
            """
            del os.environ["LD_LIBRARY_PATH"], os.environ["TPU_DEVICE_PLUGIN_ADDR"]
            os.environ.update(PYTHONPATH=stand_ins, PATH=os.environ["PATH"].partition(":")[2])
            """,
            stand_ins=str(STAND_INS),
        )
        for native in (True, False):
            cluster.add_node(native=native, num_cpus=0, num_gpus=0)
        pids.write_text(" ".join(map(str, sorted(cluster.run(HOLDERS)))))
        yield cluster
        plugin.shutdown()


@pytest.fixture(params=[0, 2], ids=["mig-npu-tpu", "amd"])
def pair(request, cluster):
    return [cluster.agent(node_id) for node_id in cluster.node_ids[request.param :][:2]]


def accelerator_series(agent):
    """Values by name and by the labels that do not name the node."""
    marks = ("_gpu", "_gram_", "_npu", "_tpu_")
    kept = ("GpuIndex", "GpuDeviceName", "Npu", "Tpu", "Component")
    kept += ("GpuUuid",) if RAY_VERSION >= (2, 61) else ()
    return {
        (name, *sorted((k, v) for k, v in labels.items() if v and k.startswith(kept))): value
        for name, labels, value, *_ in Scrape(agent.metrics_url, agent.token).samples
        if name.startswith("ray_") and any(mark in name for mark in marks)
    }


def test_the_series_are_rays(cluster, pair):
    native, stock = pair
    is_amd = native.node_id != cluster.node_ids[0]
    expected = {"ray_node_gram_used", "ray_component_gpu_memory_mb"}
    if not is_amd:
        expected |= {"ray_tpu_duty_cycle"}
        expected |= {"ray_component_npu_memory_mb"} if HAS_NPUS_AND_AMDSMI else set()
    elif not HAS_NPUS_AND_AMDSMI:
        expected = set()

    @may_lag()
    def agree():
        # Ray shows -1 for a figure that a device does not give.
        theirs = {key: value for key, value in accelerator_series(stock).items() if value != -1}
        assert expected <= {name for name, *_ in theirs}
        assert accelerator_series(native) == theirs
        return True

    wait_for(agree, timeout=60, interval=0.5)


def test_a_mig_instance_has_memory_and_no_utilization(cluster):
    def scrape():
        return Scrape(cluster.agent().metrics_url, cluster.token)

    wait_for(lambda: scrape().values("ray_node_gram_used", GpuIndex="1001") == [1100], timeout=60)
    assert scrape().values("ray_node_gpus_available") == [1, 1, 1]
    assert scrape().values("ray_node_gpus_utilization") == [40]


def test_rays_dashboard_shows_the_same_devices(cluster, pair):
    def devices(agent):
        reply = fetch(f"{cluster.dashboard}/nodes/{agent.node_id}", token=cluster.token)
        assert reply.status == 200
        page = reply.json()["data"]["detail"]
        holder = next((w for w in page["workers"] if w["cmdline"][:1] == ["ray::Holder"]), None)
        assert holder
        page["gpus"] = [
            {key: value for key, value in gpu.items() if value not in (None, -1)}
            for gpu in page["gpus"]
        ]
        return {
            **{key: page.get(key, []) for key in ("gpus", "npus", "tpus")},
            **{key: holder.get(key, 0) for key in ("gpuMemoryUsage", "npuMemoryUsage")},
        }

    @may_lag()
    def agree():
        ours, theirs = map(devices, pair)
        assert theirs["gpuMemoryUsage"] > 0 or not HAS_NPUS_AND_AMDSMI
        assert ours == theirs
        return True

    wait_for(agree, timeout=60, interval=0.5)


def test_tpus_appear_when_their_plugin_does_and_outlive_a_crash_of_the_reader(lone_agent):
    port = free_port()
    agent = lone_agent(
        f"--python={sys.executable}", env={"TPU_DEVICE_PLUGIN_ADDR": f"127.0.0.1:{port}"}
    )

    def is_read():
        return agent.scrape().values("ray_tpu_tensorcore_utilization") == [3, 3]

    wait_for(
        lambda: agent.scrape().values("rayscope_lost_total", kind="accelerator_reading")[0],
        timeout=60,
    )
    with serve_tpu_plugin(
        port, {"tensorcore_utilization": 3, "memory_bandwidth_utilization": "NaN"}
    ) as plugin:
        wait_for(is_read)
        assert {s.name for s in agent.scrape().samples if "_tpu_" in s.name} == {
            "ray_tpu_tensorcore_utilization"
        }
        (reader,) = psutil.Process(agent.process.pid).children()
        reader.kill()
        wait_for(lambda: "ended with code 137" in agent.log)
        wait_for(lambda: not is_read())
        wait_for(is_read, timeout=60)
        (reader,) = psutil.Process(agent.process.pid).children()
        agent.process.kill()
        wait_for(lambda: not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE)
        plugin.shutdown()


def test_a_node_without_accelerators_runs_python_once_and_never_imports_ray(sandbox, lone_agent):
    python, imports = sandbox.path / "python", sandbox.path / "imports"
    python.write_text(
        f'#!/bin/sh\n{sys.executable} -X importtime "$@" 2>>{imports}\necho ended $? >>{imports}\n'
    )
    python.chmod(0o755)
    agent = lone_agent(f"--python={python}")
    wait_for(lambda: "ended 0" in imports.read_text())

    # With no GCS, each round fails some calls.
    def failed_calls():
        return agent.scrape().values("rayscope_rpc_failures_total")[0]

    before = failed_calls()
    wait_for(lambda: failed_calls() > before + 30)
    assert imports.read_text().count("ended ") == 1
    assert "ray._" not in imports.read_text()
    assert agent.scrape().values("rayscope_lost_total", kind="accelerator_reading") == [0]
