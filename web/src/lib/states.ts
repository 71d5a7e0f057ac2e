import type { Counts } from "../api/types";

// A tone is the CSS class that colours a state. Bars and counts show the tones in this order.
const TONES = [
  ["done", /^(FINISHED|SUCCEEDED)$/],
  ["bad", /^(FAILED|ERROR|FATAL)$/],
  ["active", /^(RUNNING.*|ALIVE|CREATED|true)$/],
  ["waiting", /^(PENDING|SUBMITTED|GETTING|DEPENDENCIES|RESTARTING|RESCHEDULING|PREPARED|WARNING)/],
  ["quiet", /^/],
] as const;

function rankOf(state: string): number {
  return TONES.findIndex(([, pattern]) => pattern.test(state));
}

export function toneOf(state: string): string {
  return TONES[rankOf(state)]?.[0] ?? "quiet";
}

export function inStateOrder(counts: Counts): [string, number][] {
  return Object.entries(counts).sort(([a], [b]) => rankOf(a) - rankOf(b));
}
