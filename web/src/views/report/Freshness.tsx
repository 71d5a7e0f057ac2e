// A report reads every task of its job. So only that of a small job is made again unasked.

import { useState } from "react";
import type { Answer, Query } from "../../api/types";
import { type RequestState, useAnswer } from "../../api/useAnswer";
import { useCluster } from "../../lib/cluster";
import { formatClock } from "../../lib/format";
import type { JobReport, Work } from "./figures";

export const MOST_TASKS_OF_A_SMALL_JOB = 50_000;
// A job's last events and measurements arrive within this time of its end.
const SETTLING_MS = 20_000;

type Job = Pick<JobReport["job"], "live" | "start_ms" | "wall_ms"> & { work: Work[] };

export interface Costly<T> extends RequestState<T> {
  /** The answer may have changed since, and is not asked for again by itself. */
  isSnapshot: boolean;
}

function useCostly<P extends "report" | "diff">(
  path: P,
  params: Query<P>,
  jobsIn: (answer: Answer<P>) => Job[],
  enabled: boolean,
): Costly<Answer<P>> {
  const { server } = useCluster();
  const [repeats, setRepeats] = useState(false);
  const request = useAnswer(path, params, { enabled, refresh: repeats ? "live" : "once" });
  const jobs = request.answer ? jobsIn(request.answer) : [];
  // By the server's clock, which the jobs' times are from.
  const madeMs = server.time_ms - (Date.now() - request.answeredAt);
  const mayChange =
    !server.has_ended &&
    jobs.some(({ live, start_ms, wall_ms }) => live || madeMs < start_ms + wall_ms + SETTLING_MS);
  const tasks = jobs.flatMap(({ work }) => work).reduce((sum, work) => sum + work.tasks, 0);
  const isSmall = tasks <= MOST_TASKS_OF_A_SMALL_JOB;
  if (repeats !== (mayChange && isSmall)) setRepeats(!repeats);
  return { ...request, isSnapshot: mayChange && !(isSmall && enabled) };
}

/** An empty `job` is the latest that has tasks. */
export function useReport(job: string, enabled = true) {
  const jobsIn = ({ job, work }: JobReport) => [{ ...job, work }];
  return useCostly("report", { job, path_tasks: true }, jobsIn, enabled);
}

export function useDiff(a: string, b: string) {
  return useCostly("diff", { a, b }, (diff) => [diff.a, diff.b], a !== "" && b !== "");
}

export function Freshness({ request }: { request: Costly<unknown> }) {
  if (!request.isSnapshot) return null;
  return (
    <span className="toolbar">
      <span className="muted">As of {formatClock(request.answeredAt)}</span>
      <button title="A large job’s report does not refresh by itself." onClick={request.refetch}>
        Refresh
      </button>
    </span>
  );
}
