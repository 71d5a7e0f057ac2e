// Draws any recorded metric, in the way that the address chooses.

import { Answered, Empty } from "../../components/Answered";
import { Chart, keyClass, seriesStyle } from "../../components/Chart";
import { Panel } from "../../components/Panel";
import { Table, type TableColumn } from "../../components/Table";
import { Tabs } from "../../components/Tabs";
import { useShortId } from "../../lib/cluster";
import { formatBytes, formatNumber, textOf } from "../../lib/format";
import { useRoute, viewLink } from "../../lib/route";
import type { DetailProps } from "../detail/props";
import {
  commandOf,
  type FigureName,
  type MetricChart,
  type MetricLine,
  paramsOf,
  periodOf,
  pointsOf,
  useMetric,
} from "./metricLines";
import { formatFigure, orMissing } from "./numbers";
import { PeriodTabs, useSpan, zoomTo } from "./OverTime";

const PLACES = new Map([
  ["node_id", "nodes"],
  ["worker_id", "workers"],
]);

// The figures that each type of metric has, with their names. The first is the default.
const FIGURES = new Map<string, [FigureName, string][]>([
  [
    "gauge",
    [
      ["value", "sum"],
      ["mean", "mean"],
    ],
  ],
  [
    "counter",
    [
      ["rate", "a second"],
      ["value", "count"],
    ],
  ],
  [
    "histogram",
    [
      ["p95", "p95"],
      ["p50", "p50"],
      ["p99", "p99"],
      ["mean", "mean"],
      ["rate", "a second"],
      ["value", "count"],
    ],
  ],
]);

function useFigure(chart: MetricChart) {
  const typed = useRoute().get("show");
  const all = FIGURES.get(chart.type) ?? [];
  const [figure, name] = all.find(([one]) => one === typed) ?? all[0] ?? ["value", "value"];
  return { all, figure, name };
}

function formatOf(chart: MetricChart, figure: FigureName) {
  const isOfObservations = chart.type === "histogram" && (figure === "rate" || figure === "value");
  const inBytes = /^ray_data_.*(_bytes|bytes_)/.test(chart.name) && !isOfObservations;
  return { inBytes, format: inBytes ? formatBytes : formatFigure };
}

/** Shows a label's value. Ids are shortened, as everywhere else. */
export function useLabelText() {
  const shortId = useShortId();
  return (label: string, value = "") => shortId(PLACES.get(label) ?? "", value) || "(empty)";
}

/** The labels in which lines differ. The rest would be the same words on each. */
function tellingLabels({ lines }: MetricChart): string[] {
  const all = [...new Set(lines.flatMap(({ labels }) => Object.keys(labels)))];
  return all.filter((label) => new Set(lines.map(({ labels }) => labels[label])).size > 1);
}

export function FigureTabs({ chart }: { chart: MetricChart }) {
  const route = useRoute();
  const { all, figure } = useFigure(chart);
  const choices = all.map(([one, name]) => {
    return { name, link: route.with({ show: one }), isCurrent: one === figure };
  });
  return <Tabs label="Figure" choices={choices} />;
}

export function MetricPlot({ chart, height }: { chart: MetricChart; height: number }) {
  const route = useRoute();
  const labelText = useLabelText();
  const { figure, name } = useFigure(chart);
  const telling = tellingLabels(chart);
  if (chart.lines.length === 0) return <Empty>No series has these labels.</Empty>;
  const isPerStep = figure === "value" && chart.type !== "gauge";
  return (
    <Chart
      title={
        isPerStep
          ? `Count in each ${formatNumber(chart.step_ms / 1000)} s`
          : name === "a second"
            ? "Count a second"
            : name
      }
      period={periodOf(chart)}
      lines={chart.lines.map((line, index) => ({
        label:
          telling.map((label) => labelText(label, line.labels[label])).join(", ") || chart.name,
        ...seriesStyle(index),
        points: pointsOf(chart, line, figure),
      }))}
      {...formatOf(chart, figure)}
      top={0}
      height={height}
      legend="below"
      onZoom={zoomTo(route)}
    />
  );
}

/** Each line's figures for the whole period. A click on a label's value filters by it. */
export function LineTable({ chart }: { chart: MetricChart }) {
  const route = useRoute();
  const labelText = useLabelText();
  const { all } = useFigure(chart);
  const labelColumn = (label: string): TableColumn<MetricLine> => ({
    id: `labels.${label}`,
    heading: label,
    className: "own-name",
    cell: ({ labels }) =>
      Object.hasOwn(labels, label) && (
        <a
          href={route.with({ filter: [...route.all("filter"), `${label}=${labels[label]}`] })}
          title={labels[label]}
        >
          {labelText(label, labels[label])}
        </a>
      ),
  });
  const columns: TableColumn<MetricLine>[] = [
    {
      id: "key",
      heading: "line",
      cell: (line) => <span className={keyClass(seriesStyle(chart.lines.indexOf(line)))} />,
    },
    ...tellingLabels(chart).map(labelColumn),
    ...all.map(([figure, name]) => ({
      id: figure,
      heading: chart.type === "gauge" ? `last ${name}` : name,
      className: "number",
      cell: (line: MetricLine) => orMissing(line[figure], formatOf(chart, figure).format),
    })),
    {
      id: "series",
      heading: "series",
      className: "number",
      cell: ({ series }) => formatNumber(series),
    },
  ];
  return chart.lines.length > 0 && <Table label="Lines" columns={columns} rows={chart.lines} />;
}

/** For the page of one row of `metrics`. */
export function SeriesPanel({ row }: DetailProps) {
  const name = textOf(row.name);
  const labels = Object.entries(row.labels ?? {}).map(
    ([label, value]) => `${label}=${textOf(value)}`,
  );
  const filter = [...labels, ...(row.worker_id ? [`worker_id=${row.worker_id}`] : [])];
  const query = { name, filter, ...useSpan(row) };
  const { request, chart } = useMetric(query);
  return (
    <Panel title="Over time" actions={<PeriodTabs />} command={commandOf(query)}>
      <Answered request={request}>
        {() =>
          chart ? (
            <>
              <div className="toolbar">
                <FigureTabs chart={chart} />
                <a href={viewLink("charts", paramsOf({ name, filter: [] }))}>
                  All series of this metric
                </a>
              </div>
              <MetricPlot chart={chart} height={220} />
            </>
          ) : (
            <Empty>Its samples are no longer recorded.</Empty>
          )
        }
      </Answered>
    </Panel>
  );
}
