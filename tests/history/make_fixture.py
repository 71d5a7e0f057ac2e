"""Writes formats/VERSION.rayscope, and this build's answers about it to VERSION.answers.json.

Run `make_fixture.py VERSION` once, with the release that has this format. Later releases must give
the same answers; tests/unit/store/migration_test.cc checks that.
"""

import json
import os
import re
import sqlite3
import sys
from pathlib import Path

from harness import Sandbox, wait_for
from harness.native import NativeCluster

WORKLOAD = """
import time

@ray.remote(num_cpus=0.5)
def speak(text):
    if text is None:
        raise ValueError("planted")
    print(text, flush=True)

@ray.remote(num_cpus=0.5, runtime_env={"env_vars": {"KEY": "value"}})
class Sleeper:
    def sleep(self):
        time.sleep(1e6)

ray.wait([speak.remote(text) for text in ("hello from a task", "a", "b", None)], num_returns=4)
sleeper = Sleeper.remote()
held = [sleeper.sleep.remote(), ray.put(bytes(1_000_000)), ray.util.placement_group([{"CPU": 0.5}])]
"""

VIEWS = """actors tasks objects nodes workers placement_groups jobs runtime_envs cluster_events
    task_totals task_transitions transitions node_samples resource_samples object_samples logs facts"""


def keep_it_small_and_anonymous(path):
    """Drops Ray's own logs, and whatever names the machine that it was made on."""
    private = re.compile(
        f"{re.escape(sys.prefix)}|{re.escape(os.uname().nodename)}|{re.escape(str(Path(__file__).parents[2]))}"
    )
    with sqlite3.connect(path) as database:
        database.create_function(
            "scrub", 1, lambda v: private.sub("example", v) if isinstance(v, str) else v
        )
        database.execute("DELETE FROM log_files WHERE name NOT LIKE 'worker-%.out'")
        database.execute("DELETE FROM log_chunks WHERE file NOT IN (SELECT id FROM log_files)")
        for table in (
            "strings",
            "actor_rows",
            "node_rows",
            "job_rows",
            "worker_rows",
            "runtime_env_rows",
            "cluster_event_rows",
        ):
            for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                database.execute(f"UPDATE {table} SET {column} = scrub({column})")
    database.execute("VACUUM")
    database.close()


def answers_about(sandbox, path):
    def select(sql):
        return sandbox.rayscope_json("sql", sql, "--history", path)

    logs = select("SELECT node_id, name FROM logs")
    for log in logs:
        words = ["logs", "raw", log["name"], "--node", log["node_id"], "--history", path]
        log["text"] = sandbox.rayscope(*words).stdout
    return {
        "views": {view: select(f"SELECT * FROM {view}") for view in VIEWS.split()},
        "logs": logs,
    }


def main():
    path = Path(__file__).resolve().parent / "formats" / f"{sys.argv[1]}.rayscope"
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        event = '{"event_id": "e1", "message": "an event", "severity": "INFO", "timestamp": 1}\n'
        (sandbox.session_dir / "logs" / "events" / "event_EXAMPLE.log").write_text(event)
        cluster.run(WORKLOAD)
        wait_for(
            lambda: cluster.api(
                "sql",
                query="SELECT * FROM object_samples, runtime_envs, tasks WHERE state = 'RUNNING' AND name LIKE '%sleep'",
            )["rows"]
        )
        sandbox.rayscope("history", "export", "-o", path)
        keep_it_small_and_anonymous(path)
        answers = answers_about(sandbox, path)
    path.with_suffix(".answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main()
