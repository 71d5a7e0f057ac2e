// Writes filters, and suggests completions for one that is being typed. The server parses them.

import type { Column, ColumnName, Resource } from "../api/types";
import { findColumn } from "./columns";
import { formatTime } from "./format";

export function filterValue(value: string): string {
  return /^[\w.:-]*$/.test(value) ? value : `"${value.replaceAll('"', '""')}"`;
}

export function equals(column: string, value: string): string {
  return `${column}=${filterValue(value)}`;
}

/** In a column of text, only a comma between quoted values means "or". */
export function oneOf(column: string, values: string[]): string {
  return `${column}=${values.map((value) => `"${value.replaceAll('"', '""')}"`).join()}`;
}

export function filterFlags(filters: string[]): string[] {
  return filters.flatMap((filter) => ["-f", filter]);
}

export interface Suggestion {
  /** What the input becomes. */
  text: string;
  label: string;
  help: string;
  /** Whether `text` is a complete filter. */
  isComplete: boolean;
}

const EXAMPLES: Partial<Record<Column["type"], string[]>> = {
  bool: ["true", "false"],
  bytes: ["1MB", "100MB", "1GB"],
  duration: ["1s", "30s", "5m", "1h"],
  time: ["5m ago", "1h ago"],
};

function split(resource: Resource, typed: string) {
  const [, key = "", operator = "", value = ""] = /^([^=<>!~]*)([=<>!~]*)(.*)$/s.exec(typed) ?? [];
  return { key, operator, value, column: findColumn(resource, key) };
}

// The server keeps running counts by these, so it can list their values without reading all tasks.
const COUNTED_TASK_COLUMNS: ColumnName[] = ["name", "func_or_class_name", "job_id", "error_type"];

/** The column whose values are being typed, if the server can list them cheaply. */
export function columnToList(resource: Resource, typed: string): string | undefined {
  const { column, operator } = split(resource, typed);
  if (!column || !["=", "!="].includes(operator)) return undefined;
  const isCheap =
    resource.name === "tasks"
      ? COUNTED_TASK_COLUMNS.includes(column.name)
      : column.type === "text" || (column.type === "id" && column.name !== resource.id_column);
  return isCheap ? column.name : undefined;
}

function suggestColumns(resource: Resource, key: string): Suggestion[] {
  const wanted = key.trim().toLowerCase();
  const rank = (column: Column) =>
    (column.name.startsWith(wanted) ? 0 : 2) +
    (resource.table_columns.includes(column.name) ? 0 : 1);
  return resource.columns
    .filter((column) => column.name.includes(wanted) || column === findColumn(resource, wanted))
    .sort((a, b) => rank(a) - rank(b))
    .map(({ name, type, help }) => {
      const next = type === "object" ? "." : type !== "bool" && type in EXAMPLES ? ">" : "=";
      return { text: name + next, label: name, help, isComplete: false };
    });
}

/** `endedMs` is the end of a recording, where times that count back from now would find nothing. */
export function suggest(
  resource: Resource,
  typed: string,
  seen: string[],
  endedMs?: number,
): Suggestion[] {
  const { key, operator, value, column } = split(resource, typed);
  if (!operator) return suggestColumns(resource, key);
  if (!column || operator.includes("~")) return [];
  const earlier = value.startsWith('"') ? "" : value.slice(0, value.lastIndexOf(",") + 1);
  const wanted = value.slice(earlier.length).replaceAll('"', "").trim().toLowerCase();
  const examples =
    column.type === "time" && endedMs
      ? [5, 60].map((minutes) => formatTime(endedMs - minutes * 60_000))
      : EXAMPLES[column.type];
  return (examples ?? [...column.values, ...seen])
    .filter((known) => known !== "" && known.toLowerCase().includes(wanted))
    .map((known) => ({
      text: key + operator + earlier + (examples ? known : filterValue(known)),
      label: known,
      help: "",
      isComplete: true,
    }));
}
