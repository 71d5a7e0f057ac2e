import contextlib
import importlib.metadata
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import psutil

from harness.waiting import NotYet, wait_for

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
RAY_VERSION = tuple(int(part) for part in importlib.metadata.version("ray").split(".")[:2])

_MARKER = "HARNESS_SANDBOX"
_port_numbers = itertools.count(os.getpid() * 997)

# A sandbox's processes are in sessions of their own, and would outlive a run that ended abruptly.
for _ending in (signal.SIGTERM, signal.SIGHUP):
    if signal.getsignal(_ending) == signal.SIG_DFL:
        signal.signal(_ending, signal.default_int_handler)


def free_port():
    """Never the same twice. Above the ranges that Ray uses, and below the kernel's own."""
    while True:
        port = 24_000 + next(_port_numbers) % 8_000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("0.0.0.0", port))
            return port


@contextlib.contextmanager
def frozen(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


def command_line(process):
    """Empty if the process has ended since it was listed."""
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


class Sandbox:
    """A private home, Ray temp folder and environment. Closing it ends what it started."""

    def __init__(self, env=None):
        # Short, because Ray's socket paths must fit in 107 bytes.
        self.path = Path(tempfile.mkdtemp(prefix="rs.", dir="/tmp"))
        self.home = self.path / "home"
        self.home.mkdir()
        # With this file present, Ray does not ask cloud metadata addresses where it runs.
        (self.home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.env = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TMPDIR": str(self.path),
            "RAY_TMPDIR": str(self.path),
            "RAY_USAGE_STATS_ENABLED": "0",
            # Makes 127.0.0.1 the node's address, with no route look-up.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "AUTOSCALER_METRIC_PORT": str(free_port()),
            "DASHBOARD_METRIC_PORT": str(free_port()),
            "AWS_EC2_METADATA_DISABLED": "true",
            # Ray's process titles would otherwise overwrite the marker in /proc.
            "SPT_NOENV": "1",
            _MARKER: str(self.path),
            **(env or {}),
        }
        self.python = sys.executable
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def session_dir(self):
        return (self.path / "ray" / "session_latest").resolve()

    @property
    def token(self):
        """The token that Ray made for this sandbox, or None."""
        path = self.home / ".ray" / "auth_token"
        return self.env.get("RAY_AUTH_TOKEN") or (
            path.read_text().strip() if path.exists() else None
        )

    def use_a_small_venv(self):
        """For `pip` runtime environments: Ray copies the virtual environment that it runs in."""
        venv = self.path / "venv"
        self.run(sys.executable, "-m", "venv", "--without-pip", venv)
        (site,) = venv.glob("lib/*/site-packages")
        packages = sysconfig.get_path("purelib")
        (site / "packages.pth").write_text(f"import site; site.addsitedir({packages!r})\n")
        (venv / "bin/rayscope").symlink_to(BIN / "rayscope")
        self.python = venv / "bin/python"

    def start(self, *command, env=None, **options):
        """Starts a process that lives until the sandbox closes."""
        options = {"stdin": subprocess.DEVNULL, "cwd": self.path, **options}
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**self.env, **(env or {})},
            start_new_session=True,
            **options,
        )
        self._started.append(process)
        return process

    def run(self, *command, check=True, timeout=120, text=True, **options):
        """Runs a command to its end. Output goes to files, which daemons cannot hold open."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            code = self.start(*command, stdout=out, stderr=err, **options).wait(timeout)
            out.seek(0)
            err.seek(0)
            stdout, stderr = out.read(), err.read().decode(errors="replace")
        if check and code != 0:
            assert code > 0, f"{command} was ended by signal {-code}: {stderr}"
            raise NotYet(f"{command} exited {code}: {stderr}")
        return subprocess.CompletedProcess(
            command, code, stdout.decode() if text else stdout, stderr
        )

    def rayscope(self, *words, **options):
        return self.run(BIN / "rayscope", *words, **options)

    def rayscope_json(self, *words, **options):
        return json.loads(self.rayscope(*words, "--format", "json", **options).stdout)

    def processes(self):
        """The live processes that were started here, and their descendants."""
        found = set()
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get(_MARKER) == str(self.path):
                    found.add(process)
        parents = {process.pid for process in found}
        return found | {
            process
            for process in psutil.process_iter(["ppid", "status"])
            if process.info["ppid"] in parents and process.info["status"] != psutil.STATUS_ZOMBIE
        }

    def kill_all(self):
        def none_left():
            alive = self.processes()
            for process in alive:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            return not alive

        wait_for(none_left)
        for process in self._started:
            process.kill()
            process.wait()

    def close(self):
        self.kill_all()
        shutil.rmtree(self.path, ignore_errors=True)
