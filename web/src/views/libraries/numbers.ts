// Users' metrics range from a learning rate to a count of tokens, so these keep significant digits.

import { formatDuration, formatNumber, isObject, textOf } from "../../lib/format";

export const MISSING = "–";

const collator = new Intl.Collator("en", { numeric: true });

/** Puts "rank 2" before "rank 10". */
export function inNaturalOrder(a: string, b: string): number {
  return collator.compare(a, b);
}

export function formatFigure(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4))
    return Number(value.toPrecision(4)).toExponential();
  return size >= 1000 ? formatNumber(Math.round(value)) : String(Number(value.toPrecision(4)));
}

export function formatRate(rate: number): string {
  return formatFigure(rate >= 100 ? Math.round(rate) : Number(rate.toPrecision(3)));
}

export function formatLatency(ms: number): string {
  return ms < 10 ? `${Number(ms.toPrecision(2))}ms` : formatDuration(ms);
}

export function formatPercent(percent: number): string {
  return `${Number(percent.toPrecision(3))}%`;
}

export function orMissing(value: number | null | undefined, format = formatNumber): string {
  return typeof value === "number" ? format(value) : MISSING;
}

/** Tune's NaN, infinity and None all arrive as null. */
export function formatMetric(value: unknown): string {
  return value === null ? "no number" : formatValue(value);
}

/** A user's metric or parameter, of any type. */
export function formatValue(value: unknown): string {
  return typeof value === "number"
    ? formatFigure(value)
    : value === null
      ? "None"
      : textOf(value) || MISSING;
}

/** Turns {a: {b: 1}} into "a/b": 1, as Tune and the server's histories name it. */
export function flattened(object: unknown, prefix = ""): Map<string, unknown> {
  return new Map(
    Object.entries(isObject(object) ? object : {}).flatMap(([name, value]) =>
      isObject(value) ? [...flattened(value, `${prefix}${name}/`)] : [[prefix + name, value]],
    ),
  );
}
