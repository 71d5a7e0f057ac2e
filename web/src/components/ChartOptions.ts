// How uPlot draws a chart's axes and lines.

import uPlot from "uplot";
import type { Period } from "../api/types";
import { formatNumber, formatTick } from "../lib/format";
import { themeValue } from "../lib/theme";

/** How many colours charts.css has for lines, as --series-0 and so on. */
export const SERIES_TONES = 10;

const HEIGHT = 130;
const DIGIT_WIDTH = 6.6;
const BYTE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);
const WHOLE_STEPS = Array.from({ length: 15 }, (_, power) => 10 ** power).flatMap((unit) =>
  [1, 2, 5].map((count) => count * unit),
);
const DASHES = { dashed: [7, 4], dotted: [2, 3] };

export interface Line {
  label: string;
  tone: string;
  dash?: keyof typeof DASHES;
  /** It is drawn thicker than the rest. */
  isMain?: boolean;
  points: [timeMsOrStep: number, value: number | null][];
}

export interface Plotted {
  /** Without a period, the x axis counts steps. */
  period?: Period;
  stepName?: string;
  lines: Line[];
  format: (value: number) => string;
  /** The y axis includes zero, or else fits the values, evenly or by their logarithms. */
  scale?: "zero" | "fit" | "log";
  /** An axis that includes zero reaches at least this value. */
  top?: number;
  inBytes?: boolean;
  /** The values are counts, so no tick is a fraction. */
  isWhole?: boolean;
  height?: number;
}

function isLogarithmic({ scale, lines }: Plotted): boolean {
  return (
    scale === "log" && lines.every(({ points }) => points.every(([, value]) => (value ?? 1) > 0))
  );
}

/** Logarithms are taken here, as uPlot's own axis misplaces its ticks at very large values. */
export function plotData(plotted: Plotted): uPlot.AlignedData {
  const scaled = isLogarithmic(plotted) ? Math.log10 : Number;
  return uPlot.join(
    plotted.lines.map(({ points }) => [
      points.map(([x]) => x),
      points.map(([, value]) => (value === null ? null : scaled(value))),
    ]),
  );
}

function yScale({ scale = "zero", top = 1 }: Plotted): uPlot.Scale {
  // uPlot's bounds are null if there is no value.
  const range = (_plot: uPlot, low: number | null, high: number | null): uPlot.Range.MinMax => {
    const [least, most] = [low ?? 0, high ?? 0];
    if (scale === "zero")
      return [Math.min(0, least * 1.05), Math.max(top, most * 1.05) || Number(least === 0)];
    // Ticks cannot be placed within the last digits of a number.
    const margin = Math.max((most - least) * 0.06, Math.abs(most) * 1e-3) || 1;
    return [least >= 0 ? Math.max(0, least - margin) : least - margin, most + margin];
  };
  return { range };
}

/** A value between two gaps has no line to it, and would be invisible without a dot. */
function lonePoints(plot: uPlot, series: number): number[] {
  const known = Array.from(plot.data[series] ?? [], (value, index) => ({ value, index })).filter(
    ({ value }) => value !== undefined,
  );
  const hasValue = (at: number) => typeof known[at]?.value === "number";
  return known
    .filter((_, at) => hasValue(at) && !hasValue(at - 1) && !hasValue(at + 1))
    .map(({ index }) => index);
}

function seriesOf({ tone, dash, isMain, points }: Line, index: number, plotted: Plotted) {
  const isOneOfMany = tone.startsWith("series-") && plotted.lines.length > 1;
  const isFilled = index === 0 && !isOneOfMany && (plotted.scale ?? "zero") === "zero";
  const colour = themeValue(tone);
  return {
    stroke: colour,
    fill: isFilled ? `${colour}22` : undefined,
    width: isMain ? 3 : 1.5,
    dash: dash && DASHES[dash].map((length) => length * devicePixelRatio),
    // A line that stays at zero is hidden, as it would only cover the first line.
    show: index === 0 || isOneOfMany || points.some(([, value]) => value),
    points: { show: true, filter: lonePoints, size: 5, fill: colour },
  } satisfies uPlot.Series;
}

export function plotOptions(plotted: Plotted, canZoom: boolean): Omit<uPlot.Options, "width"> {
  const { period, lines, format, inBytes, isWhole, height = HEIGHT } = plotted;
  const axis = {
    stroke: themeValue("muted"),
    font: `11px ${themeValue("font")}`,
    grid: { stroke: themeValue("line"), width: 1 },
    ticks: { show: false },
  };
  const steps: uPlot.Scale = {
    time: false,
    range: (_plot, first, last) => (first < last ? [first, last] : [first - 1, last + 1]),
  };
  const isLog = isLogarithmic(plotted);
  const isOfMany = lines.length > 1 && lines.some(({ tone }) => tone.startsWith("series-"));
  const widthOf = (labels: string[] | null) =>
    Math.max(0, ...(labels ?? []).map((label) => label.length)) * DIGIT_WIDTH;
  return {
    height,
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    focus: { alpha: 0.2 },
    cursor: {
      y: false,
      drag: { x: canZoom, setScale: false, dist: 8 },
      focus: { prox: isOfMany ? 12 : -1 },
      sync: { key: period ? "charts" : "steps" },
    },
    scales: { x: period ? { range: [period.from_ms, period.to_ms] } : steps, y: yScale(plotted) },
    axes: [
      {
        ...axis,
        size: 24,
        space: period ? 70 : 50,
        grid: { show: false },
        ...(!period && { incrs: WHOLE_STEPS }),
        values: (_plot, ticks, _axis, _space, step) =>
          ticks.map((x) => (period ? formatTick(x, step) : formatNumber(x))),
      },
      {
        ...axis,
        size: (_plot, labels) => Math.max(inBytes ? 66 : 46, widthOf(labels) + 12),
        space: 24,
        ...(inBytes && { incrs: BYTE_STEPS }),
        ...(isWhole && { incrs: WHOLE_STEPS }),
        ...(isLog && { incrs: [0.001, 0.01, 0.1, 0.5, ...WHOLE_STEPS] }),
        values: (_plot, ticks) => ticks.map((y) => format(isLog ? 10 ** y : y).replace(".0 ", " ")),
      },
    ],
    series: [{}, ...lines.map((line, index) => seriesOf(line, index, plotted))],
  };
}
