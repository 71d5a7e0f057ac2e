"""Prints what Ray's accelerator providers read, a line each round, for the native agent.

The agent reads stdout and stderr from one pipe.

Usage: which GPUs are wanted (`none`, `any` or `mig`), and the interval in milliseconds.
Ends at once, with code 0, on a node that has nothing to read. That is the usual case, so Ray is
imported only if the node has what one of its providers needs.
"""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from rayscope._native.hosting import become_host

Provider = Callable[[], Any]

_REPORTER = "ray.dashboard.modules.reporter"
_ASCEND_DRIVER = "/usr/local/Ascend/driver"


def _has_library(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def _may_have_gpus() -> bool:
    # Newer versions of Ray read AMD's cards through the amdsmi package, older ones through ROCm.
    has_amd = importlib.util.find_spec("amdsmi") is not None or os.path.exists("/sys/module/amdgpu")
    return has_amd or _has_library("libnvidia-ml.so.1")


def _may_have_npus() -> bool:
    is_configured = bool(os.environ.get("RAY_NPU_DCMI_LIBRARY_PATH"))
    return is_configured or os.path.exists(_ASCEND_DRIVER) or _has_library("libdcmi.so")


def _read_tpus() -> Any:
    reporter: Any = importlib.import_module(f"{_REPORTER}.reporter_agent")
    # Ray turns this off permanently after one failure of the device plugin.
    reporter.enable_tpu_usage_check = True
    return reporter.ReporterAgent._get_tpu_usage()


def _working_providers(wants_gpus: bool) -> dict[str, Provider]:
    providers: dict[str, Provider] = {}
    if wants_gpus and _may_have_gpus():
        gpus = importlib.import_module(f"{_REPORTER}.gpu_providers").GpuMetricProvider()
        if gpus.initialize():
            providers["gpus"] = gpus.get_gpu_usage
    # Older versions of Ray have no such provider.
    if _may_have_npus() and importlib.util.find_spec(f"{_REPORTER}.npu_providers"):
        npus = importlib.import_module(f"{_REPORTER}.npu_providers").NpuMetricProvider()
        if npus.initialize():
            providers["npus"] = npus.get_npu_usage
    if os.environ.get("TPU_DEVICE_PLUGIN_ADDR"):
        providers["tpus"] = _read_tpus
    return providers


def _read(providers: dict[str, Provider]) -> str:
    reading = json.dumps({kind: read() for kind, read in providers.items()})
    # JSON has no NaN, which a device plugin may give.
    return json.dumps(json.loads(reading, parse_constant=lambda _: None))


def main() -> None:
    become_host()  # so that this process ends with the agent, even if a provider hangs
    scope, interval_ms = sys.argv[1:]
    providers = _working_providers(wants_gpus=scope != "none")
    # A library may load on a node with no device, so drop the providers that find none. MIG
    # instances and a TPU's device plugin may appear later, so those keep being asked.
    if scope != "mig" and "tpus" not in providers:
        providers = {kind: read for kind, read in providers.items() if read()}
    while providers:
        print(f"\nrayscope-accelerators {_read(providers)}", flush=True)
        time.sleep(int(interval_ms) / 1000)
