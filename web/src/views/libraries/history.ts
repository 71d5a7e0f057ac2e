// Reads the `history` column of a rank or a trial.

import type { Row } from "../../api/types";
import type { Line } from "../../components/Chart";

interface Curve {
  steps: number[];
  values: (number | null)[];
}

interface History {
  time_ms?: Curve;
  metrics?: Record<string, Curve>;
}

function historyOf(row: Row): History {
  return row.history ?? {};
}

function pointsIn(curve: Curve | undefined): Line["points"] {
  return curve?.steps.map((step, index) => [step, curve.values[index] ?? null]) ?? [];
}

export function curveNames(rows: Row[]): string[] {
  return [...new Set(rows.flatMap((row) => Object.keys(historyOf(row).metrics ?? {})))];
}

export function curveOf(row: Row, metric: string): Line["points"] {
  return pointsIn(new Map(Object.entries(historyOf(row).metrics ?? {})).get(metric));
}

/** At each report that was kept, the mean time of the steps since the one before. */
export function stepTimesOf(row: Row): Line["points"] {
  const times = pointsIn(historyOf(row).time_ms);
  return times.slice(1).map(([step, ms], index) => {
    const [stepBefore = 0, msBefore] = times[index] ?? [];
    return [step, ms && msBefore ? (ms - msBefore) / (step - stepBefore) : null];
  });
}
