"""Has Ray Data sum up the tasks that `rayscope history export --format parquet` wrote.

python with_ray_data.py FOLDER

Every node must be able to read FOLDER, which may also be a URL such as s3://bucket/parquet.
"""

import sys

import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data.aggregate import Sum
from ray.data.expressions import col

KEYS = ["run", "func_or_class_name"]


def sum_up(tasks: pa.Table) -> pa.Table:
    """Reduces a batch to a row for each run and function, so that little is shuffled."""
    cpus = pc.map_lookup(tasks["required_resources"], "CPU", "first")
    cpu_ms = pc.multiply(tasks["duration_ms"], cpus).fill_null(0)
    sums = tasks.select(KEYS).append_column("cpu_ms", cpu_ms).group_by(KEYS)
    return sums.aggregate([([], "count_all"), ("cpu_ms", "sum")])


def main() -> None:
    ray.data.DataContext.get_current().enable_progress_bars = False
    tasks = ray.data.read_parquet(f"{sys.argv[1]}/tasks")
    totals = (
        tasks.filter(expr=col("type") == "NORMAL_TASK")
        .select_columns([*KEYS, "duration_ms", "required_resources"])
        .map_batches(sum_up, batch_format="pyarrow", batch_size=None)
        .groupby(KEYS, num_partitions=1)
        .aggregate(Sum("count_all", alias_name="attempts"), Sum("cpu_ms_sum", alias_name="cpu_ms"))
    )
    for row in sorted(totals.take_all(), key=lambda row: -row["cpu_ms"]):
        print(
            f"{row['run']}  {row['func_or_class_name']}: "
            f"{row['attempts']} attempts, {row['cpu_ms'] / 1000:.1f} CPU seconds"
        )


if __name__ == "__main__":
    main()
