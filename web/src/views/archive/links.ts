// Links to the views across runs. They work from a run's own pages too.

import { pageLink, type Params, viewLink } from "../../lib/route";
import { inArchive, inRun } from "../../lib/site";

export function runsLink(filter?: Params): string {
  return inArchive(viewLink("", filter));
}

export function exceptionLink(signature: string): string {
  return inArchive(pageLink("exceptions", signature));
}

export function jobHistoryLink(name: string): string {
  return inArchive(pageLink("jobs", name));
}

/** Without `a`, this compares with the job's last good run. */
export function diffLink(run: string, job: string, a?: { run: string; id: string }): string {
  return inArchive(viewLink("diff", { a: a?.run, a_job: a?.id, b: run, b_job: job }));
}

export function jobInRunLink(run: string, job: string | null): string {
  return inRun(run, job ? pageLink("jobs", job) : "");
}
