import type { Row } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { formatDuration, formatTime } from "../../lib/format";
import { pageLink } from "../../lib/route";
import { inRun } from "../../lib/site";

const MAX_LISTED = 200;

/** The latest jobs that have had a driver, newest first. */
export function useJobs(): Row[] | undefined {
  const { answer } = useAnswer("jobs", {
    columns: "job_id,submission_id,entrypoint,status,start_time,duration_ms",
    sort: "-start_time",
    limit: MAX_LISTED,
    paging: "false",
  });
  return answer?.rows.filter((job) => job.job_id);
}

export function findJob(jobs: Row[] | undefined, id: string): Row | undefined {
  return jobs?.find((job) => job.job_id === id || job.submission_id === id);
}

/** The job to compare with: the last earlier run of the same command, or else the job before. */
export function earlierRun(jobs: Row[] | undefined, id: string): string | undefined {
  const job = findJob(jobs, id);
  const earlier = job && jobs ? jobs.slice(jobs.indexOf(job) + 1) : [];
  const chosen = earlier.find(({ entrypoint }) => entrypoint === job?.entrypoint) ?? earlier[0];
  return chosen?.job_id ?? undefined;
}

function optionText({ job_id, submission_id, status, start_time, duration_ms, entrypoint }: Row) {
  return [
    submission_id ?? job_id,
    status,
    typeof duration_ms === "number" && formatDuration(duration_ms),
    start_time && formatTime(start_time),
    entrypoint?.slice(0, 60),
  ]
    .filter(Boolean)
    .join(" · ");
}

interface Props {
  label: string;
  job: string;
  /** The text of the choice of no job. */
  none: string;
  onChoose: (job: string) => void;
}

export function JobChooser({ label, job, none, onChoose }: Props) {
  const jobs = useJobs();
  const chosen = findJob(jobs, job)?.job_id ?? job;
  return (
    <label className="job-chooser">
      <strong>{label}</strong>
      <select aria-label={label} value={chosen} onChange={(event) => onChoose(event.target.value)}>
        <option value="">{none}</option>
        {job && !findJob(jobs, job) && <option>{job}</option>}
        {jobs?.map((row) => (
          <option key={row.job_id} value={row.job_id ?? ""}>
            {optionText(row)}
          </option>
        ))}
      </select>
    </label>
  );
}

export function JobLink({ job_id, name, run }: { job_id: string; name: string; run?: string }) {
  return <a href={inRun(run, pageLink("jobs", job_id))}>{name}</a>;
}
