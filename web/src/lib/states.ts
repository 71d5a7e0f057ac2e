import type { ColumnName, Counts, Resource } from "../api/types";

// A tone is the CSS class that colours a state. Bars and counts show the tones in this order.
const TONES = [
  ["done", /^(FINISHED|SUCCEEDED|TERMINATED)$/],
  ["bad", /^(FAILED|ERROR|ERRORED|FATAL|UNHEALTHY|DEPLOY_FAILED)$/],
  ["active", /^(RUNNING.*|ALIVE|CREATED|HEALTHY|true)$/],
  ["waiting", /^(PENDING|SUBMITTED|GETTING|DEPENDENCIES|RESTARTING|RESCHEDULING|PREPARED|WARNING)/],
  ["waiting", /^(STARTING|UPDATING|UPSCALING|DOWNSCALING|DEPLOYING|SCHEDULING|PAUSED)$/],
  ["quiet", /^/],
] as const;

const NAMES_OF_FLAGS: Partial<Record<ColumnName, Record<string, string>>> = {
  is_alive: { true: "ALIVE", false: "DEAD" },
  success: { true: "SUCCEEDED", false: "FAILED", "": "PENDING" },
};

/** A value of the resource's state column as a word, also where that column is a flag. */
export function stateName({ state_column }: Resource, state: string): string {
  return NAMES_OF_FLAGS[state_column]?.[state] ?? (state || "unknown");
}

function rankOf(state: string): number {
  return TONES.findIndex(([, pattern]) => pattern.test(state));
}

export function toneOf(state: string): string {
  return TONES[rankOf(state)]?.[0] ?? "quiet";
}

export function inStateOrder(counts: Counts): [string, number][] {
  return Object.entries(counts).sort(([a], [b]) => rankOf(a) - rankOf(b));
}
