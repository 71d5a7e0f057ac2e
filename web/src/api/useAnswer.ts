import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import { useContext } from "react";
import { ClusterContext } from "../lib/cluster";
import { type Params, withQuery } from "../lib/route";
import { useWatched, Watched } from "../lib/setting";
import { ApiError, ask } from "./client";

const REFRESH_MS = 4000;
// An open page takes at most a tenth of the server's time for each question.
const REST_PER_WORK = 10;
const PASSING_TROUBLE = ["gone", "overloaded", "timeout", "unavailable"];

export const isPaused = new Watched(false);

export const queryClient = new QueryClient({
  defaultOptions: {
    // "always": a server on loopback answers while the browser is offline.
    queries: { retry: false, networkMode: "always", gcTime: 60_000, refetchOnWindowFocus: false },
  },
});

export interface Asked<T> {
  answer: T | undefined;
  answeredAt: number;
  error: Error | null;
  /** There is no answer yet to this very question. */
  isLoading: boolean;
  askAgain: () => void;
}

interface Options {
  enabled?: boolean;
  /** "always" goes on while the page is paused, and for a recording. */
  refresh?: "live" | "always" | "never";
  /** Shows the last answer while the next question is on its way. */
  keepsPrevious?: boolean;
}

export function useLoaded<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  { enabled = true, refresh = "live", keepsPrevious = false }: Options = {},
): Asked<T> {
  const paused = useWatched(isPaused);
  const hasEnded = useContext(ClusterContext)?.server.has_ended ?? false;
  const repeats = refresh === "always" || (refresh === "live" && !paused && !hasEnded);
  const query = useQuery({
    queryKey: [key],
    enabled,
    queryFn: async ({ signal }) => {
      const began = performance.now();
      const answer = await load(signal);
      return { answer, tookMs: performance.now() - began };
    },
    placeholderData: keepsPrevious ? keepPreviousData : undefined,
    refetchInterval: ({ state: { data, error } }) => {
      const mayPass = error instanceof ApiError && PASSING_TROUBLE.includes(error.kind);
      if (error) return refresh !== "never" && (mayPass || (repeats && data)) ? REFRESH_MS : false;
      return repeats && Math.max(REFRESH_MS, (data?.tookMs ?? 0) * REST_PER_WORK);
    },
  });
  return {
    answer: query.data?.answer,
    answeredAt: query.dataUpdatedAt,
    error: query.error,
    isLoading: enabled && (query.isPending || query.isPlaceholderData),
    askAgain: () => void query.refetch(),
  };
}

export function useAnswer<T>(path: string, params?: Params, options?: Options): Asked<T> {
  return useLoaded(withQuery(path, params), (signal) => ask<T>(path, params, signal), options);
}
