"""The agent by itself, so each of these tests also runs without a GCS."""

import contextlib
import gzip
import os
import random
import socket
from pathlib import Path

import grpc
import psutil
import pytest

from harness import fetch, free_port, wait_for
from harness.metrics import EXPORT, HEALTH_CHECK, RawRpc, Scrape, otlp_report, promtool_parse_errors
from harness.native import unshare

PORT_FILES = ["metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port"]
OPENCENSUS = "/ray.rpc.ReporterService/ReportOCMetrics"


def test_it_is_ready_and_stops_cleanly_while_the_gcs_hangs(lone_agent):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        agent = lone_agent(f"--gcs-address=127.0.0.1:{mute.getsockname()[1]}")
        wait_for(agent.is_well)
        assert fetch(agent.http_url + "/api/local_raylet_healthz").text == "success"
        agent.process.terminate()
        assert agent.process.wait(30) == 0


def test_an_outage_is_logged_once(lone_agent):
    agent = lone_agent()
    wait_for(lambda: agent.scrape().values("rayscope_rpc_failures_total")[0] > 50)
    assert agent.log.count("cannot register with the GCS") == 1
    assert agent.log.count("cannot publish") == 1


def test_taken_ports_are_replaced_and_the_metrics_port_is_won_back(lone_agent):
    holders = [socket.create_server(("127.0.0.1", 0)) for _ in PORT_FILES]
    taken = [holder.getsockname()[1] for holder in holders]
    flags = ["--grpc-port={}", "--metrics-export-port={}", "--listen-port={}"]
    agent = lone_agent(*map(str.format, flags, taken))
    wait_for(agent.is_well)
    assert not {agent.port(name) for name in PORT_FILES} & set(taken)
    assert fetch(agent.http_url + "/api/healthz").status == 200
    assert all(f":{port}: Address already in use" in agent.log for port in taken)
    for holder in holders:
        holder.close()
    wait_for(lambda: Scrape(f"http://127.0.0.1:{taken[1]}/metrics").values("ray_node_mem_total"))


def test_a_full_disk_delays_only_the_port_files(sandbox, lone_agent):
    folder = sandbox.path / "session"
    fill = f'mount -t tmpfs -o size=64k none {folder}; cat /dev/zero >{folder}/fill; exec "$@"'
    port = free_port()
    prefix = [*unshare("--mount"), "sh", "-c", fill + " 2>/dev/full", "sh"]
    agent = lone_agent(f"--metrics-export-port={port}", prefix=prefix)
    wait_for(lambda: Scrape(f"http://127.0.0.1:{port}/metrics").values("ray_node_mem_total"))
    agent.folder = Path(f"/proc/{agent.process.pid}/root{folder}")
    assert not list(agent.folder.glob("metrics_export_port_*b"))
    (agent.folder / "fill").unlink()
    wait_for(agent.is_well)


def nvidia_smi(sandbox, script):
    program = sandbox.path / "nvidia-smi"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{sandbox.path}:{os.environ['PATH']}"}


def test_gpu_figures_have_rays_names(sandbox, lone_agent):
    script = 'case $1 in --query-gpu=*) echo "0, GPU-a, 40, 100, 800, 70.5, 61, Card";; esac'
    agent = lone_agent(env=nvidia_smi(sandbox, script))
    card = {"GpuIndex": "0", "GpuDeviceName": "Card", "GpuUuid": "GPU-a", "ip": "127.0.0.1"}
    wait_for(lambda: agent.scrape().values("ray_node_gpus_utilization", **card) == [40])
    assert agent.scrape().values("ray_node_gram_available", **card) == [700]
    assert agent.scrape().values("ray_node_gpu_power_milliwatts", **card) == [70500]


@pytest.mark.parametrize("missing", ["[N/A]", "[Not Supported]", "[Unknown Error]", "N/A"])
def test_what_nvidia_smi_does_not_give_has_no_series(sandbox, lone_agent, missing):
    script = f"""case $1 in
    --query-gpu=index*) echo "0{f", {missing}" * 7}"; echo "1, GPU-b, 0, {missing}, 800, 9, 40, Card";;
    --query-compute-apps=*) echo "GPU-b, $PPID, {missing}";;
    pmon) echo "1 $PPID C 35 -";;
    esac"""
    agent = lone_agent(env=nvidia_smi(sandbox, script))
    wait_for(
        lambda: agent.scrape().values("ray_component_gpu_percentage", Component="agent") == [35]
    )
    scrape = agent.scrape()
    assert [s.name for s in scrape.samples if s.labels.get("GpuIndex") == "0"] == [
        "ray_node_gpus_available"
    ]
    assert scrape.values("ray_node_gpus_utilization") == [0]
    assert not any(text in scrape.text for text in (missing, "ray_node_gram_", "gpu_memory_mb"))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo driver mismatch; exit 9", "exited with 9: 'driver mismatch'"),
        ("kill -SEGV $$", "exited with 139"),
        ("echo nonsense", "lists no GPU"),
        ("exec yes", "writes without end"),
    ],
)
def test_a_broken_nvidia_smi_costs_only_gpu_figures(sandbox, lone_agent, script, cause):
    agent = lone_agent(env=nvidia_smi(sandbox, script))
    wait_for(lambda: agent.scrape().values("rayscope_lost_total", kind="gpu_reading")[0] > 1)
    assert agent.log.count(cause) == 1
    assert agent.is_well()
    assert not agent.scrape().find("ray_node_gpus_available")


def test_a_hanging_nvidia_smi_holds_up_nothing_and_is_not_left_behind(sandbox, lone_agent):
    agent = lone_agent(env=nvidia_smi(sandbox, "exec sleep 600"))
    (child,) = wait_for(psutil.Process(agent.process.pid).children)
    wait_for(agent.is_well)
    agent.process.terminate()
    assert agent.process.wait(30) == 0
    wait_for(lambda: not child.is_running())


def test_damaged_reports_never_spoil_a_scrape(sandbox, lone_agent):
    agent = lone_agent()
    rpc = agent.rpc()
    good = otlp_report("depth", [({"a": "x", "b": "y"}, 1), ({"a": "z"}, 2)], counter=True)
    chance = random.Random(1)
    codes = set()
    for _ in range(1500):
        damaged = bytearray(good[: chance.choice([None, None, chance.randrange(1, len(good))])])
        for _ in range(chance.randrange(1, 4)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            rpc(chance.choice([EXPORT, EXPORT, OPENCENSUS]), bytes(damaged))
        except grpc.RpcError as error:
            codes.add(error.code())
    assert codes == {grpc.StatusCode.INVALID_ARGUMENT}
    scrape = agent.scrape()
    assert scrape.values("rayscope_lost_total", kind="metric_report_malformed")[0] > 0
    series = [(sample.name, *sorted(sample.labels.items())) for sample in scrape.samples]
    assert len(set(series)) == len(series)
    assert promtool_parse_errors(sandbox, scrape.text) == ""


def test_oversized_and_malformed_requests_are_refused(lone_agent):
    agent = lone_agent()
    with pytest.raises(grpc.RpcError) as refusal:
        agent.rpc()(EXPORT, bytes(257 << 20))
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    for name in PORT_FILES:
        with (
            socket.create_connection(("127.0.0.1", agent.port(name)), 30) as connection,
            contextlib.suppress(ConnectionError),
        ):
            connection.sendall(b"\x00\xff not a request\r\n\r\n" * 5)
            while connection.recv(4096):
                pass
    for url in (agent.metrics_url, agent.http_url + "/api/healthz"):
        assert fetch(url, method="POST", headers={"Content-Length": str(1 << 40)}).status == 413
    wait_for(agent.is_well)


def test_scrapers_that_stop_reading_hold_up_nothing(lone_agent):
    agent = lone_agent()
    rpc = agent.rpc()
    for part in range(3):
        rpc(EXPORT, otlp_report(f"wide{part}", [({"k": f"{i:05000}"}, 1) for i in range(2000)]))
    memory = psutil.Process(agent.process.pid).memory_info().rss
    with contextlib.ExitStack() as stack:
        for _ in range(10):
            address = ("127.0.0.1", agent.port("metrics_export_port"))
            stuck = stack.enter_context(socket.create_connection(address))
            stuck.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
            assert stuck.recv(12) == b"HTTP/1.1 200"
        rpc(EXPORT, otlp_report("later", [({}, 7)]))
        body = fetch(agent.metrics_url).body
        assert b"\nray_later 7\n" in body
        assert psutil.Process(agent.process.pid).memory_info().rss - memory < len(body)


def test_gzip_is_used_if_asked_for(lone_agent):
    agent = lone_agent(env={"RAYSCOPE_METRICS_ALLOW": "ray_wide"})
    agent.rpc()(
        EXPORT, otlp_report("wide", [({"k": os.urandom(99).hex()}, 1) for _ in range(3000)])
    )
    plain = fetch(agent.metrics_url, headers={"Accept-Encoding": "gzip;q=0"}).body
    packed = fetch(agent.metrics_url, headers={"Accept-Encoding": "br, gzip"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body).split(b"rayscope")[0] == plain.split(b"rayscope")[0]
    assert plain.count(b"\nray_wide{") == 3000


def test_the_cap_and_the_patterns_come_from_the_environment(lone_agent):
    settings = {
        "RAYSCOPE_METRICS_MAX_SERIES": "200",
        "RAYSCOPE_METRICS_DENY": "ray_node_disk.*|ray_secret",
        "RAYSCOPE_METRICS_ALLOW": "(",
    }
    agent = lone_agent(env=settings)
    wait_for(agent.is_well)
    for name, count in [("runaway", 1000), ("secret", 1), ("modest", 5)]:
        agent.rpc()(EXPORT, otlp_report(name, [({"k": str(i)}, 1) for i in range(count)]))
    scrape = agent.scrape()
    (blame,) = scrape.find("rayscope_metric_points_over_cap_total")
    assert blame.labels == {"family": "ray_runaway"}
    assert blame.value + len(scrape.find("ray_runaway")) == 1000
    assert scrape.values("rayscope_metric_series")[0] <= 200
    assert len(scrape.find("ray_modest")) == 5
    assert not scrape.find("ray_secret") + scrape.find("ray_node_disk_free")
    assert "ignoring RAYSCOPE_METRICS_ALLOW" in agent.log


def test_with_metrics_off_reports_are_acknowledged_and_no_port_opens(lone_agent):
    agent = lone_agent("--disable-metrics-collection")
    assert agent.port("metrics_export_port") == -1
    assert agent.rpc()(EXPORT, otlp_report("depth", [({}, 1)])) == b""


@pytest.mark.parametrize(
    ("version", "settings", "api_is_guarded", "metrics_are_guarded"),
    [
        ("2.61.0", {}, True, True),
        ("2.61.0", {"RAY_AUTH_SKIP_METRICS": "1"}, True, False),
        ("2.61.0", {"RAY_AUTH_MODE": "disabled"}, False, False),
        ("2.54.0", {"RAY_AUTH_MODE": "token"}, True, False),
        ("2.54.0", {}, False, False),
    ],
)
def test_the_token_guards_what_it_guards_in_that_ray(
    lone_agent, version, settings, api_is_guarded, metrics_are_guarded
):
    settings = {"RAY_AUTH_MODE": "", "RAY_AUTH_TOKEN": "right", **settings}
    agent = lone_agent(f"--ray-version={version}", env=settings)

    def statuses(url):
        return [fetch(url, token=token).status for token in (None, "wrong", "right")]

    assert statuses(agent.metrics_url) == ([401, 403, 200] if metrics_are_guarded else [200] * 3)
    assert statuses(agent.http_url + "/x") == ([401, 403, 404] if api_is_guarded else [404] * 3)
    assert statuses(agent.http_url + "/api/healthz") == [200] * 3
    assert agent.rpc("right")(HEALTH_CHECK) == b""
    with pytest.raises(grpc.RpcError) if api_is_guarded else contextlib.nullcontext():
        agent.rpc()(HEALTH_CHECK)


def test_with_tls_a_caller_needs_a_certificate(sandbox, lone_agent):
    key, certificate = sandbox.path / "key.pem", sandbox.path / "certificate.pem"
    sandbox.run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=node"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    settings = {"RAY_USE_TLS": "1", "RAY_TLS_SERVER_KEY": key}
    agent = lone_agent(
        env={**settings, "RAY_TLS_SERVER_CERT": certificate, "RAY_TLS_CA_CERT": certificate}
    )
    address = f"127.0.0.1:{agent.port('metrics_agent_port')}"

    def secure(*own):
        return RawRpc(address, tls=grpc.ssl_channel_credentials(certificate.read_bytes(), *own))

    assert secure(key.read_bytes(), certificate.read_bytes())(HEALTH_CHECK) == b""
    for stranger in (secure(), agent.rpc()):
        with pytest.raises(grpc.RpcError):
            stranger(HEALTH_CHECK)
