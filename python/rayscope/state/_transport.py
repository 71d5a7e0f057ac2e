"""Asks /api/v1 through `rayscope api`, which finds the cluster and works without a server."""

from __future__ import annotations

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlencode

from rayscope._binary import find_binary
from rayscope.state._errors import (
    DataSourceUnavailable,
    InvalidArgument,
    NotFound,
    RayStateApiException,
    ServerUnavailable,
    warn,
)

DEFAULT_TIMEOUT = 30

Query = Sequence[tuple[str, object]]

_ERROR_MARK = "json-error: "
_WARNING_MARK = "warning: "
_ERRORS: dict[str, type[RayStateApiException]] = {
    "invalid_argument": InvalidArgument,
    "not_found": NotFound,
    **dict.fromkeys(["unauthenticated", "unavailable", "timeout", "overloaded"], ServerUnavailable),
}
_ERRORS_BY_EXIT_CODE = {2: InvalidArgument, 3: ServerUnavailable}


@dataclass(frozen=True)
class Connection:
    address: str | None
    timeout: float

    def ask(self, path: str, query: Query = (), accept_partial: bool = False) -> Any:
        with self.open(path, query) as output:
            body = output.read()
        answer = json.loads(body)
        _report_gaps(answer, accept_partial)
        return answer

    def pages(self, path: str, query: Query, accept_partial: bool) -> Generator[Any, None, None]:
        with self.open(path, query, "--all") as output:
            for number, line in enumerate(output):
                page = json.loads(line)
                if number == 0:
                    _report_gaps(page, accept_partial)
                yield page

    @contextlib.contextmanager
    def open(self, path: str, query: Query, *flags: str) -> Iterator[io.BufferedReader]:
        """Yields the body of the answer. Read it all: a failure is raised when the block ends."""
        target = "/api/v1/" + path
        given = [(key, value) for key, value in query if value is not None]
        target += "?" + urlencode(given, errors="replace") if given else ""
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    [find_binary(), "api", target, "--json-errors", *self._flags(), *flags],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                )
            except (OSError, ValueError) as error:
                raise RayStateApiException(f"cannot run rayscope: {error}") from error
            with process:
                try:
                    yield cast(io.BufferedReader, process.stdout)
                except BaseException:
                    process.kill()
                    raise
            errors.seek(0)
            stderr = errors.read().decode(errors="replace")
        if process.returncode != 0:
            raise _error_from(stderr, process.returncode)
        _pass_on_warnings(stderr)

    def _flags(self) -> list[str]:
        address = self.address or _own_cluster()
        return [f"--timeout={self.timeout}", *([f"--address={address}"] if address else [])]


def run_rayscope(*words: str) -> str:
    try:
        done = subprocess.run(
            [find_binary(), *words], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        raise RayStateApiException(f"cannot run rayscope: {error}") from error
    stderr = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        raise _error_from(stderr, done.returncode)
    _pass_on_warnings(stderr)
    return done.stdout.decode()


def _pass_on_warnings(stderr: str) -> None:
    for line in stderr.split("\n"):
        if line.startswith(_WARNING_MARK):
            warn(line[len(_WARNING_MARK) :])


def _own_cluster() -> str | None:
    """In a driver or worker, the cluster that it belongs to, even if the machine has others."""
    ray: Any = sys.modules.get("ray")
    if os.environ.get("RAY_API_SERVER_ADDRESS") or not hasattr(ray, "is_initialized"):
        return None
    return str(ray.get_runtime_context().gcs_address) if ray.is_initialized() else None


def _error_from(stderr: str, exit_code: int) -> RayStateApiException:
    for line in stderr.split("\n"):
        if line.startswith(_ERROR_MARK):
            error = json.loads(line[len(_ERROR_MARK) :])["error"]
            return _ERRORS.get(error["kind"], RayStateApiException)(error["message"])
    kind = _ERRORS_BY_EXIT_CODE.get(exit_code, RayStateApiException)
    return kind(f"rayscope ended with code {exit_code}: {stderr.strip()}")


def _report_gaps(answer: Any, accept_partial: bool) -> None:
    """Raises if the answer is partial and that is not accepted. Otherwise issues its warnings."""
    if answer.get("partial") and not accept_partial:
        raise DataSourceUnavailable(" ".join(answer["warnings"]))
    for warning in answer.get("warnings", []):
        warn(warning)
