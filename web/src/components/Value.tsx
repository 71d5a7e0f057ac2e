import type { Column, Json, Resource, Row } from "../api/types";
import {
  formatAmount,
  formatBytes,
  formatDuration,
  formatTime,
  isObject,
  shortId,
  textOf,
  withoutColors,
} from "../lib/format";
import { pageLink, type Params } from "../lib/route";
import { toneOf } from "../lib/states";

export function StateBadge({ state }: { state: string }) {
  return <span className={`badge ${toneOf(state)}`}>{state}</span>;
}

export function IdLink({ view, id, params }: { view: string; id: string; params?: Params }) {
  return (
    <a className="id" href={pageLink(view, id, params)} title={id}>
      {shortId(view, id)}
    </a>
  );
}

/** Ray fills an id with f where there is no such thing. */
export function isBlank(value: Json | undefined): boolean {
  return /^(|\{\}|\[\]|f{8,})$/.test(textOf(value));
}

export function brief(value: Json, column = ""): string {
  if (!isObject(value)) return withoutColors(textOf(value));
  const shown = (key: string, member: Json) =>
    typeof member === "number" && key.endsWith("memory")
      ? formatAmount(key, member)
      : textOf(member);
  return Object.entries(value)
    .filter(([key]) => column !== "resources_total" || !key.startsWith("node:"))
    .map(([key, member]) => `${key}: ${shown(key, member)}`)
    .join(", ");
}

export function isNumeric(column: Column): boolean {
  return ["int", "bytes", "duration"].includes(column.type);
}

const HEADINGS: Record<string, string> = {
  attempt_number: "attempt",
  func_or_class_name: "function",
  class_name: "class",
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
  const isOwnId = column.name === resource.id_column;
  const view = isOwnId
    ? resource.name
    : column.name === "submission_id"
      ? "jobs"
      : column.refers_to;
  if (view) {
    const attempt = isOwnId && view === "tasks" ? textOf(row.attempt_number) : undefined;
    return <IdLink view={view} id={text} params={{ attempt }} />;
  }
  if (column.name === resource.state_column && column.type === "enum")
    return <StateBadge state={text} />;
  if (typeof value === "number") {
    if (column.type === "bytes") return formatBytes(value);
    if (column.type === "duration") return formatDuration(value);
    if (column.type === "time") return formatTime(value);
  }
  return <span title={text.length > 30 ? text.slice(0, 2000) : undefined}>{text}</span>;
}
