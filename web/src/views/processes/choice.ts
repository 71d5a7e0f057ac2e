// Which processes a page is about, as the routes and the CLI name them.

import type { Query, ResourceName } from "../../api/types";
import { isBlank } from "../../components/Value";
import { cliName, type useShortId } from "../../lib/cluster";
import { textOf } from "../../lib/format";
import type { DetailProps } from "../detail/props";

export interface Choice {
  query: Query<"stacks">;
  /** What follows `rayscope stack`. */
  words: string[];
}

const IN_ONE_ACTOR: ResourceName[] = ["actors", "replicas", "ranks", "trials"];
const IN_MANY_ACTORS: ResourceName[] = [
  "datasets",
  "operators",
  "applications",
  "deployments",
  "train_runs",
];

type ShortId = ReturnType<typeof useShortId>;

export function byId(
  kind: "job" | "actor" | "worker" | "node",
  id: string,
  shortId: ShortId,
): Choice {
  return { query: { [kind]: id }, words: [`--${kind}`, shortId(`${kind}s`, id)] };
}

/** The actor that the page's thing is, or runs in; empty if none. */
export function actorOf({ resource, row }: DetailProps): string {
  return IN_ONE_ACTOR.includes(resource.name) && !isBlank(row.actor_id) ? textOf(row.actor_id) : "";
}

/** Undefined for a thing that has no Python processes of its own. A job has its own panels. */
export function choiceOf(detail: DetailProps, shortId: ShortId): Choice | undefined {
  const { resource, id, row } = detail;
  if (actorOf(detail)) return byId("actor", actorOf(detail), shortId);
  if (IN_MANY_ACTORS.includes(resource.name))
    return { query: { kind: resource.name, name: id }, words: [cliName(resource.singular), id] };
  if (resource.name === "nodes") return byId("node", id, shortId);
  if (resource.name === "processes") {
    const { query, words } = byId("node", textOf(row.node_id), shortId);
    return { query: { ...query, pid: row.pid }, words: [...words, "--pid", textOf(row.pid)] };
  }
  if (["workers", "tasks"].includes(resource.name) && !isBlank(row.worker_id))
    return byId("worker", textOf(row.worker_id), shortId);
  // Ray names the worker of a constructor only once that has returned.
  if (resource.name === "tasks" && !isBlank(row.actor_id))
    return byId("actor", textOf(row.actor_id), shortId);
  return undefined;
}
