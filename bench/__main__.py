"""Runs the benchmarks: all of them, or the modules named as arguments."""

import importlib
import os
import platform
import sys
from pathlib import Path

from bench.report import print_figures
from harness import RAY_VERSION

# Each has `measure()`, which yields report.Figure.
BENCHMARKS = [
    "state",
    "agent",
    "head",
    "shim",
    "logs",
    "history",
    "archive",
    "parquet",
    "runs",
    "watch",
    "libraries",
    "web",
    "scale",
    "abuse",
]


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


print(f"Ray {RAY_VERSION[0]}.{RAY_VERSION[1]}, {os.cpu_count()} cores, {processor()}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    print_figures(importlib.import_module(f"bench.{name}").measure())
