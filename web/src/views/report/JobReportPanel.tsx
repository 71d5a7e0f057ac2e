import { useState } from "react";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { equals } from "../../lib/filters";
import { countOf, formatDuration } from "../../lib/format";
import { viewLink } from "../../lib/route";
import "../../styles/report.css";
import type { DetailProps } from "../detail/props";
import { type JobReport, runOf, timelineLink, tonesOf } from "./figures";
import { Freshness, MOST_TASKS_OF_A_SMALL_JOB, useReport } from "./Freshness";
import { earlierRun, useJobs } from "./JobChooser";
import { Losses } from "./Losses";
import { PartName, WallTimeBar } from "./WallTime";

const LEADING_PARTS = 4;

function InBrief({ report }: { report: JobReport }) {
  const run = runOf(report);
  const toneOf = tonesOf([run]);
  return (
    <>
      <WallTimeBar {...{ run, toneOf }} />
      <p className="toolbar">
        {run.wall_time.slice(0, LEADING_PARTS).map((part, index) => (
          <span key={index}>
            <PartName {...{ run, toneOf, part }} /> {formatDuration(part.ms)}
          </span>
        ))}
      </p>
      <Losses run={run} losses={report.losses.slice(0, 1)} />
    </>
  );
}

function Brief({ job }: { job: string }) {
  const filter = equals("job_id", job);
  const counted = useAnswer("tasks/summary", { filter });
  const tasks = counted.answer?.summary.count;
  const [isAskedFor, setAskedFor] = useState(false);
  const isSmall = tasks !== undefined && tasks <= MOST_TASKS_OF_A_SMALL_JOB;
  const request = useReport(job, isAskedFor || isSmall);
  const jobs = useJobs();
  const report = request.answer;
  const offer = () => (
    <Empty>
      The report reads each of the job’s {countOf(tasks ?? 0, "task")}.{" "}
      <button onClick={() => setAskedFor(true)}>Show it</button>
    </Empty>
  );
  const isOffered = !report && !isAskedFor && !isSmall;
  return (
    <Panel title="Where the time went" command={{ words: ["report"], last: job }}>
      {isOffered ? (
        <Answered request={counted}>{offer}</Answered>
      ) : (
        <Answered request={request}>{(shown) => <InBrief report={shown} />}</Answered>
      )}
      <nav className="toolbar" aria-label="More on the job’s time">
        <a href={viewLink("report", { job })}>The whole report</a>
        <a href={report ? timelineLink(report.job) : viewLink("timeline", { filter, path: job })}>
          Timeline and critical path
        </a>
        <a href={viewLink("diff", { a: earlierRun(jobs, job), b: job })}>
          Compare with another run
        </a>
        <Freshness request={request} />
      </nav>
    </Panel>
  );
}

/** A job that has had no driver has no id, and no tasks to report on. */
export function JobReportPanel({ row }: DetailProps) {
  return row.job_id ? <Brief job={row.job_id} /> : null;
}
