// Loads a recorded metric, and turns its answer into a chart's points.

import { ApiError, fetchAnswer } from "../../api/client";
import type { Answer, Period, Row } from "../../api/types";
import { useLoaded } from "../../api/useAnswer";
import type { Line } from "../../components/Chart";
import type { CommandWords } from "../../components/Panel";
import { filterFlags } from "../../lib/filters";
import { withQuery } from "../../lib/route";
import { inNaturalOrder } from "./numbers";

export type MetricChart = Answer<"metric_chart">;
export type MetricLine = MetricChart["lines"][number];
export type FigureName = Exclude<keyof MetricLine["points"][number], "time_ms">;

// Two reports of a process, so that a chart has the first and the last of something's life.
const LIFE_MARGIN_MS = 20_000;

/** The cluster's whole life if it is empty. */
export interface Span {
  last?: string;
  from?: number;
  to?: number;
}

export interface MetricQuery extends Span {
  name: string;
  /** Each is LABEL=VALUE. */
  filter: string[];
  /** The labels that tell lines apart. All of the metric's own if this is left out. */
  by?: string[];
}

export function lifeOf({ start_time_ms, end_time_ms }: Row): Span {
  return {
    from: start_time_ms ? start_time_ms - LIFE_MARGIN_MS / 2 : undefined,
    to: end_time_ms ? end_time_ms + LIFE_MARGIN_MS : undefined,
  };
}

/** The query as parameters of the route, and of the view of charts. A lone comma names no label. */
export function paramsOf({ by, ...rest }: MetricQuery) {
  return { ...rest, by: by && (by.join() || ",") };
}

export function commandOf(query: MetricQuery): CommandWords {
  const { name, filter, by, last, from, to } = query;
  if (from ?? to) return { words: ["api", withQuery("metric_chart", paramsOf(query))] };
  const grouping = by?.length === 0 ? ["--sum"] : (by ?? []).flatMap((label) => ["--by", label]);
  const period = last ? ["--last", last] : [];
  return { words: ["metrics", ...filterFlags(filter), ...grouping, ...period], last: name };
}

/** A metric that is not recorded yet has no chart, and is asked for again. */
export function useMetric(query: MetricQuery, enabled = true) {
  const params = paramsOf(query);
  const load = async (signal: AbortSignal): Promise<MetricChart | { missing: string }> => {
    try {
      const chart = await fetchAnswer("metric_chart", params, signal);
      const nameOf = ({ labels }: MetricLine) => Object.values(labels).join(" ");
      return {
        ...chart,
        lines: chart.lines.toSorted((a, b) => inNaturalOrder(nameOf(a), nameOf(b))),
      };
    } catch (error) {
      if (error instanceof ApiError && error.kind === "not_found")
        return { missing: error.message };
      throw error;
    }
  };
  const key = withQuery("metric_chart or none", params);
  const request = useLoaded(key, load, { enabled, keepsPrevious: true });
  const chart = request.answer && "lines" in request.answer ? request.answer : undefined;
  return { request, chart };
}

export function periodOf({ from_ms, to_ms }: Period): Period {
  return { from_ms, to_ms };
}

export function pointsOf(chart: MetricChart, line: MetricLine, figure: FigureName): Line["points"] {
  // The newest counts have yet to be reported.
  const reported =
    chart.type === "gauge"
      ? line.points
      : line.points.slice(0, line.points.findLastIndex(({ value }) => value !== null) + 1);
  const endOf = (index: number) => line.points[index + 1]?.time_ms ?? chart.to_ms;
  return reported.map((point, index) => [endOf(index), point[figure]]);
}
