"""What the start-up hook learns of a program's end. A function stands in for `ray.shutdown`."""

import subprocess
import sys

import pytest

PRELUDE = """
import asyncio, atexit, contextlib, pickle, sys, threading
from rayscope._native import program_end

program_end.watch_exit_calls()
seen = []
def shutdown():
    seen.append(program_end.failure())
atexit.register(lambda: print(repr(seen[0])))
atexit.register(shutdown)

@contextlib.contextmanager
def session():
    try:
        yield
    finally:
        shutdown()
"""

# The program, what the first shutdown() sees, and the program's real exit code.
PROGRAMS = [
    ("pass", None, 0),
    ("sys.exit()", None, 0),
    ("sys.exit(256)", None, 0),
    ("sys.exit(3)", 3, 3),
    ("sys.exit(-1)", 255, 255),
    ("def main(): sys.exit(True)\nmain()", 1, 1),
    ("exit(4)", 4, 4),
    ("async def main(): sys.exit(3)\nasyncio.run(main())", 3, 3),
    ("try: sys.exit(3)\nfinally: pass", 3, 3),
    ("try: sys.exit(3)\nexcept SystemExit as error: kept = error\nshutdown()", None, 0),
    ("try: sys.exit(3)\nexcept SystemExit: 1 / 0", None, 1),
    ("atexit.register(sys.exit, 3)", None, 0),
    ("assert pickle.loads(pickle.dumps(sys.exit)) is sys.exit", None, 0),
    ("try: sys.exit(3)\nexcept SystemExit: pass", None, 0),
    ("try: sys.exit(3)\nexcept SystemExit as error: kept = error", None, 0),
    ("try: sys.exit(3)\nexcept SystemExit: pass\nraise SystemExit(0)", None, 0),
    ("try: sys.exit(3)\nexcept SystemExit: sys.exit(0)", None, 0),
    ("try: sys.exit(0)\nexcept SystemExit: sys.exit(3)", 3, 3),
    ("try: 1 / 0\nexcept Exception: sys.exit(3)", 3, 3),
    ("threading.Thread(target=sys.exit, args=[3]).start()", None, 0),
    ("try: raise SystemExit(3)\nfinally: shutdown()", 3, 3),
    ("try: sys.exit(0)\nfinally: shutdown()", None, 0),
    ("try: {}[0]\nfinally: shutdown()", KeyError(0), 1),
    ("with session(): {}[0]", KeyError(0), 1),
    ("try: {}[0]\nexcept KeyError:\n  shutdown()\n  raise", KeyError(0), 1),
    ("try: {}[0]\nexcept KeyError: shutdown()", None, 0),
    ("try: {}[0]\nexcept KeyError:\n  with session(): pass", None, 0),
    ("exec('try: {}[0]\\nexcept KeyError: shutdown()')", None, 0),
    ("def rows():\n  with session(): yield\nnext(rows())", None, 0),
]


@pytest.mark.parametrize(("program", "seen", "exit_code"), PROGRAMS)
def test_only_a_real_failure_is_seen(tmp_path, program, seen, exit_code):
    script = tmp_path / "program.py"
    script.write_text(PRELUDE + program)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (done.stdout.strip(), done.returncode) == (repr(seen), exit_code)
    assert "_forget_if_caught" not in done.stderr
