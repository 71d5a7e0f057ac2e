import type { Row } from "../../api/types";
import { Answered, Empty } from "../../components/Answered";
import { seriesStyle } from "../../components/Chart";
import { Panel } from "../../components/Panel";
import { StateBadge } from "../../components/Value";
import { equals } from "../../lib/filters";
import { countOf, formatBytes, formatDuration, formatNumber, textOf } from "../../lib/format";
import { pageLink } from "../../lib/route";
import { toneOf } from "../../lib/states";
import type { DetailProps } from "../detail/props";
import { Graph, type GraphNode } from "./Graph";
import { MetricFigure, OverTime, useSpan } from "./OverTime";
import { commandOf, type MetricChart, pointsOf, useMetric } from "./metricLines";
import { formatRate, orMissing } from "./numbers";
import { CutNote, Figures, Share } from "./parts";
import { type RowOf, useRows } from "./rows";

type Operator = RowOf<"operators">;

const MAX_OPERATORS = 300;
const CONSUMER = "consumer";

/** The share that is done, if Ray has estimated the whole. */
export function progressOf({ state, rows, total_rows, blocks, total_blocks }: Row) {
  if (state === "FINISHED") return 1;
  if (typeof rows === "number" && total_rows) return rows / total_rows;
  return typeof blocks === "number" && total_blocks ? blocks / total_blocks : undefined;
}

function outputOf({ state, rows, total_rows, blocks, total_blocks }: Operator): string {
  const [done, total, unit] =
    typeof rows === "number" ? [rows, total_rows, "row"] : [blocks, total_blocks, "block"];
  if (typeof done !== "number") return "No counts";
  return total && state !== "FINISHED"
    ? `${formatNumber(done)} of ${countOf(total, unit)}`
    : countOf(done, unit);
}

function factsOf(operator: Operator): string[] {
  const { live, row_rate, running_tasks, actors, pending_actors, failed_tasks } = operator;
  return [
    operator.is_shuffling ? "Shuffling" : outputOf(operator),
    row_rate ? `${formatRate(row_rate)} rows/s` : "",
    live && running_tasks ? countOf(running_tasks, "task") : "",
    actors ? `${countOf(actors, "actor")}, ${orMissing(operator.pool_percent)}% busy` : "",
    pending_actors ? `${countOf(pending_actors, "actor")} starting` : "",
    failed_tasks ? `${countOf(failed_tasks, "task")} failed` : "",
    operator.spilled_bytes ? `${formatBytes(operator.spilled_bytes)} spilled` : "",
  ].filter(Boolean);
}

function OperatorCard({ operator, isShown }: { operator: Operator; isShown: boolean }) {
  const state = textOf(operator.state);
  const facts = factsOf(operator).join(" · ");
  const mark = operator.is_bottleneck ? "marked waiting" : state === "FAILED" ? "marked bad" : "";
  return (
    <a
      className={`card ${mark}`}
      href={pageLink("operators", textOf(operator.operator_id))}
      aria-current={isShown}
    >
      <span className="card-head">
        <strong title={textOf(operator.name)}>{operator.name}</strong>
        {operator.is_bottleneck ? (
          <span className="badge waiting">Bottleneck</span>
        ) : (
          <StateBadge state={state} />
        )}
      </span>
      <Share share={progressOf(operator)} tone={toneOf(state)} />
      <span className="card-facts" title={facts}>
        {facts}
      </span>
    </a>
  );
}

function nodesOf(operators: Operator[], dataset: Row | undefined, shownId: string): GraphNode[] {
  const queue = (blocks: number | null | undefined, word: string) =>
    blocks ? `${formatNumber(blocks)} ${word}` : undefined;
  const nodes = operators.map((operator): GraphNode => {
    const id = textOf(operator.operator_id);
    const isInput = operator.name === "Input";
    return {
      id,
      children: operator.inputs ?? [],
      isSmall: isInput,
      isInFocus: id === shownId,
      inflow: queue(operator.queued_blocks, "queued"),
      content: isInput ? (
        <a className="card small" href={pageLink("operators", id)} aria-current={id === shownId}>
          Input
        </a>
      ) : (
        <OperatorCard operator={operator} isShown={id === shownId} />
      ),
    };
  });
  const last = operators.at(-1);
  if (!last || !dataset?.live) return nodes;
  const isSlowest = dataset.bottleneck === CONSUMER;
  return nodes.concat({
    id: CONSUMER,
    children: [textOf(last.operator_id)],
    isSmall: true,
    inflow: queue(last.unread_blocks, "unread"),
    content: (
      <span className={`card small ${isSlowest ? "marked waiting" : ""}`}>
        Consumer {isSlowest && <span className="badge waiting">Bottleneck</span>}
      </span>
    ),
  });
}

function Progress({ row }: { row: Row }) {
  const total = (count: number | null | undefined) =>
    count && row.state !== "FINISHED" ? `of ${formatNumber(count)}` : undefined;
  const whileLive = [
    { label: "Queued blocks", value: orMissing(row.queued_blocks) },
    { label: "Time left", value: orMissing(row.time_left_ms, formatDuration) },
  ];
  return (
    <Figures
      figures={[
        { label: "Rows", value: orMissing(row.rows), more: total(row.total_rows) },
        { label: "Blocks", value: orMissing(row.blocks), more: total(row.total_blocks) },
        { label: "Rows/s", value: orMissing(row.row_rate, formatRate) },
        ...(row.live
          ? whileLive
          : [{ label: "Took", value: orMissing(row.duration_ms, formatDuration) }]),
        { label: "Spilled", value: orMissing(row.spilled_bytes, formatBytes) },
      ]}
    />
  );
}

function DatasetCharts({ row, operators }: { row: Row; operators: Operator[] }) {
  const span = useSpan(row);
  const queryOf = (name: string) => {
    const own = row.operator_id ? [`operator=${textOf(row.name)}_${textOf(row.position)}`] : [];
    return {
      name,
      filter: [`dataset=${textOf(row.dataset_id)}`, ...own],
      by: ["operator"],
      ...span,
    };
  };
  const done = queryOf("ray_data_block_outputs_taken");
  const queued = queryOf("ray_data_operator_queued_blocks");
  const stages = operators.filter(({ name }) => name !== "Input");
  const linesOf = (chart: MetricChart) =>
    stages.flatMap(({ name, position }, index) => {
      const line = chart.lines.find(({ labels }) => labels.operator === `${name}_${position}`);
      const isAmbiguous = stages.filter((other) => other.name === name).length > 1;
      const label = isAmbiguous ? `${name} (${position})` : textOf(name);
      return line ? { label, ...seriesStyle(index), points: pointsOf(chart, line, "value") } : [];
    });
  const shared = { linesOf, format: formatNumber, isWhole: true, legend: "below" } as const;
  return (
    <OverTime command={commandOf(done)}>
      <MetricFigure title="Blocks done" metric={useMetric(done)} {...shared} />
      <MetricFigure title="Blocks queued" metric={useMetric(queued)} {...shared} />
    </OverTime>
  );
}

/** For the page of a dataset, or of one of its operators. */
export function DatasetPanels({ id, row }: DetailProps) {
  const filter = [equals("dataset_id", textOf(row.dataset_id))];
  const { request, command } = useRows("operators", {
    filter,
    sort: "position",
    limit: MAX_OPERATORS,
  });
  const isOfOperator = Boolean(row.operator_id);
  const datasets = useRows("datasets", {
    filter,
    columns: ["live", "bottleneck"],
    limit: 1,
    enabled: isOfOperator,
  });
  const dataset = isOfOperator ? datasets.request.answer?.rows[0] : row;
  return (
    <>
      <Panel title="Pipeline" command={command}>
        <Progress row={row} />
        <Answered request={request}>
          {(answer) =>
            answer.rows.length === 0 ? (
              <Empty>Ray has not reported its operators.</Empty>
            ) : (
              <>
                <CutNote answer={answer} resource="operators" filter={filter} />
                <Graph
                  label="Operators"
                  roots="bottom"
                  nodes={nodesOf(
                    answer.rows,
                    answer.rows.length < answer.matched ? undefined : dataset,
                    id,
                  )}
                />
              </>
            )
          }
        </Answered>
      </Panel>
      {row.name !== "Input" && <DatasetCharts row={row} operators={request.answer?.rows ?? []} />}
    </>
  );
}
