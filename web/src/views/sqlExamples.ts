export const SQL_EXAMPLES = {
  "Failures by function": `SELECT func_or_class_name, error_type, sum(count) AS failed
FROM task_totals WHERE state = 'FAILED'
GROUP BY 1, 2 ORDER BY failed DESC`,
  "Slowest functions": `SELECT func_or_class_name, count(*) AS runs,
  round(avg(duration_ms)) AS mean_ms, max(duration_ms) AS longest_ms, sum(duration_ms) AS total_ms
FROM tasks WHERE duration_ms IS NOT NULL AND type != 'DRIVER_TASK'
GROUP BY 1 ORDER BY mean_ms DESC LIMIT 20`,
  "Slowest tasks": `SELECT task_id, name, state, duration_ms, node_id
FROM tasks WHERE type != 'DRIVER_TASK'
ORDER BY duration_ms DESC LIMIT 20`,
  "Wait before start": `SELECT name, count(*) AS tasks,
  round(avg(start_time_ms - creation_time_ms)) AS mean_wait_ms,
  max(start_time_ms - creation_time_ms) AS longest_wait_ms
FROM tasks WHERE start_time_ms IS NOT NULL AND type != 'DRIVER_TASK'
GROUP BY name ORDER BY mean_wait_ms DESC`,
  "Failures by node": `SELECT node_id, count(*) AS tasks, sum(state = 'FAILED') AS failed
FROM tasks WHERE node_id IS NOT NULL
GROUP BY node_id ORDER BY failed DESC`,
  "Actor restarts": `SELECT actor_id, class_name, name, state, num_restarts
FROM actors ORDER BY num_restarts DESC LIMIT 20`,
  "Peak memory by node": `SELECT node_id, max(memory_used) / 1048576 AS peak_mib,
  max(memory_total) / 1048576 AS total_mib
FROM node_samples GROUP BY node_id ORDER BY peak_mib DESC`,
};

/** The SQL views that are not resources, and their columns. A browser test checks this list. */
export const HISTORY_VIEWS = {
  task_totals: "name, func_or_class_name, type, job_id, error_type, state, count",
  task_transitions: "task_id, attempt_number, state, time_ms",
  transitions: "resource, id, state, time_ms",
  node_samples:
    "time_ms, node_id, cpu_percent, memory_used, memory_total, disk_used, disk_free, " +
    "object_store_used, spilled_bytes, gpu_percent, gpu_memory_used, gpu_memory_total",
  resource_samples: "time_ms, node_id, resource, used, total",
  object_samples: "time_ms, call_site, objects, bytes",
  logs: "node_id, name, size",
};
