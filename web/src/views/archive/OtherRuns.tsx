// What a run's own pages show of the archive around it.

import { type ArchivedRun, useOwnRun } from "../../api/archive";
import type { Row } from "../../api/types";
import { Answered, Sentence } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { StateBadge } from "../../components/Value";
import { formatNumber } from "../../lib/format";
import { pageLink } from "../../lib/route";
import { ownRun } from "../../lib/site";
import { diffLink, exceptionLink, jobHistoryLink } from "./links";

const MAX_JOBS = 3;
const MAX_EXCEPTIONS = 3;

function JobLinks({ run, job }: { run: string; job: ArchivedRun["jobs"][number] }) {
  return (
    <>
      <a href={jobHistoryLink(job.name)}>Its other runs</a>
      {job.job_id && <a href={diffLink(run, job.id)}>Diff with last good run</a>}
    </>
  );
}

function ExceptionLinks({ exceptions }: Pick<ArchivedRun, "exceptions">) {
  const signatures = [...new Set(exceptions.map(({ signature }) => signature))];
  return signatures.slice(0, MAX_EXCEPTIONS).map((signature) => (
    <a key={signature} href={exceptionLink(signature)}>
      Where else {signature} was seen
    </a>
  ));
}

function Summary({ name, outcome, cause, jobs, jobs_left_out, exceptions }: ArchivedRun) {
  const failed = jobs.filter(({ status }) => status === "FAILED");
  const shown = [...new Set([...failed, ...jobs])].slice(0, MAX_JOBS);
  const more = jobs.length - shown.length + (jobs_left_out ?? 0);
  return (
    <>
      <p className="reason">
        <StateBadge state={outcome} /> <Sentence text={cause ?? ""} />
      </p>
      {shown.map((job) => (
        <p key={job.id} className="toolbar job-line">
          <a href={pageLink("jobs", job.id)}>
            <strong>{job.name}</strong>
          </a>
          <StateBadge state={job.status} />
          <JobLinks run={name} job={job} />
        </p>
      ))}
      {more > 0 && <a href={pageLink("jobs", "")}>And {formatNumber(more)} more</a>}
      {exceptions.length > 0 && (
        <p className="toolbar job-line">
          <ExceptionLinks exceptions={exceptions} />
        </p>
      )}
    </>
  );
}

export function RunInArchive() {
  const request = useOwnRun();
  if (!ownRun) return null;
  return (
    <Panel title="This run">
      <Answered request={request}>{({ rows: [run] }) => run && <Summary {...run} />}</Answered>
    </Panel>
  );
}

/** Leads from a job, or from a task that failed, to its like in other runs. */
export function LinksToOtherRuns({ row, isJob }: { row: Row; isJob: boolean }) {
  const run = useOwnRun().answer?.rows[0];
  if (!run) return null;
  const job = isJob && run.jobs.find(({ id }) => id === (row.submission_id ?? row.job_id));
  const exceptions = run.exceptions.filter((one) =>
    job
      ? one.job === job.id
      : one.type === row.exception_type && (one.site ?? "") === (row.exception_site ?? ""),
  );
  if (!job && exceptions.length === 0) return null;
  return (
    <nav className="toolbar" aria-label="In other runs">
      {job && <JobLinks run={run.name} job={job} />}
      <ExceptionLinks exceptions={exceptions} />
    </nav>
  );
}
