import type { Column, ColumnName, Resource, ResourceName, Row } from "../api/types";
import { useResource } from "../lib/cluster";
import { linkTarget, shortId } from "../lib/columns";
import {
  formatBytes,
  formatDuration,
  formatTime,
  isMemory,
  isObject,
  textOf,
  withoutColors,
} from "../lib/format";
import { pageLink, type Params } from "../lib/route";
import { toneOf } from "../lib/states";

export function StateBadge({ state }: { state: string }) {
  return <span className={`badge ${toneOf(state)}`}>{state}</span>;
}

export function IdLink({ view, id, params }: { view: ResourceName; id: string; params?: Params }) {
  const resource = useResource(view);
  return (
    <a className="id" href={pageLink(view, id, params)} title={id}>
      {shortId(resource, id)}
    </a>
  );
}

/** Whether there is nothing to show. An id that is all `f` is Ray's nil id. */
export function isBlank(value: unknown): boolean {
  return /^(|\{\}|\[\]|f{8,})$/.test(textOf(value));
}

/** A value as one line of text. */
export function brief(value: unknown, column?: ColumnName): string {
  if (!isObject(value)) return withoutColors(textOf(value));
  const shown = (key: string, member: unknown) =>
    typeof member === "number" && isMemory(key) ? formatBytes(member) : textOf(member);
  // Ray gives every node a resource named after its address, which tells the reader nothing.
  return Object.entries(value)
    .filter(([key]) => column !== "resources_total" || !key.startsWith("node:"))
    .map(([key, member]) => `${key}: ${shown(key, member)}`)
    .join(", ");
}

// Shorter wording for the tables. Other columns are headed by their names.
const HEADINGS: Partial<Record<ColumnName, string>> = {
  attempt_number: "attempt",
  exception_type: "exception",
  exception_site: "raised at",
  func_or_class_name: "function",
  class_name: "class",
  cpu_percent: "CPU %",
  gpu_percent: "GPU %",
  gpu_memory: "GPU memory",
  is_alive: "alive",
  is_head_node: "head",
  ip: "IP",
  node_ip: "IP",
  pid: "PID",
  num_restarts: "restarts",
  num_restarts_due_to_lineage_reconstruction: "lineage restarts",
  num_restarts_due_to_node_preemption: "preemptions",
  ray_namespace: "namespace",
  required_resources: "asks for",
  resources_total: "resources",
  serialized_runtime_env: "runtime env",
};

export function headingOf(column: Column): string {
  return HEADINGS[column.name] ?? column.name.replace(/_(id|ms)$/, "").replaceAll("_", " ");
}

/** One column of a row, on one line. */
export function Value({ resource, column, row }: { resource: Resource; column: Column; row: Row }) {
  const value = row[column.name] ?? null;
  if (isBlank(value) || (column.type === "bytes" && value === -1))
    return <span className="muted">–</span>;
  const text = brief(value, column.name);
  const view = linkTarget(resource, column);
  if (view) {
    const isOneAttempt =
      column.name === resource.id_column && resource.key_columns.includes("attempt_number");
    const attempt = isOneAttempt ? row.attempt_number : undefined;
    return <IdLink view={view} id={text} params={{ attempt }} />;
  }
  if (column.name === resource.state_column && column.type === "enum")
    return <StateBadge state={text} />;
  if (typeof value === "number") {
    if (column.type === "bytes") return formatBytes(value);
    if (column.type === "duration") return formatDuration(value);
    if (column.type === "real" && column.name.endsWith("_ms")) return formatDuration(value);
    if (column.type === "real") return String(Number(value.toPrecision(6)));
    if (column.type === "time") return formatTime(value);
  }
  return <span title={text.length > 30 ? text.slice(0, 2000) : undefined}>{text}</span>;
}
