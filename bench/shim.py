"""What rayscope.pth adds to each start of Python."""

import statistics
import sys
import sysconfig
from pathlib import Path

from bench.report import Figure
from harness import Sandbox

RUNS = 100

# A whole start varies by more than the file costs, so a fresh Python times just the file: with -S
# it has read none, and then reads this one as `site` would.
PROGRAM = """
import os, site, sys, time
sys.path.append({folder!r})
start = time.perf_counter()
site.addpackage({folder!r}, "rayscope.pth", set())
print((time.perf_counter() - start) * 1000, "rayscope._native" in sys.modules)
"""


def cost_ms(sandbox, switched_on):
    folder = sysconfig.get_path("purelib")
    assert Path(folder, "rayscope.pth").exists()
    command = [sys.executable, "-S", "-c", PROGRAM.format(folder=folder)]
    times = []
    for _ in range(RUNS):
        env = {"RAYSCOPE": "1"} if switched_on else {}
        elapsed, hooked = sandbox.run(*command, env=env).stdout.split()
        assert hooked == str(switched_on)
        times.append(float(elapsed))
    return statistics.median(times)


def measure():
    with Sandbox() as sandbox:
        yield Figure("Added to a Python start", "ms", cost_ms(sandbox, False), target=1)
        yield Figure("Added to a Python start, RAYSCOPE=1", "ms", cost_ms(sandbox, True))
