// Names, colours and links for the figures of a report.

import type { Schemas } from "../../api/types";
import { ALL_ATTEMPTS } from "../../lib/attempts";
import { equals, oneOf } from "../../lib/filters";
import { pageLink, viewLink } from "../../lib/route";
import { inRun } from "../../lib/site";

export type JobReport = Schemas["JobReport"];
export type Loss = JobReport["losses"][number];
export type Part = JobReport["wall_time"][number];
export type Work = Schemas["JobDiff"]["a"]["work"][number];

/** What a report and each side of a comparison both have. */
export interface Run {
  /** Its name in the archive, in a view across runs. */
  run?: string;
  job_id: string;
  start_ms: number;
  wall_ms: number;
  wall_time: Part[];
  work: Work[];
}

export function runOf({ job, wall_time, work }: JobReport): Run {
  return { ...job, wall_time, work };
}

export function percent(part: number, whole: number): string {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return share > 0 && share < 0.5 ? "<1%" : `${Math.round(share)}%`;
}

type Named = Pick<Part, "kind" | "name">;

export function isWork({ kind }: Named): boolean {
  return kind === "function" || kind === "operator";
}

const PREFIXES = {
  function: "",
  operator: "",
  node: "Slow node ",
  retries: "Failed attempts of ",
  wait: "Waiting: ",
  "no task": "No task: ",
};

export function partLabel({ kind, name }: Named): string {
  return PREFIXES[kind] + name;
}

const MEANINGS: Record<string, string> = {
  resources: "Others held them, what was free did not fit, or no node was large enough.",
  "runtime environment": "From a submission until a worker was launched in its environment.",
  "worker start": "From a worker’s launch until it first ran the user’s code.",
  scheduling: "There was room, and tasks were on their way to it or fetched their arguments.",
  actor: "No task worked, and calls waited for an actor that was blocked, busy or restarting.",
  arguments: "No task ran, and some lacked their arguments.",
  "driver only": "The driver worked or slept, or an actor’s own threads did.",
  "job start": "The job had its environment, and no driver yet.",
  "Train or Serve": "The job’s Train runs or Serve replicas were alive. They leave no task events.",
  "driver or Serve": "The driver worked, or called another job’s replicas, which is not seen.",
  "not recorded": "The tasks of that time have been deleted.",
};

export function partMeaning(part: Named): string | undefined {
  return part.kind === "wait" || part.kind === "no task" ? MEANINGS[part.name] : undefined;
}

// The number of `.shade-N` classes in report.css.
const SHADES = 6;

/** Gives each part a CSS class for its colour. A function has the same one in all these runs. */
export function tonesOf(runs: Run[]): (part: Named) => string {
  const names = runs.flatMap(({ wall_time }) => wall_time.filter(isWork).map(({ name }) => name));
  const ranks = new Map([...new Set(names)].map((name, rank) => [name, rank]));
  return (part) => {
    if (isWork(part)) return `shade-${(ranks.get(part.name) ?? 0) % SHADES}`;
    return part.kind === "wait" ? "waited" : part.kind === "no task" ? "idle" : "bad";
  };
}

/** The table of the attempts that a report counts under this name, if they can be selected. */
export function tasksLink(run: Run, name: string, more: string[] = []): string | undefined {
  const selector = run.work.find((work) => work.name === name)?.selected_by;
  if (!selector) return undefined;
  const named = oneOf(selector.column, selector.values);
  const filter = [equals("job_id", run.job_id), named, ...more];
  if (!more.includes(RETRIED)) filter.push(ALL_ATTEMPTS);
  return inRun(run.run, viewLink("tasks", { filter, sort: "-duration_ms" }));
}

export const RETRIED = "retried=true";

export function tasksOnNodeLink(run: Run, nodeId: string): string {
  const filter = [equals("job_id", run.job_id), equals("node_id", nodeId)];
  return inRun(run.run, viewLink("tasks", { filter, sort: "-duration_ms" }));
}

/** The timeline of the job's whole wall time, with its critical path. */
export function timelineLink({ run, job_id, start_ms, wall_ms }: Omit<Run, "wall_time" | "work">) {
  const period = { from: start_ms, to: start_ms + Math.max(1, wall_ms) };
  const filter = equals("job_id", job_id);
  return inRun(run, viewLink("timeline", { filter, path: job_id, ...period }));
}

export function partLink(run: Run, part: Named): string | undefined {
  if (isWork(part)) return tasksLink(run, part.name);
  if (part.kind === "retries") return tasksLink(run, part.name, [RETRIED]);
  if (part.kind !== "node") return part.name === "not recorded" ? undefined : timelineLink(run);
  const nodeId = run.wall_time.find(({ kind, name }) => kind === "node" && name === part.name);
  return nodeId?.node_id ? tasksOnNodeLink(run, nodeId.node_id) : undefined;
}

export function longestLink(work: Work, run?: string): string | undefined {
  return work.longest_task_id ? inRun(run, pageLink("tasks", work.longest_task_id)) : undefined;
}
