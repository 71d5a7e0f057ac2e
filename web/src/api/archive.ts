// The routes across runs, which only a server of an archive has.

import { type Params, withQuery } from "../lib/route";
import { inArchive, ownRun } from "../lib/site";
import type { components, paths } from "./archive-schema";
import { fetchJson } from "./client";
import { inTurn } from "./turns";
import type { WithoutPrefix } from "./types";
import { type Options, type RequestState, useLoaded } from "./useAnswer";

type Schemas = components["schemas"];
type Path = WithoutPrefix<keyof paths>;
type Operation<P extends Path> = paths[`/api/v1/${P}`]["get"];
type Answer<P extends Path> = Operation<P>["responses"][200]["content"]["application/json"];
export type Query<P extends Path> = Partial<
  Record<keyof NonNullable<Operation<P>["parameters"]["query"]>, Params[string]>
>;

export type ArchivedRun = Schemas["Run"];
export type Job = Schemas["Job"];
export type JobRun = Schemas["JobRun"];
export type Runs = Schemas["Runs"];
export type SeenException = Schemas["Exception"];

export function useArchiveAnswer<P extends Path>(
  path: P,
  params?: Query<P>,
  { id = "", ...options }: Options & { id?: string } = {},
): RequestState<Answer<P>> {
  const url = withQuery(
    inArchive(`api/v1/${path.replace("{id}", encodeURIComponent(id))}`),
    params,
  );
  return useLoaded(url, (signal) => fetchJson<Answer<P>>(url, signal, inTurn), options);
}

/** What the archive's list says of the run that this page shows. */
export function useOwnRun() {
  return useArchiveAnswer("runs/{id}", {}, { id: ownRun, enabled: ownRun !== undefined });
}
