import type { ArchivedRun, SeenException } from "../../api/archive";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import type { TableColumn } from "../../components/Table";
import { equals } from "../../lib/filters";
import { countOf, formatNumber } from "../../lib/format";
import { viewLink } from "../../lib/route";
import { inRun } from "../../lib/site";
import { ArchiveTable, RunLink, timeCell } from "./cells";
import { FilterForm, useArchivePage, useHistoryCommand, useRunFilter } from "./filter";
import { exceptionLink, jobInRunLink } from "./links";
import { RUN_COLUMNS } from "./Runs";

const COLUMNS: TableColumn<SeenException>[] = [
  {
    id: "exception",
    heading: "exception",
    className: "long",
    cell: ({ signature, message }) => (
      <>
        <a href={exceptionLink(signature)}>{signature}</a>
        <div className="muted">{message}</div>
      </>
    ),
  },
  { id: "runs", heading: "runs", className: "number", cell: ({ runs }) => formatNumber(runs) },
  { id: "times", heading: "times", className: "number", cell: ({ count }) => formatNumber(count) },
  { id: "first", heading: "first seen", cell: ({ first_seen_ms }) => timeCell(first_seen_ms) },
  { id: "last", heading: "last seen", cell: ({ last_seen_ms }) => timeCell(last_seen_ms) },
  {
    id: "latest",
    heading: "latest run",
    cell: ({ latest_runs: [latest] }) => latest && <RunLink run={latest.run} job={latest.job} />,
  },
];

export function Exceptions() {
  const filter = useRunFilter();
  const request = useArchivePage("exceptions", filter);
  return (
    <Panel title="Exceptions" command={useHistoryCommand(["exceptions"], filter)}>
      <FilterForm />
      <Answered request={request}>
        {(answer) => (
          <ArchiveTable
            label="Exceptions"
            answer={answer}
            columns={COLUMNS}
            whenNone="No exception was seen in these runs."
          />
        )}
      </Answered>
    </Panel>
  );
}

type Raised = ArchivedRun["exceptions"][number];

/** The tasks that raised it, or else its job. */
function raisedLink(run: string, { type, site, job, function: raiser }: Raised): string {
  if (!raiser || !site) return jobInRunLink(run, job);
  const filter = [equals("exception_type", type), equals("exception_site", site)];
  return inRun(run, viewLink("tasks", { filter }));
}

function Sightings({ run, signature }: { run: ArchivedRun; signature: string }) {
  const exact = run.exceptions.filter((one) => one.signature === signature);
  // The address may hold only a part of an exception's text.
  return (exact.length > 0 ? exact : run.exceptions).map((one, index) => (
    <div key={index}>
      <a href={raisedLink(run.name, one)}>
        {countOf(one.count, "time")}
        {run.failures_not_read ? " or more" : ""}
        {one.site && ` at ${one.site}`}
      </a>
      : {one.message ?? one.type}
    </div>
  ));
}

/** Where one exception was seen. */
export function ExceptionRuns({ id: signature }: { id: string }) {
  const filter = useRunFilter({ exception: signature });
  const request = useArchivePage("runs", filter);
  const { run, outcome, seen, jobs } = RUN_COLUMNS;
  const raised: TableColumn<ArchivedRun> = {
    id: "raised",
    heading: "raised",
    className: "long",
    cell: (one) => <Sightings run={one} signature={signature} />,
  };
  return (
    <>
      <div className="detail-heading">
        <p className="muted">
          <a href={viewLink("exceptions")}>Exceptions</a> /
        </p>
        <h1>{signature}</h1>
      </div>
      <Panel title="Where it was seen" command={useHistoryCommand([], filter)}>
        <FilterForm />
        <Answered request={request}>
          {(answer) => (
            <>
              <p className="muted">
                In {formatNumber(answer.matched)} of {countOf(answer.total, "run")}.
              </p>
              <ArchiveTable
                label="Runs"
                answer={answer}
                columns={[run, outcome, seen, jobs, raised]}
                whenNone="No run has this exception."
              />
            </>
          )}
        </Answered>
      </Panel>
    </>
  );
}
