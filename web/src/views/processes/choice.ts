// Which processes a page is about, as the routes and the CLI name them.

import type { Query, ResourceName } from "../../api/types";
import { isBlank } from "../../components/Value";
import { cliName } from "../../lib/cluster";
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

export function byOptions(query: Partial<Record<keyof Query<"stacks">, string>>): Choice {
  return { query, words: Object.entries(query).flatMap(([name, value]) => [`--${name}`, value]) };
}

/** The actor that the page's thing is, or runs in; empty if none. */
export function actorOf({ resource, row }: DetailProps): string {
  return IN_ONE_ACTOR.includes(resource.name) && !isBlank(row.actor_id) ? textOf(row.actor_id) : "";
}

/** Undefined for a thing that has no Python processes of its own. A job has its own panels. */
export function choiceOf(detail: DetailProps): Choice | undefined {
  const { resource, id, row } = detail;
  if (actorOf(detail)) return byOptions({ actor: actorOf(detail) });
  if (IN_MANY_ACTORS.includes(resource.name))
    return { query: { kind: resource.name, name: id }, words: [cliName(resource.singular), id] };
  if (resource.name === "nodes") return byOptions({ node: id });
  if (resource.name === "processes")
    return byOptions({ node: textOf(row.node_id), pid: textOf(row.pid) });
  if (["workers", "tasks"].includes(resource.name) && !isBlank(row.worker_id))
    return byOptions({ worker: textOf(row.worker_id) });
  return undefined;
}
