"""Shared by the hosts: Python processes that run parts of Ray for the native agent or the server.

The process that started a host reads its port from stdout, sends requests to that port, and ends
the host by closing its stdin.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable


def _exit_with_starter() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def become_host() -> Callable[[int], None]:
    """Makes this process end when its stdin closes. Returns a function that announces the port."""
    threading.Thread(target=_exit_with_starter, daemon=True).start()
    # The starter stops reading once it has the port, so other output goes to the log.
    announcement_fd = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def announce(port: int) -> None:
        os.write(announcement_fd, f"\nrayscope-port {port}\n".encode())

    return announce
