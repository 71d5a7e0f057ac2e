// The parts of the cluster at a past time.

import type { Schemas } from "../../api/types";
import { Empty } from "../../components/Answered";
import { formatPercent } from "../../components/Charts";
import { Meter } from "../../components/Resources";
import { Table } from "../../components/Table";
import { Tabs } from "../../components/Tabs";
import { useFirstRows } from "../../components/useFirstRows";
import { IdLink, StateBadge } from "../../components/Value";
import { equals } from "../../lib/filters";
import { countOf, formatBytes, formatClock, formatDuration, formatNumber } from "../../lib/format";
import { pageLink, useRoute, viewLink } from "../../lib/route";

const FIRST_ROWS = 10;
const OLD_SAMPLE_MS = 15_000;
const AROUND_MS = 30_000;

type Moment = Schemas["Moment"];

const MISSING = <span className="muted">–</span>;

function figure(value: number | null, format: (value: number) => string) {
  return value === null ? MISSING : format(value);
}

export function NodesThen({ nodes, at_ms }: Moment) {
  const [rows, more] = useFirstRows("nodes", nodes, FIRST_ROWS);
  return (
    <>
      <Table
        label="nodes"
        rows={rows}
        columns={[
          {
            id: "node",
            heading: "node",
            cell: (node) => <IdLink view="nodes" id={node.node_id} />,
          },
          { id: "ip", heading: "IP", cell: (node) => node.node_ip },
          { id: "state", heading: "state", cell: (node) => <StateBadge state={node.state} /> },
          {
            id: "cpu",
            heading: "CPU busy",
            className: "number",
            cell: ({ cpu_percent, sampled_ms }) => (
              <>
                {sampled_ms && at_ms - sampled_ms > OLD_SAMPLE_MS && (
                  <span className="muted">{formatDuration(at_ms - sampled_ms)} before: </span>
                )}
                {figure(cpu_percent, formatPercent)}
              </>
            ),
          },
          {
            id: "memory",
            heading: "memory",
            cell: ({ memory_used: used, memory_total: total }) =>
              used !== null && total ? (
                <Meter name="memory" use={{ used, total, idle: 0 }} />
              ) : (
                MISSING
              ),
          },
        ]}
      />
      {more}
    </>
  );
}

export function ResourcesThen({ resources }: Moment) {
  // Ray's count of the object store is not its use.
  const held = resources.filter(({ resource }) => resource !== "object_store_memory");
  if (held.length === 0) return <Empty>The nodes were not sampled then.</Empty>;
  return (
    <dl className="fields">
      {held.map(({ resource, used, total }) => (
        <div key={resource}>
          <dt>{resource}</dt>
          <dd>
            <Meter name={resource} use={{ used, total, idle: 0 }} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function TasksThen({ tasks, running_tasks, waiting_tasks, at_ms }: Moment) {
  const [rows, more] = useFirstRows("tasks", tasks, FIRST_ROWS);
  const timeline = viewLink("timeline", { from: at_ms - AROUND_MS, to: at_ms + AROUND_MS });
  if (tasks.length === 0) return <Empty>No task is known to have run or waited then.</Empty>;
  const count = (name: "running" | "waiting") => ({
    id: name,
    heading: name,
    className: "number",
    cell: (row: (typeof tasks)[number]) => formatNumber(row[name]),
  });
  return (
    <>
      <p>
        {countOf(running_tasks, "task")} ran, and {formatNumber(waiting_tasks)} waited.{" "}
        <a href={timeline}>See the timeline</a>
      </p>
      <Table
        label="tasks"
        rows={rows}
        columns={[
          {
            id: "name",
            heading: "name",
            cell: ({ name }) => (
              <a href={viewLink("tasks", { filter: equals("name", name) })}>{name}</a>
            ),
          },
          count("running"),
          count("waiting"),
          {
            id: "longest",
            heading: "longest by then",
            className: "number",
            cell: ({ longest }) =>
              longest ? (
                <a href={pageLink("tasks", longest.task_id)}>
                  {formatDuration(longest.duration_ms)}
                </a>
              ) : (
                MISSING
              ),
          },
        ]}
      />
      {more}
    </>
  );
}

export function JobsAndActorsThen({ jobs, actors }: Moment) {
  const [jobRows, moreJobs] = useFirstRows("jobs", jobs, FIRST_ROWS);
  const [actorRows, moreActors] = useFirstRows("actors", actors, FIRST_ROWS);
  if (jobs.length + actors.length === 0) return <Empty>No job or actor ran then.</Empty>;
  return (
    <>
      {jobs.length > 0 && (
        <Table
          label="jobs"
          rows={jobRows}
          columns={[
            { id: "job", heading: "job", cell: ({ job }) => <IdLink view="jobs" id={job} /> },
            { id: "entrypoint", heading: "entrypoint", cell: ({ entrypoint }) => entrypoint },
          ]}
        />
      )}
      {moreJobs}
      {actors.length > 0 && (
        <Table
          label="actors"
          rows={actorRows}
          columns={[
            {
              id: "class",
              heading: "class",
              cell: ({ class_name }) => (
                <a href={viewLink("actors", { filter: equals("class_name", class_name) })}>
                  {class_name}
                </a>
              ),
            },
            {
              id: "count",
              heading: "actors",
              className: "number",
              cell: ({ count }) => formatNumber(count),
            },
          ]}
        />
      )}
      {moreActors}
    </>
  );
}

export function ProcessesThen({ processes, sort }: Moment & { sort: string }) {
  const route = useRoute();
  if (processes.length === 0) return <Empty>No process was sampled then.</Empty>;
  const figures = [
    ["cpu_percent", "CPU", formatPercent],
    ["memory", "memory", formatBytes],
    ["gpu_percent", "GPU", formatPercent],
    ["gpu_memory", "GPU memory", formatBytes],
  ] as const;
  const measured = figures.filter(([id]) => processes.some((process) => process[id] !== null));
  const choices = measured.map(([id, name]) => {
    return { name, link: route.with({ sort: id }), isCurrent: id === sort };
  });
  return (
    <>
      <div className="toolbar">
        <span className="muted">By</span>
        <Tabs label="Busiest by" choices={choices} />
      </div>
      <Table
        label="processes"
        rows={processes}
        columns={[
          {
            id: "pid",
            heading: "PID",
            cell: ({ process_id, pid }) => <a href={pageLink("processes", process_id)}>{pid}</a>,
          },
          {
            id: "name",
            heading: "ran",
            cell: ({ name }) => name ?? <span className="muted">worker</span>,
          },
          ...measured.map(([id, heading, format]) => ({
            id,
            heading,
            className: "number",
            cell: (process: (typeof processes)[number]) => figure(process[id], format),
          })),
          {
            id: "actor",
            heading: "actor",
            cell: ({ actor_id }) => (actor_id ? <IdLink view="actors" id={actor_id} /> : MISSING),
          },
          {
            id: "node",
            heading: "node",
            cell: ({ node_id }) => <IdLink view="nodes" id={node_id} />,
          },
          { id: "sampled", heading: "sampled", cell: ({ sampled_ms }) => formatClock(sampled_ms) },
        ]}
      />
    </>
  );
}
