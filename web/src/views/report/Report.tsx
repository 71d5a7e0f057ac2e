import { ApiError } from "../../api/client";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useFirstRows } from "../../components/useFirstRows";
import { TaskProgress } from "../../components/TaskProgress";
import { StateBadge } from "../../components/Value";
import { useClusterIfAny } from "../../lib/cluster";
import { equals } from "../../lib/filters";
import { countOf, formatAmounts, formatDuration, formatTime } from "../../lib/format";
import { go, useRoute, viewLink } from "../../lib/route";
import "../../styles/report.css";
import { CriticalPath } from "./CriticalPath";
import { type JobReport, percent, runOf, timelineLink, tonesOf } from "./figures";
import { Freshness, useReport } from "./Freshness";
import { earlierRun, findJob, JobChooser, JobLink, useJobs } from "./JobChooser";
import { Losses } from "./Losses";
import { WallTimeBar, WallTimeTable } from "./WallTime";
import { Functions, Reserved } from "./WorkTables";

const LEADING_LOSSES = 3;

/** A line on a job, such as "nightly SUCCEEDED took 20s, from 2027-01-01 00:40:39". */
export function JobLine({ job }: { job: Omit<JobReport["job"], "entrypoint" | "runtime_env"> }) {
  const goesOn = useClusterIfAny().server?.has_ended === false;
  const verb = !job.live ? "took" : goesOn ? "has run for" : "had run for";
  return (
    <p className="toolbar job-line">
      <strong>
        <JobLink {...job} />
      </strong>
      <StateBadge state={job.status} />
      <span>
        {verb} <strong>{formatDuration(job.wall_ms)}</strong>, from {formatTime(job.start_ms)}
      </span>
    </p>
  );
}

function Cluster({ cluster }: { cluster: JobReport["cluster"] }) {
  const resources = Object.entries(cluster.resources).filter(
    ([name]) => name !== "object_store_memory",
  );
  return (
    <p className="muted">
      On {countOf(cluster.nodes, "node")} with {formatAmounts(Object.fromEntries(resources))}.
      {cluster.competing_jobs.slice(0, 3).map(({ job_id, mean_share }) => (
        <span key={job_id}>
          {" "}
          Job <JobLink job_id={job_id} name={job_id} /> held {percent(mean_share, 1)} of it.
        </span>
      ))}
    </p>
  );
}

function Sections({ report }: { report: JobReport }) {
  const run = runOf(report);
  const toneOf = tonesOf([run]);
  const [losses, moreLosses] = useFirstRows("losses", report.losses, LEADING_LOSSES);
  return (
    <>
      <Panel title="Losses">
        <Losses {...{ run, losses }} />
        {report.losses.length > 1 && (
          <p className="toolbar">
            {moreLosses}
            <span className="muted">
              Each is what mending it alone would save, so they may overlap.
            </span>
          </p>
        )}
      </Panel>
      <Panel title="Where the wall time went">
        <WallTimeTable {...{ run, toneOf }} />
      </Panel>
      <Panel title="Critical path" actions={<a href={timelineLink(run)}>On the timeline</a>}>
        <CriticalPath {...{ report, toneOf }} />
      </Panel>
      {run.work.length > 0 && (
        <Panel title="Functions">
          <Functions {...{ run, toneOf }} />
          {report.bookkeeping_tasks > 0 && (
            <p className="muted">
              This leaves out {countOf(report.bookkeeping_tasks, "call")} that Ray’s libraries made
              for their own ends.
            </p>
          )}
        </Panel>
      )}
      {report.reserved.length > 0 && (
        <Panel title="Reserved and used, by each task or actor">
          <Reserved run={run} rows={report.reserved} />
        </Panel>
      )}
    </>
  );
}

export function Report() {
  const job = useRoute().get("job");
  const jobs = useJobs();
  const request = useReport(job);
  const report = request.answer;
  const jobId = report?.job.job_id ?? findJob(jobs, job)?.job_id;
  const hasNoJob = !job && request.error instanceof ApiError && request.error.kind === "not_found";
  const show = (shown: JobReport) => (
    <>
      <JobLine job={shown.job} />
      <WallTimeBar run={runOf(shown)} toneOf={tonesOf([runOf(shown)])} />
      <Cluster cluster={shown.cluster} />
    </>
  );
  return (
    <>
      <Panel title="Report" command={{ words: ["report"], last: jobId ?? (job || undefined) }}>
        <div className="toolbar">
          <JobChooser
            label="Job"
            none="The latest that has tasks"
            job={job}
            onChoose={(chosen) => go(viewLink("report", { job: chosen }))}
          />
          {jobId && (
            <a href={viewLink("diff", { a: earlierRun(jobs, jobId), b: jobId })}>
              Compare with another run
            </a>
          )}
          <Freshness request={request} />
        </div>
        {hasNoJob ? (
          <Empty>
            No job has run a task. <button onClick={request.refetch}>Look again</button>
          </Empty>
        ) : (
          <Answered request={request}>{show}</Answered>
        )}
      </Panel>
      {report && <Sections report={report} />}
      {/* The kept counts answer at once, while a large job's report is still being made. */}
      {jobId && <TaskProgress filters={[equals("job_id", jobId)]} />}
    </>
  );
}
