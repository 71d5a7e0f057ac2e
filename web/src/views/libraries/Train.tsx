import type { ColumnName, Row } from "../../api/types";
import { Answered, Empty } from "../../components/Answered";
import { Chart, type Line, seriesStyle } from "../../components/Chart";
import { Panel } from "../../components/Panel";
import { rowColumns } from "../../components/RowTable";
import { Table, type TableColumn } from "../../components/Table";
import { Tabs } from "../../components/Tabs";
import { useResource } from "../../lib/cluster";
import { equals, oneOf } from "../../lib/filters";
import { formatDuration, formatNumber, textOf } from "../../lib/format";
import { pageLink, useRoute } from "../../lib/route";
import type { DetailProps } from "../detail/props";
import { curveNames, curveOf, stepTimesOf } from "./history";
import {
  flattened,
  formatFigure,
  formatLatency,
  formatPercent,
  formatValue,
  orMissing,
} from "./numbers";
import { Compared, CutNote, Figures, ScaleTabs, useScale } from "./parts";
import { useRows } from "./rows";
import { type Sortable, useSortedPage } from "./useSortedPage";

const MAX_RANKS = 5000;
const PAGE_RANKS = 16;
const MAX_METRIC_COLUMNS = 4;
const MAX_ATTEMPT_TABS = 10;
const COLUMNS: ColumnName[] = [
  "rank_id",
  "rank",
  "state",
  "step",
  "step_time_ms",
  "wait_percent",
  "metrics",
  "node_id",
  "error",
];

function RunFigures({ row }: { row: Row }) {
  const metrics = [...flattened(row.metrics)].filter(([, value]) => typeof value === "number");
  return (
    <Figures
      figures={[
        { label: "Step", value: orMissing(row.step) },
        { label: "Step time", value: orMissing(row.step_time_ms, formatDuration) },
        ...(row.failures
          ? [{ label: "Failures", value: formatNumber(row.failures), tone: "bad" }]
          : []),
        ...metrics
          .slice(0, MAX_METRIC_COLUMNS)
          .map(([label, value]) => ({ label, value: formatValue(value) })),
      ]}
    />
  );
}

function useRankColumns(ranks: Row[], shownId: string): Sortable<Row>[] {
  const resource = useResource("ranks");
  const plain = (name: ColumnName): Sortable<Row>[] =>
    rowColumns(resource, [name]).map((column) => ({ ...column, value: (rank) => rank[name] }));
  const slowest = Math.max(...ranks.map(({ step_time_ms }) => step_time_ms ?? 0));
  const compared = (
    name: "step_time_ms" | "wait_percent",
    whole: number,
    format: typeof formatFigure,
  ): TableColumn<Row>["cell"] =>
    function Cell(rank) {
      const value = rank[name];
      const share = whole && typeof value === "number" ? value / whole : undefined;
      return (
        <Compared share={share} tone={name === "wait_percent" ? "quiet" : "active"}>
          {orMissing(value, format)}
        </Compared>
      );
    };
  const metrics = [...flattened(ranks.find((rank) => rank.metrics)?.metrics).keys()];
  const has = (name: ColumnName) => ranks.some((rank) => rank[name] !== null);
  return [
    {
      id: "rank",
      heading: "rank",
      value: ({ rank }) => rank,
      cell: ({ rank, rank_id }) => (
        <a href={pageLink("ranks", textOf(rank_id))} aria-current={rank_id === shownId}>
          Rank {rank}
        </a>
      ),
    },
    ...plain("state"),
    ...plain("step"),
    ...plain("step_time_ms").map((column) => ({
      ...column,
      cell: compared("step_time_ms", slowest, formatDuration),
    })),
    ...(has("wait_percent") ? plain("wait_percent") : []).map((column) => ({
      ...column,
      heading: "waits for others",
      cell: compared("wait_percent", 100, formatPercent),
    })),
    ...metrics.slice(0, MAX_METRIC_COLUMNS).map((name) => {
      const value = (rank: Row) => flattened(rank.metrics).get(name);
      return {
        id: `metrics.${name}`,
        heading: name,
        className: "number own-name",
        value,
        cell: (rank: Row) => formatValue(value(rank)),
      };
    }),
    ...plain("node_id"),
    ...(has("error") ? plain("error") : []),
  ];
}

function Steps({ rankIds, shownId, count }: { rankIds: string[]; shownId: string; count: number }) {
  const scale = useScale();
  const { request, command } = useRows("ranks", {
    filter: [oneOf("rank_id", rankIds)],
    columns: ["rank_id", "rank", "history"],
    sort: "rank",
    limit: rankIds.length,
  });
  const charts = ({ rows }: { rows: Row[] }) => {
    const linesOf = (read: (rank: Row) => Line["points"]) =>
      rows
        .map((rank, index) => ({
          label: `rank ${textOf(rank.rank)}`,
          ...seriesStyle(index),
          isMain: rank.rank_id === shownId,
          points: read(rank),
        }))
        .filter(({ points }) => points.length > 0);
    if (!rows.some(({ history }) => history)) return <Empty>No report has been recorded.</Empty>;
    return (
      <>
        {rows.length < count && (
          <p className="muted">
            The lines are of the {rows.length} ranks in view, of {formatNumber(count)}.
          </p>
        )}
        <div className="charts library-charts">
          <Chart
            title="Step time"
            lines={linesOf(stepTimesOf)}
            format={formatLatency}
            legend="below"
            whenEmpty="It takes two reports"
          />
          {curveNames(rows).map((name) => (
            <Chart
              key={name}
              title={name}
              lines={linesOf((rank) => curveOf(rank, name))}
              format={formatFigure}
              scale={scale}
              legend="below"
            />
          ))}
        </div>
      </>
    );
  };
  const words = [...command.words, "--columns=rank,history", "--format=json"];
  return (
    <Panel title="By step" actions={<ScaleTabs />} command={{ words }}>
      <Answered request={request}>{charts}</Answered>
    </Panel>
  );
}

/** For the page of a run, or of one of its ranks, which shows the ranks of its attempt. */
export function TrainPanels({ id, row }: DetailProps) {
  const route = useRoute();
  const attempts = row.attempts ?? 0;
  const attempt = row.attempt ?? route.integer("attempt") ?? attempts;
  const filter = [equals("run_id", textOf(row.run_id)), `attempt=${attempt}`];
  const { request, command } = useRows("ranks", {
    filter,
    columns: COLUMNS,
    sort: "rank",
    limit: MAX_RANKS,
  });
  const ranks: Row[] = request.answer?.rows ?? [];
  const columns = useRankColumns(ranks, id);
  const { rows, sort, onSort, pager } = useSortedPage(
    ranks,
    columns,
    PAGE_RANKS,
    ranks.find(({ rank_id }) => rank_id === id),
  );
  const rankIds = new Set([
    ...rows.map(({ rank_id }) => textOf(rank_id)),
    ...(row.rank_id ? [id] : []),
  ]);
  const choices = Array.from({ length: Math.min(attempts, MAX_ATTEMPT_TABS) }, (_, back) => {
    const number = attempts - back;
    const link = route.with({ attempt: back > 0 && number, page: null });
    return { name: String(number), link, isCurrent: number === attempt };
  }).reverse();
  return (
    <>
      <Panel title="Ranks" command={command}>
        <RunFigures row={row} />
        {attempts > 1 && (
          <div className="toolbar">
            <span className="muted">Attempt</span>
            <Tabs label="Attempt" choices={choices} />
          </div>
        )}
        <Answered request={request}>
          {(answer) =>
            answer.rows.length === 0 ? (
              <Empty>No worker of this attempt has been seen to start.</Empty>
            ) : (
              <>
                <CutNote answer={answer} resource="ranks" filter={filter} />
                <Table label="ranks" {...{ columns, rows, sort, onSort }} />
                {pager}
              </>
            )
          }
        </Answered>
      </Panel>
      {rankIds.size > 0 && (
        <Steps rankIds={[...rankIds]} shownId={id} count={request.answer?.matched ?? 0} />
      )}
    </>
  );
}
