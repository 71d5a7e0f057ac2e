import type { ColumnName, Row } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Chart, keyClass, seriesStyle } from "../../components/Chart";
import { StateCounts } from "../../components/Groups";
import { Panel } from "../../components/Panel";
import { rowColumns } from "../../components/RowTable";
import { Table } from "../../components/Table";
import { useResource } from "../../lib/cluster";
import { equals, oneOf } from "../../lib/filters";
import { countOf, textOf } from "../../lib/format";
import { go, pageLink, useRoute } from "../../lib/route";
import type { DetailProps } from "../detail/props";
import { curveOf } from "./history";
import { flattened, formatFigure, formatMetric, formatValue } from "./numbers";
import { Compared, CutNote, ScaleTabs, useScale } from "./parts";
import { useRows } from "./rows";
import { Scatter } from "./Scatter";
import { type Sortable, useSortedPage } from "./useSortedPage";

const MAX_TRIALS = 2000;
const PAGE_TRIALS = 20;
// Of parameters, and of metrics.
const MAX_COLUMNS = 12;
const MAX_SCATTERS = 6;
const COLUMNS: ColumnName[] = [
  "trial_id",
  "state",
  "iterations",
  "params",
  "metrics",
  "objective",
  "duration_ms",
  "error",
];

interface Trial {
  id: string;
  row: Row;
  params: Map<string, unknown>;
  metrics: Map<string, unknown>;
}

function namesIn(trials: Trial[], part: "params" | "metrics"): string[] {
  return [...new Set(trials.flatMap((trial) => [...trial[part].keys()]))];
}

function numbersOf(trials: Trial[], metric: string): number[] {
  return trials.map(({ metrics }) => metrics.get(metric)).filter((one) => typeof one === "number");
}

function metricColumn(trials: Trial[], name: string): Sortable<Trial> {
  const numbers = numbersOf(trials, name);
  const [least, most] = [Math.min(0, ...numbers), Math.max(0, ...numbers)];
  const cell = ({ metrics }: Trial) => {
    const value = metrics.get(name);
    const share =
      typeof value === "number" && most > least ? (value - least) / (most - least) : undefined;
    return <Compared share={share}>{formatMetric(value)}</Compared>;
  };
  return {
    id: `metrics.${name}`,
    heading: name,
    help: "A metric, in the last result",
    className: "number own-name",
    value: ({ metrics }) => metrics.get(name),
    cell,
  };
}

function paramColumn(name: string): Sortable<Trial> {
  const value = ({ params }: Trial) => params.get(name);
  return {
    id: `params.${name}`,
    heading: name,
    help: "A parameter",
    className: "own-name",
    value,
    cell: (trial) => formatValue(value(trial)),
  };
}

function Curves({ ids, shownId, metric }: { ids: string[]; shownId: string; metric: string }) {
  const scale = useScale();
  const { request } = useRows("trials", {
    filter: [oneOf("trial_id", ids.toSorted())],
    columns: ["trial_id", "history"],
    limit: ids.length,
  });
  return (
    <Answered request={request}>
      {({ rows }) => (
        <Chart
          title={`${metric} by iteration`}
          stepName="iteration"
          lines={ids
            .map((id, index) => {
              const points = curveOf(rows.find(({ trial_id }) => trial_id === id) ?? {}, metric);
              return { label: id, ...seriesStyle(index), isMain: id === shownId, points };
            })
            .filter(({ points }) => points.length > 0)}
          format={formatFigure}
          scale={scale}
          height={220}
          legend="below"
          whenEmpty="No history of this metric has been recorded"
        />
      )}
    </Answered>
  );
}

/** For a trial's page: all the trials of its experiment, in its job. */
export function SweepPanels({ id, row }: DetailProps) {
  const route = useRoute();
  const resource = useResource("trials");
  const filter = [
    equals("experiment", textOf(row.experiment)),
    ...(row.job_id ? [equals("job_id", row.job_id)] : []),
  ];
  const { request, command } = useRows("trials", {
    filter,
    columns: COLUMNS,
    sort: "trial_id",
    limit: MAX_TRIALS,
  });
  const trials = (request.answer?.rows ?? []).map((one): Trial => {
    return {
      id: textOf(one.trial_id),
      row: one,
      params: flattened(one.params),
      metrics: flattened(one.metrics),
    };
  });
  const metrics = namesIn(trials, "metrics").filter((name) => numbersOf(trials, name).length > 0);
  const metric = [route.get("metric"), textOf(row.objective), ...metrics].find((name) =>
    metrics.includes(name),
  );
  const params = namesIn(trials, "params").filter((name) => {
    return (
      trials.length === 1 || new Set(trials.map((trial) => textOf(trial.params.get(name)))).size > 1
    );
  });
  const plain = (...names: ColumnName[]) =>
    names.flatMap((name) =>
      rowColumns(resource, [name]).map((column): Sortable<Trial> => {
        return {
          ...column,
          value: (trial) => trial.row[name],
          cell: (trial) => column.cell(trial.row),
        };
      }),
    );
  // Going from trial to trial keeps the comparison as it is.
  const kept = {
    metric: route.get("metric"),
    sort: route.all("sort"),
    scale: route.get("scale"),
    page: route.get("page"),
  };
  const linkTo = (trial: string) => pageLink("trials", trial, kept);
  const shownMetrics = [...new Set([metric ?? [], metrics].flat())];
  const columns: Sortable<Trial>[] = [
    {
      id: "trial_id",
      heading: "trial",
      value: (trial) => trial.id,
      cell: (trial) => (
        <a className="id" href={linkTo(trial.id)} aria-current={trial.id === id}>
          <span className={keyClass(seriesStyle(rows.indexOf(trial)))} />
          {trial.id}
        </a>
      ),
    },
    ...plain("state"),
    ...shownMetrics.slice(0, MAX_COLUMNS).map((name) => metricColumn(trials, name)),
    ...params.slice(0, MAX_COLUMNS).map(paramColumn),
    ...plain("iterations", "duration_ms"),
    ...(trials.some((trial) => trial.row.error) ? plain("error") : []),
  ];
  const { rows, sort, onSort, pager } = useSortedPage(
    trials,
    columns,
    PAGE_TRIALS,
    trials.find((trial) => trial.id === id),
  );
  const drawn = [...new Set([...rows.map((trial) => trial.id), id])];
  const state_counts: Record<string, number> = {};
  for (const { row } of trials)
    state_counts[textOf(row.state)] = (state_counts[textOf(row.state)] ?? 0) + 1;
  const withoutNumber = trials.length - numbersOf(trials, metric ?? "").length;
  const leftOut = [...shownMetrics.slice(MAX_COLUMNS), ...params.slice(MAX_COLUMNS)];
  return (
    <>
      <Panel title="Sweep" command={command}>
        <Answered request={request}>
          {(answer) => (
            <>
              <p className="toolbar">
                <strong className="experiment">{row.experiment}</strong>
                <StateCounts
                  resource={resource}
                  filters={filter}
                  group={{ count: trials.length, state_counts }}
                />
              </p>
              <CutNote answer={answer} resource="trials" filter={filter} />
              <Table label="trials" {...{ columns, rows, sort, onSort }} />
              {leftOut.length > 0 && (
                <p className="muted">The table has no room for {leftOut.join(", ")}.</p>
              )}
              {pager}
            </>
          )}
        </Answered>
      </Panel>
      {metric !== undefined && (
        <Panel
          title="Comparison"
          command={{
            words: [...command.words, "--columns=trial_id,params,history", "--format=json"],
          }}
        >
          <div className="toolbar">
            <select
              aria-label="Metric"
              value={metric}
              onChange={(event) => go(route.with({ metric: event.target.value }))}
            >
              {metrics.map((name) => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
            </select>
            <ScaleTabs />
            {drawn.length < trials.length && (
              <span className="muted">
                The lines are of the trials in the table. The dots are of all pages.
              </span>
            )}
          </div>
          <Curves ids={drawn} shownId={id} metric={metric} />
          {withoutNumber > 0 && (
            <p className="muted">
              No dot is drawn for {countOf(withoutNumber, "trial")} whose last result has no number
              for it.
            </p>
          )}
          <div className="scatters">
            {params.slice(0, MAX_SCATTERS).map((param) => (
              <Scatter
                key={param}
                title={`Last ${metric} by ${param}`}
                isLog={route.get("scale") === "log"}
                dots={trials.flatMap((trial) => {
                  const [x, y] = [trial.params.get(param), trial.metrics.get(metric)];
                  if (typeof y !== "number" || x === undefined) return [];
                  const hasFailed = trial.row.state === "ERROR";
                  return {
                    name: trial.id,
                    link: linkTo(trial.id),
                    x,
                    y,
                    tone: hasFailed ? "bad" : "active",
                    isMain: trial.id === id,
                  };
                })}
              />
            ))}
          </div>
        </Panel>
      )}
    </>
  );
}
