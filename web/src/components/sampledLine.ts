import type { Line } from "./Chart";

// Samples come every 5 or 10 s, and further apart on a large or busy cluster.
const SHORTEST_GAP_MS = 45_000;
const GAP_IN_USUAL_PAUSES = 3;
// A reading under the pointer takes any point within half a second.
const BREAK_AFTER_MS = 1000;

export interface Sampling {
  to_ms: number;
  step_ms: number;
  /** False once what was sampled has ended. */
  live?: boolean;
  /** The line is broken at each of these times. */
  restarts_ms?: number[];
}

/**
 * A line that stops where the samples do, with a null. A chart would otherwise draw across the gap,
 * and show the last sample of something that has ended as its present reading.
 */
export function sampledLine<T extends { time_ms: number }>(
  label: string,
  tone: string,
  samples: T[],
  read: (sample: T) => number | null,
  { to_ms, step_ms, live = true, restarts_ms = [] }: Sampling,
): Line {
  const times = samples.map(({ time_ms }) => time_ms);
  const pauses = times.slice(1).map((ms, index) => ms - (times[index] ?? ms));
  const usualPause = pauses.sort((a, b) => a - b)[Math.floor((pauses.length - 1) / 2)] ?? 0;
  const gap = Math.max(SHORTEST_GAP_MS, GAP_IN_USUAL_PAUSES * Math.max(usualPause, step_ms));
  const points: Line["points"] = [];
  samples.forEach((sample, index) => {
    const [ms, next] = [sample.time_ms, times[index + 1]];
    const stops =
      (next ?? to_ms) - ms > gap ||
      (next === undefined && !live) ||
      restarts_ms.some((restart) => ms < restart && restart <= (next ?? to_ms));
    points.push([ms, read(sample)]);
    if (stops) points.push([Math.min(ms + BREAK_AFTER_MS, (ms + (next ?? Infinity)) / 2), null]);
  });
  return { label, tone, points };
}
