"""Says how this Python program is ending, to code that runs on its way out.

Python has no hook for a SystemExit that nothing catches. So the last call of `exit` is remembered,
and counts if its exception outlived the program's first frame, and that frame did not return.
"""

from __future__ import annotations

import _sitebuiltins
import ast
import dis
import functools
import linecache
import sys
import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple


class _ExitCall(NamedTuple):
    code: int
    first_frame: FrameType
    # Dies with the exception's traceback. Holding that would keep the program's objects alive.
    witness: weakref.ref[Any]


class _Witness:
    pass


_last_exit: list[_ExitCall] = []


def watch_exit_calls() -> None:
    """Must come before the program's `sys.exit(main())`, which looks `exit` up before it runs."""
    sys.exit = _remembered(sys.exit)
    quitter: Any = _sitebuiltins.Quitter  # the class of the built-in `exit` and `quit`
    quitter.__call__ = _remembered(quitter.__call__)


def failure() -> int | BaseException | None:
    """The exit code or the exception with which the caller is being left, if it is no success."""
    in_flight = sys.exc_info()[1]
    if in_flight is None or isinstance(in_flight, GeneratorExit) or _is_caught(in_flight):
        return next((call.code or None for call in _last_exit if _has_ended_program(call)), None)
    if isinstance(in_flight, SystemExit):
        return _exit_code(in_flight) or None
    return in_flight


def _is_caught(error: BaseException) -> bool:
    """Tells `except` from `finally` and `with`, which look alike to sys.exc_info.

    Without the source, it counts as caught, so that nothing is called a failure on a guess.
    """
    if error.__traceback__ is None:
        return True
    frame = error.__traceback__.tb_frame
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    return not source or any(
        isinstance(node, ast.ExceptHandler)
        and node.lineno <= frame.f_lineno <= (node.end_lineno or node.lineno)
        and not (isinstance(last := node.body[-1], ast.Raise) and last.exc is None)
        for node in ast.walk(ast.parse(source))
    )


def _exit_code(request: SystemExit) -> int:
    if request.code is None:
        return 0
    return request.code % 256 if isinstance(request.code, int) else 1


def _first_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    return frame


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _may_still_run(call: _ExitCall) -> bool:
    return not _is_main_thread() or _first_frame() is call.first_frame


def _has_ended_program(call: _ExitCall) -> bool:
    last_instruction = dis.opname[call.first_frame.f_code.co_code[call.first_frame.f_lasti]]
    has_returned = last_instruction.startswith("RETURN_")
    has_raised_another = hasattr(sys, "last_value")
    return not (_may_still_run(call) or has_returned or has_raised_another)


def _forget_if_caught(_: object) -> None:
    _last_exit[:] = [call for call in _last_exit if not _may_still_run(call)]


def _remembered(leave: Callable[..., Any]) -> Any:
    @functools.wraps(leave)
    def remember_and_leave(*args: Any, **kwargs: Any) -> Any:
        try:
            return leave(*args, **kwargs)
        except SystemExit as request:
            # In another thread, or in an atexit handler, it does not set the exit code.
            if _is_main_thread() and threading.main_thread().is_alive():
                witness = _Witness()
                reference = weakref.ref(witness, _forget_if_caught)
                _last_exit[:] = [_ExitCall(_exit_code(request), _first_frame(), reference)]
            raise

    return remember_and_leave
