"""Keeps a folder of tables, each laid out as TABLE/run=RUN/data.parquet."""

import contextlib
import fcntl
import os
import shutil
import sys
from pathlib import Path
from typing import Optional

from .tables import TableFile

# Readers of Parquet pass over a name that starts with a dot.
OWN_FOLDER = ".rayscope"
TABLE_OF_RUNS = "runs"


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Folder:
    """A run's files are written aside, and are moved to their places once all are whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._scratch = path / OWN_FOLDER / "unfinished"
        self._versions = path / OWN_FOLDER / "versions"
        self._run = self._version = ""
        self._tables: list[str] = []
        self._file: Optional[TableFile] = None

    def __enter__(self) -> "Folder":
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._versions.mkdir(parents=True, exist_ok=True)
        self._lock = (self._path / OWN_FOLDER / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another export is writing to {self._path}")
        self._discard_run()
        return self

    def __exit__(self, *_: object) -> None:
        self._discard_run()
        self._lock.close()

    def begin_run(self, name: str, version: str) -> Optional[Path]:
        self._discard_run()
        self._run, self._version = name, version
        if self._is_up_to_date():
            return None
        self._scratch.mkdir(mode=0o700)
        return self._scratch

    def begin_table(self, name: str, columns: dict[str, str]) -> None:
        self._finish_table()
        self._tables.append(name)
        self._file = TableFile(self._scratch / name, columns)

    def add_rows(self, lines: bytes) -> None:
        assert self._file is not None
        self._file.add_rows(lines)

    def commit_run(self) -> None:
        """The run has a row in the table of runs only while its other files are all of one export."""
        self._finish_table()
        (self._versions / self._run).unlink(missing_ok=True)
        self._place_of(TABLE_OF_RUNS).unlink(missing_ok=True)
        for table in sorted(self._tables, key=lambda name: name == TABLE_OF_RUNS):
            place = self._place_of(table)
            place.parent.mkdir(parents=True, exist_ok=True)
            (self._scratch / table).replace(place)
            _sync(place.parent)
        (self._versions / self._run).write_text("\n".join([self._version, *self._tables]))
        self._discard_run()

    def _place_of(self, table: str) -> Path:
        return self._path / table / f"run={self._run}" / "data.parquet"

    def _is_up_to_date(self) -> bool:
        try:
            version, *tables = (self._versions / self._run).read_text().split("\n")
        except (FileNotFoundError, ValueError):
            return False
        is_whole = TABLE_OF_RUNS in tables and all(self._place_of(name).exists() for name in tables)
        return version == self._version and is_whole

    def _finish_table(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            file.finish()
            _sync(self._scratch / self._tables[-1])

    def _discard_run(self) -> None:
        self._file = None
        self._tables = []
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._scratch)
