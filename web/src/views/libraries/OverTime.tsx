// The panel of recorded metrics on the page of a dataset, a deployment or a series.

import type { ComponentProps, ReactNode } from "react";
import type { Period, Row } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Chart, type Line } from "../../components/Chart";
import { type CommandWords, Panel } from "../../components/Panel";
import { usePeriod } from "../../components/usePeriod";
import { go, type Route, useRoute } from "../../lib/route";
import { lifeOf, type MetricChart, periodOf, type Span, type useMetric } from "./metricLines";

const OF_METRICS = { byDefault: "all", zooms: true };

/** The period in the address. "all" is the life of the row, if there is one. */
export function useSpan(row: Row = {}): Span {
  const { last, zoom } = usePeriod(OF_METRICS);
  return zoom ?? (last ? { last } : lifeOf(row));
}

export function zoomTo(route: Route) {
  return ({ from_ms, to_ms }: Period) => go(route.with({ last: null, from: from_ms, to: to_ms }));
}

export function PeriodTabs() {
  return usePeriod(OF_METRICS).tabs;
}

export function OverTime({ command, children }: { command: CommandWords; children: ReactNode }) {
  return (
    <Panel title="Over time" actions={<PeriodTabs />} command={command}>
      <div className="charts library-charts">{children}</div>
    </Panel>
  );
}

interface Props extends Omit<ComponentProps<typeof Chart>, "lines" | "period"> {
  metric: ReturnType<typeof useMetric>;
  linesOf: (chart: MetricChart) => Line[];
}

export function MetricFigure({ metric: { request, chart }, linesOf, ...rest }: Props) {
  const onZoom = zoomTo(useRoute());
  return (
    <Answered request={request}>
      {() => (
        <Chart
          {...(chart ? { period: periodOf(chart), lines: linesOf(chart) } : { lines: [] })}
          onZoom={onZoom}
          {...rest}
        />
      )}
    </Answered>
  );
}
