"""Three nights of one job, each on a cluster of its own: a good one, a slow one, and one that fails."""

from types import SimpleNamespace

from harness.native import RAYSCOPE_RUN
from harness.waiting import wait_for

JOB = "etl.py"
SIGNATURE = "KeyError at etl.py in parse"
MARKUP = "<img src=x onerror=alert(1)>"

_SCRIPT = f"""
import os
import time

import ray

night = os.environ["NIGHT"]
ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200 << 20)

@ray.remote
def load(seconds):
    print("loading the", night, "night")
    time.sleep(seconds)

@ray.remote(max_retries=0)
def parse():
    raise KeyError({MARKUP!r})

ray.get([load.remote(3 if night == "slow" else 0) for _ in range(2)])
if night == "good":
    ray.wait([parse.remote()])
if night == "failed":
    ray.get(parse.remote())
"""


def run_three_nights(sandbox):
    """Returns the names of the runs. The first and the last have the same exception."""
    (sandbox.path / JOB).write_text(_SCRIPT)
    names = {}

    def ended_runs():
        runs = sandbox.rayscope_json("history", "--state", "ENDED")
        return {run["name"] for run in runs} - set(names.values())

    for night in ("good", "slow", "failed"):
        ran = sandbox.run(*RAYSCOPE_RUN, sandbox.python, JOB, env={"NIGHT": night}, check=False)
        assert (ran.returncode != 0) == (night == "failed"), ran.stderr
        (names[night],) = wait_for(ended_runs)
    return SimpleNamespace(**names)
