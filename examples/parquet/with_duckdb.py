"""Asks DuckDB about the runs that `rayscope history export --format parquet` wrote.

python with_duckdb.py FOLDER
"""

import sys
from pathlib import Path

import duckdb

QUESTIONS = {
    "Each run": """
        SELECT run, outcome, tasks, last_seen_ms - started_ms AS lasted
        FROM runs ORDER BY started_ms DESC""",
    "The functions that held the most CPU": """
        SELECT func_or_class_name AS function, count(DISTINCT run) AS runs, count(*) AS attempts,
               round(sum(duration_ms * required_resources['CPU']) / 1000, 1) AS cpu_seconds,
               quantile_disc(duration_ms, 0.95) AS p95_ms
        FROM tasks WHERE type = 'NORMAL_TASK'
        GROUP BY ALL ORDER BY cpu_seconds DESC NULLS LAST LIMIT 20""",
    "Exceptions, and how widely they were seen": """
        SELECT exception_type, count(DISTINCT run) AS runs, count(*) AS attempts,
               max(end_time_ms) AS last_seen
        FROM tasks WHERE exception_type IS NOT NULL
        GROUP BY ALL ORDER BY runs DESC, attempts DESC LIMIT 20""",
}


def connect(folder: Path) -> duckdb.DuckDBPyConnection:
    """Makes a view of each table, with the column `run`."""
    database = duckdb.connect()
    for table in folder.glob("[a-z]*"):
        files = str(table / "*" / "*.parquet")
        rows = database.read_parquet(files, hive_partitioning=True, union_by_name=True)
        rows.create_view(table.name)
    return database


def main() -> None:
    database = connect(Path(sys.argv[1]))
    for title, query in QUESTIONS.items():
        print(title)
        database.sql(query).show(max_width=200)


if __name__ == "__main__":
    main()
