import type { JobRun } from "../../api/archive";
import { formatDuration, formatTime } from "../../lib/format";
import { toneOf } from "../../lib/states";
import { percentOf } from "../report/WallTime";
import { jobInRunLink } from "./links";

function describe({ start_ms, status, duration_ms }: JobRun): string {
  return [start_ms && formatTime(start_ms), status, duration_ms && formatDuration(duration_ms)]
    .filter(Boolean)
    .join(", ");
}

/** A bar for each time that a job ran, oldest first, with a mark at what was usual by then. */
export function DurationBars({ jobs }: { jobs: JobRun[] }) {
  const mostMs = Math.max(
    0,
    ...jobs.flatMap((job) => [job.duration_ms ?? 0, job.usual_duration_ms ?? 0]),
  );
  if (jobs.length < 2 || mostMs === 0) return null;
  return (
    <figure className="durations" aria-label="Durations">
      <div className="scale muted">
        <span>{formatDuration(mostMs)}</span>
        <span>0</span>
      </div>
      <div className="bars">
        {jobs.map((job) => (
          <a
            key={`${job.run} ${job.id}`}
            className={toneOf(job.status)}
            href={jobInRunLink(job.run, job.id)}
            title={describe(job)}
            aria-label={describe(job)}
          >
            <i style={{ height: percentOf(job.duration_ms ?? 0, mostMs) }} />
            {job.usual_duration_ms !== null && (
              <b style={{ bottom: percentOf(job.usual_duration_ms, mostMs) }} />
            )}
          </a>
        ))}
      </div>
      <figcaption className="muted">
        The runs of this page, oldest first. A line marks the usual duration at that time.
      </figcaption>
    </figure>
  );
}
