import { useEffect, useId } from "react";
import { ApiError, fetchAnswer } from "../api/client";
import { useLoaded } from "../api/useAnswer";
import { Answered, Skeleton } from "../components/Answered";
import { subjectLink } from "../components/Findings";
import { Panel } from "../components/Panel";
import { textOf } from "../lib/format";
import { goInPlace, pageLink, useRoute } from "../lib/route";

async function find(id: string, signal: AbortSignal): Promise<{ link: string }> {
  const named = { name_or_id: id };
  try {
    return { link: subjectLink((await fetchAnswer("explain/{id}", named, signal)).subject) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.kind !== "not_found") throw error;
    const worker = await fetchAnswer("workers/{id}", named, signal).catch(() =>
      Promise.reject(error),
    );
    return { link: pageLink("workers", textOf(worker.rows[0]?.worker_id)) };
  }
}

/** Redirects to the page of whatever has the id or name. */
export function Find() {
  const id = useRoute().get("id").trim();
  // The key is unique to this visit, because a cached answer may name an actor that was replaced.
  const key = `find ${useId()} ${id}`;
  const request = useLoaded(key, (signal) => find(id, signal), { refresh: "never" });
  const link = request.answer?.link;
  useEffect(() => {
    if (link) goInPlace(link);
  }, [link]);
  return (
    <Panel title={`Looking for ${id}`} command={{ words: ["explain"], last: id }}>
      <Answered request={request}>{() => <Skeleton />}</Answered>
    </Panel>
  );
}
