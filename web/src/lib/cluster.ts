import { createContext, useContext } from "react";
import type { Resource, ResourceName, Server } from "../api/types";
import { shortId } from "./columns";

export interface Outage {
  of: "server" | "gcs";
  /** The last answer's time, by the browser's clock. */
  sinceMs: number;
  error: Error | null;
}

export interface Cluster {
  /** Which of them does not answer now. */
  silent?: Outage["of"];
  server: Server;
  resources: Resource[];
}

export const ClusterContext = createContext<Cluster | null>(null);

/** For components that the views across runs use too, where there is no cluster. */
export function useClusterIfAny(): Partial<Cluster> {
  return useContext(ClusterContext) ?? {};
}

export function useCluster(): Cluster {
  const cluster = useContext(ClusterContext);
  if (!cluster) throw new Error("A view was drawn before the server had answered.");
  return cluster;
}

export function useResource(name: ResourceName): Resource {
  const resource = useCluster().resources.find((one) => one.name === name);
  if (!resource) throw new Error(`The server has no resource named ${name}.`);
  return resource;
}

/** Returns shortId() for callers that have only the name of a resource or a view. */
export function useShortId(): (view: string, id: string) => string {
  const { resources } = useCluster();
  return (view, id) =>
    shortId(
      resources.find(({ name }) => name === view),
      id,
    );
}

/** The CLI spells a resource with hyphens. */
export function cliName(name: string): string {
  return name.replace(/[_ ]/g, "-");
}
