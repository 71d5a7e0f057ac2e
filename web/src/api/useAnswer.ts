import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import { useContext } from "react";
import { ClusterContext } from "../lib/cluster";
import { withQuery } from "../lib/route";
import { useObservable, Observable } from "../lib/observable";
import { ApiError, fetchAnswer, type ErrorKind, token, tokenIsRefused } from "./client";
import type { Answer, JsonPath, Query } from "./types";

const REFRESH_MS = 4000;
// A slow request is repeated less often, so that it takes at most a tenth of the server's time.
const WAIT_PER_REQUEST_TIME = 10;
const PLAUSIBLE_COST_MS = 1000;
const TRANSIENT_ERRORS: ErrorKind[] = ["gone", "overloaded", "timeout", "unavailable"];

export const isPaused = new Observable(false);

export const queryClient = new QueryClient({
  defaultOptions: {
    // networkMode is "always" because a server on loopback answers while the browser is offline.
    queries: { retry: false, networkMode: "always", gcTime: 60_000, refetchOnWindowFocus: false },
  },
});

// The token may change in another tab. What was read with the old one is forgotten.
token.subscribe(() => {
  queryClient.clear();
  tokenIsRefused.set(false);
});

export function refreshLiveAnswers(): void {
  void queryClient.refetchQueries({ type: "active", predicate: ({ meta }) => !!meta?.repeats });
}

export interface RequestState<T> {
  answer: T | undefined;
  answeredAt: number;
  error: Error | null;
  /** The current request has no answer yet. `answer` may be that of the previous one. */
  isLoading: boolean;
  refetch: () => void;
}

export interface Options {
  enabled?: boolean;
  /**
   * "live" repeats the request, except while the page is paused or after the cluster has ended.
   * "once" repeats it only after a failure that may pass.
   */
  refresh?: "live" | "once" | "never";
  /** Keeps showing the previous answer while a changed request loads. */
  keepsPrevious?: boolean;
}

export function useLoaded<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  { enabled = true, refresh = "live", keepsPrevious = false }: Options = {},
): RequestState<T> {
  const paused = useObservable(isPaused);
  const cluster = useContext(ClusterContext);
  const hasEnded = cluster?.server.has_ended ?? false;
  const repeats = refresh === "live" && !paused && !hasEnded;
  const query = useQuery({
    queryKey: [key],
    enabled,
    meta: { repeats },
    queryFn: async ({ signal }) => {
      const began = performance.now();
      const answer = await load(signal);
      // One slow answer may have been a stall, so the cost is believed only as it is seen again.
      const before = queryClient.getQueryData<{ costMs: number }>([key])?.costMs ?? 0;
      const mostMs = Math.max(PLAUSIBLE_COST_MS, 2 * before);
      return { answer, costMs: Math.min(performance.now() - began, mostMs) };
    },
    placeholderData: keepsPrevious ? keepPreviousData : undefined,
    refetchInterval: ({ state: { data, error } }) => {
      const isTransient = error instanceof ApiError && TRANSIENT_ERRORS.includes(error.kind);
      if (error)
        return refresh !== "never" && (isTransient || (repeats && data)) ? REFRESH_MS : false;
      // In an outage, a request is slow because it waits, and not because it is costly.
      const costMs = cluster?.silent ? 0 : (data?.costMs ?? 0);
      return repeats && Math.max(REFRESH_MS, costMs * WAIT_PER_REQUEST_TIME);
    },
  });
  return {
    answer: query.data?.answer,
    answeredAt: query.dataUpdatedAt,
    error: query.error,
    isLoading: enabled && (query.isPending || query.isPlaceholderData),
    refetch: () => void query.refetch(),
  };
}

export function useAnswer<P extends JsonPath>(
  path: P,
  params?: Query<P>,
  options?: Options,
): RequestState<Answer<P>> {
  return useLoaded(withQuery(path, params), (signal) => fetchAnswer(path, params, signal), options);
}
