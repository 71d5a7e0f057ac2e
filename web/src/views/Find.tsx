import { useEffect, useId } from "react";
import { ApiError, ask } from "../api/client";
import type { Explanation, Page } from "../api/types";
import { useLoaded } from "../api/useAnswer";
import { Answered, Skeleton } from "../components/Answered";
import { subjectLink } from "../components/Findings";
import { Panel } from "../components/Panel";
import { textOf } from "../lib/format";
import { goInPlace, pageLink, useRoute } from "../lib/route";

async function find(id: string, signal: AbortSignal): Promise<{ link: string }> {
  const named = { name_or_id: id };
  try {
    return { link: subjectLink((await ask<Explanation>("explain/-", named, signal)).subject) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.kind !== "not_found") throw error;
    const worker = await ask<Page>("workers/-", named, signal).catch(() => Promise.reject(error));
    return { link: pageLink("workers", textOf(worker.rows[0]?.worker_id)) };
  }
}

/** Leads on to whatever has the id or name. */
export function Find() {
  const id = useRoute().get("id").trim();
  // Never from an earlier visit's answer: a name may have passed to another actor.
  const key = `find ${useId()} ${id}`;
  const asked = useLoaded(key, (signal) => find(id, signal), { refresh: "never" });
  const link = asked.answer?.link;
  useEffect(() => {
    if (link) goInPlace(link);
  }, [link]);
  return (
    <Panel title={`Looking for ${id}`} command={{ words: ["explain"], last: id }}>
      <Answered asked={asked}>{() => <Skeleton />}</Answered>
    </Panel>
  );
}
