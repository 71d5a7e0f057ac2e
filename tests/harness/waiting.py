"""Waiting for a condition, without passing over a wrong answer on the way to the right one."""

import contextlib
import time

import psutil


class NotYet(AssertionError):
    """There is no answer yet, or one that is right for an earlier moment."""


@contextlib.contextmanager
def may_lag():
    """Marks the assertions that hold only once the cluster has caught up."""
    try:
        yield
    except AssertionError as error:
        raise NotYet(*error.args) from error


def wait_for(condition, timeout=90, interval=0.1):
    """Returns the first truthy result of `condition`.

    A falsy result, NotYet, a refused connection and a process that has just ended mean "not yet".
    Any other failed assertion is a wrong answer, and fails the test at once.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := condition():
                return result
            failure = AssertionError(f"still {result!r} after {timeout} s")
        except (NotYet, OSError, psutil.NoSuchProcess) as error:
            failure = error
        if time.monotonic() > deadline:
            raise failure
        time.sleep(interval)


def wait_for_count(read, expected, **options):
    """Waits for a count that only grows. One that passes `expected` counted something twice."""

    def has_arrived():
        count = read()
        assert count <= expected, f"{count} is more than {expected}"
        with may_lag():
            assert count == expected, f"{count} is not {expected}"
        return True

    wait_for(has_arrived, **options)


def wait_for_task_states(read, expected, **options):
    """Waits until `read`, which gives the number of tasks in each state, gives `expected`.

    On the way, tasks may be missing or unfinished, but none may be extra or have the wrong outcome.
    """

    def has_arrived():
        states = read()
        assert sum(states.values()) <= sum(expected.values()), states
        for outcome in ("FINISHED", "FAILED"):
            assert states.get(outcome, 0) <= expected.get(outcome, 0), states
        with may_lag():
            assert states == expected, states
        return True

    wait_for(has_arrived, **options)
