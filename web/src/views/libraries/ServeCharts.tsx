import type { Row } from "../../api/types";
import { type Line, seriesStyle } from "../../components/Chart";
import { formatNumber, textOf } from "../../lib/format";
import { commandOf, type FigureName, type MetricChart, pointsOf, useMetric } from "./metricLines";
import { formatRate, formatLatency } from "./numbers";
import { MetricFigure, OverTime, useSpan } from "./OverTime";

interface Props {
  row: Row;
  application: string;
  /** Those whose traffic is the row's. An application may have several. */
  deployments: string[];
}

export function ServeCharts({ row, application, deployments }: Props) {
  const span = useSpan(row);
  const replica = textOf(row.replica_id);
  const ofRow = [
    `application=${application}`,
    ...(row.deployment_id ? deployments.map((name) => `deployment=${name}`) : []),
    ...(replica ? [`replica=${replica}`] : []),
  ];
  const queryOf = (name: string, by: string[] = []) => {
    return { name: `ray_serve_${name}`, filter: ofRow, by, ...span };
  };
  const latencyQuery = queryOf("deployment_processing_latency_ms", ["deployment"]);
  const latency = useMetric(latencyQuery);
  // Older Rays do not count errors by class, and their rows never name more than one.
  const hasClasses = Object.keys(row.errors_by_type ?? {}).length > 1;
  const errors = useMetric(
    queryOf("deployment_error_counter_total", [
      "deployment",
      ...(hasClasses ? ["exception_type"] : []),
    ]),
  );
  const ongoing = useMetric(queryOf("replica_processing_queries", ["deployment"]));
  const queued = useMetric(queryOf("deployment_queued_queries"), !replica);
  const healthy = useMetric(queryOf("deployment_replica_healthy"), !replica);
  const target = useMetric(queryOf("autoscaling_target_replicas"), row.autoscales === true);

  const ofAll = (chart: MetricChart | undefined, label: string, tone: string): Line[] =>
    chart?.lines.map((line) => ({ label, tone, points: pointsOf(chart, line, "value") })) ?? [];
  const ofEach = (chart: MetricChart, figure: FigureName, label: string, tone: string): Line[] =>
    chart.lines
      .filter(({ labels }) => deployments.includes(labels.deployment ?? ""))
      .map((line, index, all) => ({
        label: [
          deployments.length > 1 && line.labels.deployment,
          line.labels.exception_type ?? label,
        ]
          .filter(Boolean)
          .join(" "),
        ...(all.length > 1 ? seriesStyle(index) : { tone }),
        points: pointsOf(chart, line, figure),
      }));
  const percentiles = (chart: MetricChart) =>
    deployments.length > 1
      ? ofEach(chart, "p95", "p95", "waiting")
      : [
          ...ofEach(chart, "p50", "p50", "active"),
          ...ofEach(chart, "p95", "p95", "waiting"),
          ...ofEach(chart, "p99", "p99", "bad"),
        ];
  const counts = { format: formatNumber, isWhole: true };
  const rates = { format: formatRate, top: 0 };
  return (
    <OverTime command={commandOf(latencyQuery)}>
      <MetricFigure
        title="Requests a second"
        metric={latency}
        linesOf={(chart) => ofEach(chart, "rate", "ended", "active")}
        {...rates}
      />
      <MetricFigure title="Latency" metric={latency} linesOf={percentiles} format={formatLatency} />
      <MetricFigure
        title="Errors a second"
        metric={errors}
        linesOf={(chart) => ofEach(chart, "rate", "failed", "bad")}
        whenEmpty={row.errors === 0 ? "No error has been reported" : undefined}
        {...rates}
      />
      <MetricFigure
        title="Requests at once"
        metric={ongoing}
        linesOf={(chart) => [
          ...ofEach(chart, "value", "in progress", "active"),
          ...ofAll(queued.chart, "queued", "waiting"),
        ]}
        {...counts}
      />
      {!replica && (
        <MetricFigure
          title="Replicas"
          metric={healthy}
          linesOf={(chart) => [
            ...ofAll(chart, "healthy", "done"),
            ...ofAll(target.chart, "target", "quiet"),
          ]}
          {...counts}
        />
      )}
    </OverTime>
  );
}
