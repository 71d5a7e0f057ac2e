import type { ColumnName, Row } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { rowColumns } from "../../components/RowTable";
import { Table } from "../../components/Table";
import { useResource } from "../../lib/cluster";
import { countOf, textOf } from "../../lib/format";
import { viewLink } from "../../lib/route";
import { toneOf } from "../../lib/states";
import { progressOf } from "./Dataset";
import { flattened, formatValue } from "./numbers";
import { Share } from "./parts";
import { useRows } from "./rows";

const MAX_SHOWN = 8;

const LISTS = {
  datasets: {
    title: "Datasets",
    names: ["dataset_id", "state", "rows", "time_left_ms", "bottleneck", "duration_ms"],
    more: ["total_rows", "blocks", "total_blocks"],
  },
  train_runs: {
    title: "Train runs",
    names: ["run_id", "name", "state", "workers", "step", "step_time_ms"],
    more: ["metrics"],
  },
  trials: {
    title: "Trials",
    names: ["trial_id", "experiment", "state", "iterations"],
    more: ["metrics"],
  },
} satisfies Record<string, { title: string; names: ColumnName[]; more: ColumnName[] }>;

function metricsOf(row: Row) {
  const text = [...flattened(row.metrics)].map(([name, value]) => `${name} ${formatValue(value)}`);
  return <span title={text.join("\n")}>{text.join(", ")}</span>;
}

function JobList({ name, jobId }: { name: keyof typeof LISTS; jobId: string }) {
  const resource = useResource(name);
  const { title, names, more } = LISTS[name];
  const filter = [`job_id=${jobId}`];
  const { request, command } = useRows(name, {
    filter,
    columns: [...names, ...more],
    sort: "-live",
    limit: MAX_SHOWN,
  });
  if (!request.answer?.matched && !request.error) return null;
  const last =
    name === "datasets"
      ? {
          id: "progress",
          heading: "progress",
          cell: (row: Row) => <Share share={progressOf(row)} tone={toneOf(textOf(row.state))} />,
        }
      : { id: "metrics", heading: "metrics", cell: metricsOf };
  const all = request.answer && (
    <a href={viewLink(name, { filter })}>{countOf(request.answer.matched, resource.singular)}</a>
  );
  return (
    <Panel title={title} actions={all} command={command}>
      <Answered request={request}>
        {({ rows }) => (
          <Table<Row> label={title} columns={[...rowColumns(resource, names), last]} rows={rows} />
        )}
      </Answered>
    </Panel>
  );
}

/** A job's datasets, runs and trials. A kind of which it has none takes no room. */
export function JobLibraries({ jobId }: { jobId: string }) {
  return (["datasets", "train_runs", "trials"] as const).map((name) => (
    <JobList key={name} {...{ name, jobId }} />
  ));
}
