import time

import psutil


def wait_for(condition, timeout=90, interval=0.1):
    """Returns the first truthy result.

    A failed assert, a refused connection or a process that has just ended means "not yet".
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := condition():
                return result
            failure = AssertionError(f"still {result!r} after {timeout} s")
        except (AssertionError, OSError, psutil.NoSuchProcess) as error:
            failure = error
        if time.monotonic() > deadline:
            raise failure
        time.sleep(interval)
