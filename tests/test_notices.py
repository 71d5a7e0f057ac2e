"""THIRD_PARTY_NOTICES names all that is in the binary. scripts/generate_notices.py writes it."""

import json
import re
import subprocess
import sys
import zipfile

from harness import ROOT

BUILD = ROOT / "build/release"
NOTICES = (ROOT / "THIRD_PARTY_NOTICES").read_text()
# Our sources, and what the build makes from them.
OURS = re.compile(
    rf"{re.escape(str(ROOT))}/(src/.*|build/release/((CMakeFiles|proto|embedded)/.*|[^/]*))"
)
# The kernel's headers only declare its system calls, and their licence exempts programs that call them.
NEEDS_NO_NOTICE = {"linux-libc-dev"}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=BUILD).stdout


def named(label):
    return set(" ".join(re.findall(rf"^{label}: (.*)", NOTICES, re.M)).split())


def debian_packages_of(paths):
    """Fails, with the file's name, on one that is neither ours nor from a package."""
    files = {(BUILD / path).resolve() for path in paths}
    files = {path for path in files if not OURS.fullmatch(str(path))}
    # scripts/build-libcurl builds this one from the source of Debian's package.
    of_curl = {path for path in files if path.name == "libcurl.a" or path.parent.name == "curl"}
    search = ["dpkg-query", "--search", *(files - of_curl)]
    found = subprocess.run(search, capture_output=True, text=True)
    assert found.returncode == 0, found.stderr
    packages = {line.partition(":")[0] for line in found.stdout.splitlines()}
    return packages | ({"curl"} if of_curl else set())


def build_commands():
    return output_of("ninja", "-t", "commands", "rayscope")


def test_every_linked_archive_has_a_notice():
    link = build_commands().splitlines()[-1]
    archives = re.findall(r"[^\s,]+\.a\b", link)
    # The compiler adds the first three by itself.
    for name in ["c", "gcc", "stdc++", *re.findall(r"\s-l(\S+)", link)]:
        archives.append(output_of("c++", f"-print-file-name=lib{name}.a").strip())
    packages = debian_packages_of(archives)
    assert {"libgrpc-dev", "libc6-dev"} <= packages
    assert packages - named("Debian packages") == set()


def test_every_included_header_has_a_notice():
    objects = re.findall(r" -o (\S+\.o) ", build_commands())
    headers = re.findall(r"^ +(\S+)$", output_of("ninja", "-t", "deps", *objects), re.M)
    packages = debian_packages_of(set(headers))
    assert "libcli11-dev" in packages
    assert packages - NEEDS_NO_NOTICE - named("Debian packages") == set()


def test_every_package_of_the_web_ui_has_a_notice():
    packages = json.loads((ROOT / "web/package-lock.json").read_text())["packages"]
    bundled = {
        path.rpartition("node_modules/")[2]
        for path, package in packages.items()
        if path and not package.get("dev") and not package.get("devOptional")
    }
    assert "react" in bundled
    assert bundled - named("npm packages") == set()


def test_the_wheel_holds_the_notices(tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    without_the_binary = ["-C", "wheel.cmake=false", "-C", f"build-dir={tmp_path}/build"]
    subprocess.run([*pip, *without_the_binary, "-w", tmp_path, ROOT], check=True)
    (path,) = tmp_path.glob("*.whl")
    wheel = zipfile.ZipFile(path)
    (name,) = [name for name in wheel.namelist() if name.endswith("/licenses/THIRD_PARTY_NOTICES")]
    assert wheel.read(name).decode() == NOTICES
