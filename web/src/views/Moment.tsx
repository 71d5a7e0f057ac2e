import { type ReactNode, useState } from "react";
import type { Diagnosis, Schemas } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered } from "../components/Answered";
import { Findings, UncheckedNotes } from "../components/Findings";
import { FindingStrip } from "../components/FindingStrip";
import { Panel } from "../components/Panel";
import { usePeriod } from "../components/usePeriod";
import { useCluster } from "../lib/cluster";
import { formatDuration, formatTime } from "../lib/format";
import { go, useRoute, withQuery } from "../lib/route";
import {
  JobsAndActorsThen,
  NodesThen,
  ProcessesThen,
  ResourcesThen,
  TasksThen,
} from "./processes/MomentPanels";

const STEPS_MS = [-60_000, -10_000, 10_000, 60_000];
// Reports of a time may arrive for this long after it.
const SETTLED_MS = 120_000;

function FindingsThen({ findings, unchecked }: Diagnosis) {
  return (
    <>
      {findings.length === 0 && (
        <p className="finding done all-clear">
          The doctor had found nothing wrong{unchecked.length > 0 && ", as far as it could check"}.
        </p>
      )}
      <Findings findings={findings} />
      <UncheckedNotes unchecked={unchecked} />
    </>
  );
}

/** The cluster at one past time, with the findings and the evidence that the server had then. */
export function Moment() {
  const route = useRoute();
  const { time_ms: now } = useCluster().server;
  const [openedAt] = useState(now);
  const at = route.get("at") || String(openedAt);
  const sort = route.get("sort") || "cpu_percent";
  const { last, tabs } = usePeriod();
  const isSettled = Number(at) < now - SETTLED_MS;
  const options = { refresh: isSettled ? "once" : "live", keepsPrevious: true } as const;
  const moment = useAnswer("moment", { at, sort }, options);
  const doctor = useAnswer("doctor", { at }, options);
  const life = useAnswer("throughput", { last }, { keepsPrevious: true }).answer;
  const atMs = route.integer("at") ?? moment.answer?.at_ms;
  const command = { words: ["api", withQuery("moment", { at, sort: route.get("sort") })] };
  const step = (ms: number) => (
    <button
      key={ms}
      disabled={atMs === undefined || (ms > 0 && atMs >= now)}
      onClick={() => go(route.with({ at: Math.min(now, (atMs ?? now) + ms) }))}
    >
      {ms < 0 ? "−" : "+"}
      {formatDuration(Math.abs(ms)).replace(/\.0| 0s/, "")}
    </button>
  );
  const panel = (title: string, content: ReactNode) => (
    <Panel {...{ title, command }}>{content}</Panel>
  );
  const cluster = (answer: Schemas["Moment"]) => (
    <>
      <div className="pair">
        {panel("Nodes", <NodesThen {...answer} />)}
        {panel("Resources held", <ResourcesThen {...answer} />)}
      </div>
      <div className="pair">
        {panel("Tasks", <TasksThen {...answer} />)}
        {panel("Jobs and actors", <JobsAndActorsThen {...answer} />)}
      </div>
      {panel("Busiest processes", <ProcessesThen {...answer} sort={sort} />)}
    </>
  );
  return (
    <>
      <div className="toolbar">
        <h1>The cluster at {atMs === undefined ? at : formatTime(atMs)}</h1>
        <nav className="toolbar" aria-label="Earlier and later">
          {STEPS_MS.map(step)}
        </nav>
      </div>
      <Panel title="Over time" actions={tabs} command={{ words: ["list", "findings"] }}>
        <FindingStrip period={life} at={atMs} />
      </Panel>
      <Panel title="Findings then" command={{ words: ["doctor", "--at", at] }}>
        <Answered request={doctor}>{(diagnosis) => <FindingsThen {...diagnosis} />}</Answered>
      </Panel>
      <Answered request={moment}>{cluster}</Answered>
    </>
  );
}
