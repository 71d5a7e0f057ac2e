import { useState } from "react";
import { fetchAnswer } from "../../api/client";
import type { JsonPath, Query } from "../../api/types";
import { useLoaded } from "../../api/useAnswer";
import { withQuery } from "../../lib/route";

/**
 * For a question that costs the workload something. It is asked at each call of `ask`, and never by
 * a page load, a refresh or a change of `params`.
 */
export function useOnRequest<P extends JsonPath>(path: P, params: Query<P>) {
  const [asked, setAsked] = useState<{ params: Query<P>; at: number }>();
  const request = useLoaded(
    `${withQuery(path, asked?.params)} at ${asked?.at ?? "no time"}`,
    (signal) => fetchAnswer(path, asked?.params, signal),
    { enabled: asked !== undefined, refresh: "never", keepsPrevious: true },
  );
  const ask = () => setAsked({ params, at: performance.now() });
  return { request: { ...request, refetch: ask }, ask, asked: asked?.params };
}
