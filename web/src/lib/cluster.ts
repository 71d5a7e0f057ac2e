import { createContext, useContext } from "react";
import type { Resource, Server } from "../api/types";

export interface Cluster {
  server: Server;
  resources: Resource[];
}

export const ClusterContext = createContext<Cluster | null>(null);

export function useCluster(): Cluster {
  const cluster = useContext(ClusterContext);
  if (!cluster) throw new Error("A view was drawn before the server had answered.");
  return cluster;
}

export function useResource(name: string): Resource {
  const resource = useCluster().resources.find((one) => one.name === name);
  if (!resource) throw new Error(`The server has no resource named ${name}.`);
  return resource;
}

/** As the CLI spells a resource. */
export function cliName(name: string): string {
  return name.replace(/[_ ]/g, "-");
}
