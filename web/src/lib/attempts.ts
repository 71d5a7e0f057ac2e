// The server has a row for each attempt of a task. Tables and counts show a task once, by its latest.

import type { Counts, Group, Resource } from "../api/types";
import { findColumn } from "./columns";

export const LATEST_ATTEMPTS = "superseded=false";
export const EARLIER_ATTEMPTS = "superseded=true";
export const ALL_ATTEMPTS = "attempt>=0";

/** Whether the rows are tasks, and the filters leave it open which of their attempts are meant. */
export function meansLatestAttempts(resource: Resource, filters: string[]): boolean {
  const columns = filters.map((filter) => findColumn(resource, filter.split(/[=<>!~]/)[0] ?? ""));
  return (
    resource.name === "tasks" &&
    !columns.some((column) => /^(superseded|retried|attempt_number)$/.test(column?.name ?? ""))
  );
}

export function shownFilters(resource: Resource, filters: string[]): string[] {
  return meansLatestAttempts(resource, filters) ? [...filters, LATEST_ATTEMPTS] : filters;
}

export interface Tally {
  count: number;
  states: Counts;
  /** The earlier attempts, which the other two leave out. */
  earlier: number;
}

export type Counted = Pick<Group, "count" | "state_counts"> & { superseded_counts?: Counts };

export function tallyOf(resource: Resource, filters: string[], group: Counted): Tally {
  const leftOut = (meansLatestAttempts(resource, filters) && group.superseded_counts) || {};
  const earlier = Object.values(leftOut).reduce((sum, count) => sum + count, 0);
  const states = Object.entries(group.state_counts)
    .map(([state, count]) => [state, count - (leftOut[state] ?? 0)] as const)
    .filter(([, count]) => count > 0);
  return { count: group.count - earlier, states: Object.fromEntries(states), earlier };
}
