import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Outage } from "../lib/cluster";
import { fetchAnswer } from "./client";
import type { Server } from "./types";
import { refreshLiveAnswers } from "./useAnswer";

const BEAT_MS = 2000;
// A frozen process refuses nothing, so only its silence shows.
const LONGEST_SILENCE_MS = 4000;

function useHasLasted(condition: boolean, ms: number): boolean {
  const [hasLasted, setHasLasted] = useState(false);
  useEffect(() => {
    if (!condition) return;
    const timer = setTimeout(() => setHasLasted(true), ms);
    return () => {
      clearTimeout(timer);
      setHasLasted(false);
    };
  }, [condition, ms]);
  return condition && hasLasted;
}

/** Keeps asking whether the server, and the GCS behind it, still answer. */
export function useHeartbeat(): { server?: Server; outage?: Outage } {
  const [openedAt] = useState(Date.now);
  const { data, dataUpdatedAt, errorUpdatedAt, errorUpdateCount, error, isFetching } = useQuery({
    queryKey: ["heartbeat"],
    queryFn: ({ signal }) => fetchAnswer("server", {}, signal),
    refetchInterval: BEAT_MS,
  });
  const isOverdue = useHasLasted(isFetching, LONGEST_SILENCE_MS);
  const hasFailed = errorUpdateCount > 0 && errorUpdatedAt >= dataUpdatedAt;
  let outage: Outage | undefined;
  if (hasFailed || isOverdue) outage = { of: "server", sinceMs: dataUpdatedAt || openedAt, error };
  else if (data && data.gcs_silent_ms > LONGEST_SILENCE_MS)
    outage = { of: "gcs", sinceMs: dataUpdatedAt - data.gcs_silent_ms, error: null };

  const isOut = outage !== undefined;
  // Requests that the outage made slow would otherwise wait out a long rest.
  useEffect(() => (isOut ? refreshLiveAnswers : undefined), [isOut]);
  return { server: data, outage };
}
