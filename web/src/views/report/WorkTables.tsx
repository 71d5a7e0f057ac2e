import type { Counts } from "../../api/types";
import { equals } from "../../lib/filters";
import { formatAmounts, formatDuration, formatNumber } from "../../lib/format";
import { viewLink } from "../../lib/route";
import { type JobReport, longestLink, RETRIED, type Run, tasksLink, type Work } from "./figures";
import { LongTable, MaybeLink } from "./LongTable";
import { percentOf } from "./WallTime";

export const MISSING = <span className="muted">–</span>;

export function optionalDuration(ms: number | null | undefined) {
  return typeof ms === "number" ? formatDuration(ms) : MISSING;
}

function waits({ waited_ms }: Work): string {
  const negligibleMs = Math.max(...Object.values(waited_ms)) / 100;
  return Object.entries(waited_ms)
    .filter(([, ms]) => ms > negligibleMs)
    .sort(([, a], [, b]) => b - a)
    .map(([cause, ms]) => `${cause} ${formatDuration(ms)}`)
    .join(", ");
}

export function Functions({ run, toneOf }: { run: Run; toneOf: (work: Work) => string }) {
  const mostMs = Math.max(...run.work.map(({ ran_ms }) => ran_ms));
  const className = "number";
  return (
    <LongTable
      id="functions"
      label="Functions"
      rows={run.work}
      columns={[
        {
          id: "name",
          heading: "name",
          cell: ({ name }) => <MaybeLink to={tasksLink(run, name)}>{name}</MaybeLink>,
        },
        {
          id: "ran",
          heading: "ran",
          help: "Added up, without the time spent waiting for children",
          className: "meter",
          cell: (work) => (
            <>
              <span className="bar">
                <i className={toneOf(work)} style={{ width: percentOf(work.ran_ms, mostMs) }} />
              </span>
              {formatDuration(work.ran_ms)}
            </>
          ),
        },
        {
          id: "attempts",
          heading: "attempts",
          className,
          cell: ({ name, tasks }) => (
            <MaybeLink to={tasksLink(run, name)}>{formatNumber(tasks)}</MaybeLink>
          ),
        },
        {
          id: "retries",
          heading: "retried",
          className,
          cell: ({ name, retries }) => (
            <MaybeLink to={retries > 0 ? tasksLink(run, name, [RETRIED]) : undefined}>
              {formatNumber(retries)}
            </MaybeLink>
          ),
        },
        { id: "median", heading: "median", className, cell: (w) => optionalDuration(w.median_ms) },
        { id: "p95", heading: "p95", className, cell: (work) => optionalDuration(work.p95_ms) },
        {
          id: "longest",
          heading: "longest",
          className,
          cell: (work) =>
            work.longest_ms > 0 || work.median_ms !== null ? (
              <MaybeLink to={longestLink(work)}>{formatDuration(work.longest_ms)}</MaybeLink>
            ) : (
              MISSING
            ),
        },
        {
          id: "parallel",
          heading: "at a time",
          className,
          cell: ({ at_a_time }) => (at_a_time > 0 ? at_a_time.toFixed(1) : MISSING),
        },
        {
          id: "waits",
          heading: "waited for",
          help: "Added up over the attempts that have ended",
          cell: (work) => waits(work) || MISSING,
        },
      ]}
    />
  );
}

export function Reserved({ run, rows }: { run: Run; rows: JobReport["reserved"] }) {
  const amounts = (counts: Counts, otherwise: string) =>
    formatAmounts(counts) || <span className="muted">{otherwise}</span>;
  const actorsLink = (name: string) =>
    viewLink("actors", { filter: [equals("job_id", run.job_id), equals("class_name", name)] });
  return (
    <LongTable
      id="reserved"
      label="Reserved and used"
      rows={rows}
      columns={[
        {
          id: "name",
          heading: "name",
          cell: ({ name, kind }) => (
            <MaybeLink to={kind === "class" ? actorsLink(name) : tasksLink(run, name)}>
              {name}
            </MaybeLink>
          ),
        },
        { id: "request", heading: "asks for", cell: (row) => amounts(row.request, "nothing") },
        {
          id: "fitting",
          heading: "would fit",
          cell: ({ fitting }) => (fitting ? <b>{amounts(fitting, "nothing")}</b> : MISSING),
        },
        { id: "mean", heading: "mean use", cell: (row) => amounts(row.mean, "not measured") },
        { id: "peak", heading: "peak use", cell: (row) => amounts(row.peak, "not measured") },
      ]}
    />
  );
}
