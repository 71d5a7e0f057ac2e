import type { Schemas } from "../../api/types";
import { useShortId } from "../../lib/cluster";
import { formatClock, formatNumber } from "../../lib/format";
import { pageLink, viewLink } from "../../lib/route";
import "../../styles/stacks.css";

const MAX_GROUPS = 100;
const OPEN_GROUPS = 5;
const MAX_PROCESSES = 8;
const MAX_MORE_PROCESSES = 500;

type Group = Schemas["Stacks"]["groups"][number];
type Process = Group["processes"][number];

function countsByLabel(processes: Process[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { label } of processes) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}

/** For each group, the classes and tasks of which most processes are together in another. */
function oddOnesOf(groups: Group[]): string[][] {
  const totals = countsByLabel(groups.flatMap(({ processes }) => processes));
  // That is the label of a worker with no task.
  totals.delete("worker");
  const counts = groups.map(({ processes }) => [...countsByLabel(processes)]);
  const isMost = ([label, count]: [string, number]) => count > (totals.get(label) ?? Infinity) / 2;
  const haveMajority = new Set(
    counts
      .flat()
      .filter(isMost)
      .map(([label]) => label),
  );
  return counts.map((ofGroup) =>
    ofGroup
      .filter((entry) => haveMajority.has(entry[0]) && !isMost(entry))
      .map(([label, count]) => `${count} of ${totals.get(label) ?? 0} ${label}`),
  );
}

function Processes({ processes }: { processes: Process[] }) {
  const shortId = useShortId();
  const link = ({ node_id, pid, label, actor_id, actor_name, worker_id }: Process) => {
    const itself = viewLink("processes", { filter: [`node_id=${node_id}`, `pid=${pid}`] });
    const page = actor_id ? pageLink("actors", actor_id) : pageLink("workers", worker_id);
    return (
      <a key={`${node_id}/${pid}`} href={worker_id ? page : itself}>
        {label} {actor_name && `“${actor_name}” `}
        <span className="id">
          pid {pid} on {shortId("nodes", node_id)}
        </span>
      </a>
    );
  };
  const more = processes.slice(MAX_PROCESSES);
  return (
    <div className="subjects">
      {processes.slice(0, MAX_PROCESSES).map(link)}
      {more.length > 0 && (
        <details>
          <summary>{formatNumber(more.length)} more</summary>
          <div className="subjects">
            {more.slice(0, MAX_MORE_PROCESSES).map(link)}
            {more.length > MAX_MORE_PROCESSES && "The command above gives the rest."}
          </div>
        </details>
      )}
    </div>
  );
}

function Thread({ name, report, frames }: Group["threads"][number]) {
  return (
    <div className="stack-thread">
      <p className="muted">Thread {name}</p>
      <pre className="traceback">
        {report.map((line, index) => (
          <div key={index} className={line.startsWith("inside ") ? "library" : undefined}>
            {line}
          </div>
        ))}
      </pre>
      <details>
        <summary>All frames</summary>
        <pre className="traceback">
          {frames.map(({ function: called, file, line, origin }, index) => (
            <div key={index} className={origin === "user" ? undefined : "library"}>
              {called} ({file}:{line})
            </div>
          ))}
        </pre>
      </details>
    </div>
  );
}

/** Processes at the same lines are one group. Those that are apart from their peers come first. */
export function FoldedStacks({ groups }: { groups: Group[] }) {
  const oddOnes = oddOnesOf(groups);
  const largest = Math.max(...groups.map(({ count }) => count));
  const ordered = groups
    .map((group, index) => ({ ...group, odd: oddOnes[index] ?? [] }))
    .sort((a, b) => Number(b.odd.length > 0) - Number(a.odd.length > 0));
  return (
    <>
      {ordered.slice(0, MAX_GROUPS).map((group, index) => {
        const { count, label, doing, taken_ms, processes, threads, odd } = group;
        const tone = odd.length > 0 ? "waiting" : label ? "active" : "quiet";
        const isOpen = groups.length === 1 || (tone !== "quiet" && index < OPEN_GROUPS);
        return (
          <details key={`${doing} ${index}`} className={`stack-group ${tone}`} open={isOpen}>
            <summary>
              <span className="bar" aria-hidden>
                <i className={tone} style={{ width: `${(100 * count) / largest}%` }} />
              </span>
              <strong>{formatNumber(count)}</strong> {doing}{" "}
              {odd.length > 0 && <span className="badge">apart: {odd.join(", ")}</span>}{" "}
              <time className="muted">{formatClock(taken_ms)}</time>
            </summary>
            <Processes processes={processes} />
            {threads.map((thread, at) => (
              <Thread key={at} {...thread} />
            ))}
          </details>
        );
      })}
      {groups.length > MAX_GROUPS && (
        <p className="muted">
          {formatNumber(groups.length - MAX_GROUPS)} more groups: see the command above.
        </p>
      )}
    </>
  );
}
