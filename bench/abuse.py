"""The server's memory after a runaway SQL query and 110 clients that do not read their pages."""

import contextlib
import socket
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from bench.report import Figure
from harness import Sandbox
from harness.simulation import SimulatedCluster

RUNAWAY = "SELECT instr(printf('%.*c',4000000,'a'), printf('%.*c',2000000,'a')||'b')"
PAGE = "/api/v1/tasks?limit=10000&detail=true"
IDLE_CLIENTS = 110


def measure() -> Iterator[Figure]:
    with Sandbox() as sandbox, contextlib.ExitStack() as connections:
        cluster = SimulatedCluster(sandbox, 100)
        cluster.add_tasks("ended", 20_000)
        server = cluster.server

        def peak_mb() -> float:
            status = sandbox.run("grep", "VmHWM", f"/proc/{server.process.pid}/status").stdout
            return int(status.split()[1]) / 976.6

        yield Figure("A page of 10,000 tasks", "MB", len(server.fetch(PAGE).body) / 1e6)
        yield Figure("Server's peak RSS before", "MB", peak_mb())
        start = time.perf_counter()
        server.fetch("/api/v1/sql", {"query": RUNAWAY, "timeout": 1}, timeout=600)
        yield Figure("A runaway query with a timeout of 1 s", "s", time.perf_counter() - start)

        url = urlsplit(server.url)
        idlers = [
            connections.enter_context(socket.create_connection((url.hostname, url.port), 120))
            for _ in range(IDLE_CLIENTS)
        ]
        for idler in idlers:
            idler.sendall(f"GET {PAGE} HTTP/1.1\r\n\r\n".encode())
        served = sum(idler.recv(12).endswith(b"200") for idler in idlers)
        yield Figure(f"Of {IDLE_CLIENTS} clients that do not read, given a page", "clients", served)
        yield Figure("Server's peak RSS after all that", "MB", peak_mb())
