"""Usage: tidy.py BUILD_FOLDER CACHE_FOLDER

Runs clang-tidy on each translation unit of a finished build, except those that passed before with
the same sources, headers, flags, checks and clang-tidy. So a change is checked wherever it can have
an effect, and nowhere else, in any checkout that shares the cache.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-22"
CLANG = "clang++-22"
PRECOMPILED_SUFFIX = "cmake_pch.hxx.cxx"
GENERATED_SUFFIXES = (".pb.cc", "web_assets.cc", PRECOMPILED_SUFFIX)
KEEP_SECONDS = 30 * 24 * 3600


@dataclass
class Unit:
    source: str
    fingerprint: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    # A unity file names its parts by absolute path, which differs between checkouts.
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """The files that the compiler read for each object file, as Ninja recorded them."""
    inputs = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        heading, *paths = record.splitlines()
        if heading.endswith("(VALID)"):
            inputs[heading.partition(": #deps")[0]] = [build / path.strip() for path in paths]
    return inputs


def compile_commands(build: Path) -> list[dict[str, str]]:
    return list(json.loads((build / "compile_commands.json").read_text()))


def precompile_for_clang(entry: dict[str, str]) -> None:
    """Clang cannot read GCC's precompiled header, but prefers a .pch file beside it."""
    header = entry["file"].removesuffix(".cxx")
    flags = shlex.split(entry["command"].partition(" -Winvalid-pch")[0])[1:]
    # The macro is as in .clang-tidy.
    flags += ["-w", "-DFMT_CONSTEVAL=", "-fpch-instantiate-templates", "-x", "c++-header"]
    subprocess.run([CLANG, *flags, header, "-o", f"{header}.pch"], check=True)


def units_of(build: Path) -> list[Unit]:
    checker = output_of(CLANG_TIDY, "--version") + digest(ROOT / ".clang-tidy")
    inputs = inputs_by_object(build)
    # What a precompiled header includes is not listed again for the units that use it.
    for target, paths in sorted(inputs.items()):
        if target.endswith(".gch"):
            checker += "".join(map(digest, paths))
    units = []
    for entry in compile_commands(build):
        if entry["file"].endswith(GENERATED_SUFFIXES):
            continue
        command: str = entry["command"]
        target = command.split(" -o ")[1].split()[0]
        if target not in inputs:
            sys.exit(f"{target} has not been built. Run `make lint`, which builds it first.")
        parts = [checker, command.replace(str(ROOT), ""), *map(digest, inputs[target])]
        units.append(Unit(entry["file"], hashlib.sha256("\n".join(parts).encode()).hexdigest()))
    return units


def passes(unit: Unit, build: Path, cache: Path) -> bool:
    command = [CLANG_TIDY, "-p", str(build), f"--config-file={ROOT / '.clang-tidy'}", "--quiet"]
    done = subprocess.run([*command, unit.source], capture_output=True, text=True)
    if done.returncode == 0:
        (cache / unit.fingerprint).touch()
    else:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build, cache = (Path(word).resolve() for word in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    for verdict in cache.iterdir():
        if verdict.stat().st_mtime < time.time() - KEEP_SECONDS:
            verdict.unlink(missing_ok=True)
    units = units_of(build)
    changed = [unit for unit in units if not (cache / unit.fingerprint).exists()]
    print(f"clang-tidy: {len(changed)} of {len(units)} units have changed.", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if changed:
            headers = [e for e in compile_commands(build) if e["file"].endswith(PRECOMPILED_SUFFIX)]
            list(pool.map(precompile_for_clang, headers))
        verdicts = list(pool.map(lambda unit: passes(unit, build, cache), changed))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
