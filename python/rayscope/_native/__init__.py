"""Starts the native agent and server with each Ray node that this process starts.

`rayscope.pth` calls `install` at every Python start under RAYSCOPE=1, Ray's workers included,
so this module imports nothing that the interpreter has not loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _RayFinder:
    """Lets the other finders find Ray, and hooks it as soon as it has been imported."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "ray":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (finder.find_spec(name, path, target) for finder in others)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        run_module = spec.loader.exec_module

        def run_and_hook(module: "ModuleType") -> None:
            run_module(module)
            if module.__name__ == "ray":  # a loader may serve many modules
                from rayscope._native.launch import hook_ray

                hook_ray()

        spec.loader.exec_module = run_and_hook  # type: ignore[method-assign]
        return spec


def let_the_agent_read_us(scope_file: str = "/proc/sys/kernel/yama/ptrace_scope") -> None:
    """Under Yama's scope 1, only an ancestor may read a process, and the agent is a sibling.

    Naming the raylet admits its descendants, which run as the same user, and nobody else.
    """
    pr_set_ptracer = 0x59616D61
    try:
        raylet_pid = int(os.environ["RAY_RAYLET_PID"])
        with open(scope_file) as scope:
            if scope.read().strip() != "1":
                return
        import ctypes

        ctypes.CDLL(None).prctl(pr_set_ptracer, *map(ctypes.c_ulong, (raylet_pid, 0, 0, 0)))
    except (KeyError, ValueError, OSError, ImportError):
        pass  # not under a raylet, or no Yama; a stack that cannot be read says why


def install() -> None:
    # Python reads the .pth files of a virtual environment twice, so this may be the second call.
    if not any(isinstance(finder, _RayFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _RayFinder())
        let_the_agent_read_us()
