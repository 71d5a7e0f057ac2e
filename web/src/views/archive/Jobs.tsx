import type { Job, JobRun } from "../../api/archive";
import { Answered, Sentence } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import type { TableColumn } from "../../components/Table";
import { StateBadge } from "../../components/Value";
import { formatNumber } from "../../lib/format";
import { viewLink } from "../../lib/route";
import { MISSING } from "../report/WorkTables";
import { ArchiveTable, durationCell, RunLink, tasksCell, timeCell } from "./cells";
import { DurationBars } from "./DurationBars";
import { FilterForm, useArchivePage, useHistoryCommand, useRunFilter } from "./filter";
import { diffLink, jobHistoryLink, jobInRunLink, runsLink } from "./links";

// A smaller change from the usual duration is not coloured.
const NOTABLE_CHANGE = 0.2;

function Change({ change, usual_duration_ms }: JobRun) {
  if (change === null) return MISSING;
  const tone = Math.abs(change) < NOTABLE_CHANGE ? "quiet" : change > 0 ? "bad" : "done";
  const percent = Math.round(100 * change);
  return (
    <span className={`toned ${tone}`}>
      {percent < 0 ? "−" : "+"}
      {formatNumber(Math.abs(percent))}%{" "}
      <span className="muted">of {durationCell(usual_duration_ms)}</span>
    </span>
  );
}

/** The link names both runs, so that it shows the same when the archive has changed. */
function CompareLink({ run, id, job_id, last_good }: JobRun) {
  return job_id && last_good && <a href={diffLink(run, id, last_good)}>Diff with last good run</a>;
}

const STARTED: TableColumn<JobRun> = {
  id: "started",
  heading: "started",
  cell: (job) => <a href={jobInRunLink(job.run, job.id)}>{timeCell(job.start_ms)}</a>,
};
const FIGURES: TableColumn<JobRun>[] = [
  { id: "status", heading: "status", cell: ({ status }) => <StateBadge state={status} /> },
  {
    id: "took",
    heading: "took",
    className: "number",
    cell: (job) => durationCell(job.duration_ms),
  },
  {
    id: "change",
    heading: "against the usual",
    help: "The usual duration is the median of up to 10 earlier runs that succeeded.",
    className: "number",
    cell: Change,
  },
  { id: "diff", heading: "", cell: CompareLink },
];

const JOB_COLUMNS: TableColumn<Job>[] = [
  {
    id: "job",
    heading: "job",
    className: "long",
    cell: ({ name }) => <a href={jobHistoryLink(name)}>{name}</a>,
  },
  { id: "runs", heading: "runs", className: "number", cell: ({ runs }) => formatNumber(runs) },
  {
    id: "failed",
    heading: "failed",
    className: "number",
    cell: ({ failed }) => (
      <span className={failed ? "toned bad" : "muted"}>{formatNumber(failed)}</span>
    ),
  },
  {
    id: "median",
    heading: "median",
    help: "Of the runs that succeeded.",
    className: "number",
    cell: ({ median_duration_ms }) => durationCell(median_duration_ms),
  },
  ...[{ ...STARTED, heading: "last started" }, ...FIGURES].map((column) => ({
    ...column,
    cell: ({ latest }: Job) => column.cell(latest),
  })),
];

export function Jobs() {
  const filter = useRunFilter();
  const request = useArchivePage("jobs", filter);
  return (
    <Panel title="Jobs" command={useHistoryCommand(["jobs"], filter)}>
      <FilterForm />
      <Answered request={request}>
        {(answer) => (
          <ArchiveTable
            label="Jobs"
            answer={answer}
            columns={JOB_COLUMNS}
            whenNone="These runs have no job."
          />
        )}
      </Answered>
    </Panel>
  );
}

function columnsOfJob(name: string): TableColumn<JobRun>[] {
  return [
    STARTED,
    ...FIGURES,
    { id: "tasks", heading: "tasks", className: "number", cell: tasksCell },
    {
      id: "run",
      heading: "run",
      cell: ({ run }) => <RunLink run={run} />,
    },
    {
      id: "message",
      heading: "",
      className: "long",
      // The filter also takes the first words of a name.
      cell: (job) => (
        <>
          {job.name !== name && <div className="muted">{job.name}</div>}
          <Sentence text={job.message ?? ""} />
        </>
      ),
    },
  ];
}

/** How the duration of one job has moved. */
export function JobHistory({ id: name }: { id: string }) {
  const filter = useRunFilter({ job: name });
  const request = useArchivePage("job_runs", filter);
  return (
    <>
      <div className="detail-heading">
        <p className="muted">
          <a href={viewLink("jobs")}>Jobs</a> /
        </p>
        <h1>{name}</h1>
      </div>
      <Panel
        title="Each time that it ran"
        command={useHistoryCommand(["jobs"], filter)}
        actions={<a href={runsLink({ job: name })}>Its runs</a>}
      >
        <FilterForm />
        <Answered request={request}>
          {(answer) => (
            <>
              <DurationBars jobs={answer.rows.toReversed()} />
              <ArchiveTable
                label="Runs of the job"
                answer={answer}
                columns={columnsOfJob(name)}
                whenNone="No run has this job."
              />
            </>
          )}
        </Answered>
      </Panel>
    </>
  );
}
