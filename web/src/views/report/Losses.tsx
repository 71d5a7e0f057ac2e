import { equals } from "../../lib/filters";
import { formatDuration } from "../../lib/format";
import { pageLink, viewLink } from "../../lib/route";
import {
  longestLink,
  type Loss,
  percent,
  RETRIED,
  type Run,
  tasksLink,
  tasksOnNodeLink,
  timelineLink,
} from "./figures";
import { percentOf } from "./WallTime";

/** Where to look next, by the link's text. */
function linksOf(run: Run, { code, subject }: Loss): Record<string, string | undefined> {
  const work = run.work.find(({ name }) => name === subject);
  const timeline = { "On the timeline": timelineLink(run) };
  if (code === "slow-node") {
    return {
      "The job’s tasks there": tasksOnNodeLink(run, subject),
      "What else it runs": viewLink("processes", { filter: equals("node_id", subject) }),
    };
  }
  if (code === "retries") return { "The failed attempts": tasksLink(run, subject, [RETRIED]) };
  if (code === "driver-only") return { ...timeline, "The job": pageLink("jobs", run.job_id) };
  return {
    "Its longest task": work && code === "skew" ? longestLink(work) : undefined,
    "Its tasks": work && tasksLink(run, subject),
    ...timeline,
  };
}

// The parts of the wall time in which nothing is seen, and so no loss can be found.
const UNSEEN = ["Train or Serve", "driver or Serve", "not recorded"];

function NoLoss({ run }: { run: Run }) {
  const unseenMs = run.wall_time
    .filter(({ kind, name }) => kind === "no task" && UNSEEN.includes(name))
    .reduce((sum, { ms }) => sum + ms, 0);
  if (unseenMs < run.wall_ms / 100)
    return <p className="all-clear done">No loss of 1% or more was found.</p>;
  return (
    <p>
      No loss of 1% or more was found, but {percent(unseenMs, run.wall_ms)} of the wall time has no
      task events to judge by.
    </p>
  );
}

export function Losses({ run, losses }: { run: Run; losses: Loss[] }) {
  if (losses.length === 0) return <NoLoss run={run} />;
  return losses.map((loss, index) => (
    <article key={index} className="loss" aria-label={loss.code}>
      <div className="lost">
        <strong>{formatDuration(loss.lost_ms)}</strong>
        <span className="muted">{percent(loss.lost_ms, run.wall_ms)}</span>
        <span className="bar">
          <i className="waiting" style={{ width: percentOf(loss.lost_ms, run.wall_ms) }} />
        </span>
      </div>
      <div>
        <h3>{loss.summary}</h3>
        <p>
          <strong>Next:</strong> {loss.remedy}
        </p>
        <p className="toolbar">
          {Object.entries(linksOf(run, loss)).map(
            ([text, link]) =>
              link && (
                <a key={text} href={link}>
                  {text}
                </a>
              ),
          )}
          <code className="muted">{loss.code}</code>
        </p>
      </div>
    </article>
  ));
}
