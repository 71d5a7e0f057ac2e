"""The package as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from harness import BIN, ROOT, Cluster
from harness.native import unshare

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from a git URL."""
    folder = tmp_path_factory.mktemp("packaging")
    repository = folder / "repository"
    shutil.copytree(
        ROOT,
        repository,
        ignore=shutil.ignore_patterns("build", ".git", ".*_cache", "__pycache__", "node_modules"),
    )
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "copy"]):
        subprocess.run(["git", *words], cwd=repository, check=True)
    # With the development build's settings, the compiler's cache has every object already.
    settings = ["-C", "cmake.define.RAYSCOPE_WERROR=ON", "-C", "build-dir=build/release"]
    settings += ["-C", "cmake.define.CMAKE_CXX_COMPILER=c++"]
    pip = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-cache-dir",
        "--no-deps",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, *settings, "-w", folder, f"git+file://{repository}"], check=True)
    (path,) = folder.glob("*.whl")
    return path


def test_the_wheel_puts_the_binary_itself_on_the_path(wheel, sandbox):
    assert {"rayscope.pth", "rayscope/py.typed"} <= set(zipfile.ZipFile(wheel).namelist())
    venv = sandbox.path / "venv"
    sandbox.run(sys.executable, "-m", "venv", "--without-pip", venv)
    sandbox.run(
        sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-index", wheel
    )
    binary = (venv / "bin/rayscope").read_bytes()
    assert binary[:4] == b"\x7fELF"
    assert b"<title>rayscope</title>" in binary

    Cluster(sandbox, dashboard=False)
    code = "import importlib.util as u; from rayscope import state; print(u.find_spec('ray'), len(state.list_nodes()))"
    # Without -I, the sandbox's folder named `ray` would import as a namespace package.
    ran = sandbox.run(venv / "bin/python", "-I", "-c", code, env={"PATH": "/nowhere"})
    assert ran.stdout == "None 1\n"


@pytest.mark.parametrize("system", ["manylinux2014", "musllinux_1_1"])
def test_pip_accepts_the_wheel_for_other_distributions(wheel, sandbox, system):
    platform = f"--platform={system}_{os.uname().machine}"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--only-binary=:all:"]
    sandbox.run(*pip, platform, "--target", sandbox.path / "site", wheel)
    assert (sandbox.path / "site/rayscope/py.typed").exists()


def test_the_binary_runs_alone_in_an_empty_root(sandbox):
    cluster = Cluster(sandbox, dashboard=False)
    root = sandbox.path / "root"
    root.mkdir()
    shutil.copy(BIN / "rayscope", root)
    chroot = shutil.which("chroot", path=f"{os.environ['PATH']}:/usr/sbin")
    words = [*unshare(), chroot, root, "/rayscope", "list", "nodes", "--address", cluster.address]
    assert "ALIVE" in sandbox.run(*words, env={"RAY_AUTH_TOKEN": cluster.token or ""}).stdout


def test_the_generated_files_are_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/generate_reference.py", "--check"], check=True)


def test_the_demo_runs(sandbox):
    output = sandbox.run(
        sys.executable, ROOT / "examples/demo.py", env={"PYTHONPATH": str(ROOT / "tests")}
    ).stdout
    assert "195 FINISHED, 5 FAILED" in output
    assert "ERROR infeasible-request: Task evaluate" in output
    assert "request-errors: 20% of the requests to deployment Recommender fail with Key" in output
    assert "The web UI is at http://127.0.0.1:" in output
