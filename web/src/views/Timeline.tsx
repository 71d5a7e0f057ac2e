import { useCallback, useEffect, useMemo, useState } from "react";
import { download } from "../api/client";
import type { Lanes, Period } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Empty, Failure, Note } from "../components/Answered";
import { FilterBar } from "../components/FilterBar";
import { LaneCanvas, zoomed } from "../components/LaneCanvas";
import { Panel } from "../components/Panel";
import { ALL_ATTEMPTS } from "../lib/attempts";
import { useResource } from "../lib/cluster";
import { filterFlags } from "../lib/filters";
import { countOf, formatDuration, formatTime, words } from "../lib/format";
import { go, goInPlace, useRoute, viewLink, withQuery } from "../lib/route";
import { toneOf } from "../lib/states";
import "../styles/report.css";
import { CutPathNote } from "./report/CriticalPath";
import { Freshness, useReport } from "./report/Freshness";
import { JobChooser } from "./report/JobChooser";

const DEBOUNCE_MS = 150;
const MIN_PERIOD_MS = 10;
const MAX_PERIOD_MS = 365 * 86_400_000;

/** The period on the screen. The URL and the request follow once it has stopped moving. */
function useView(): [Period | null, (view: Period | null) => void] {
  const route = useRoute();
  const [from, to] = [route.integer("from"), route.integer("to")];
  const [moving, setMoving] = useState<Period>();
  const settled = useMemo(
    () => (from && to && from < to ? { from_ms: from, to_ms: to } : null),
    [from, to],
  );
  useEffect(() => {
    if (!moving) return;
    const place = { from: Math.floor(moving.from_ms), to: Math.ceil(moving.to_ms) };
    const timer = setTimeout(() => goInPlace(route.with(place)), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [moving, route]);
  useEffect(() => setMoving(undefined), [route]);
  const setView = useCallback(
    (view: Period | null) => {
      const length = view ? view.to_ms - view.from_ms : 0;
      if (!view) {
        setMoving(undefined);
        goInPlace(route.with({ from: null, to: null }));
      } else if (length < MAX_PERIOD_MS) {
        setMoving(zoomed(view, Math.max(1, MIN_PERIOD_MS / length)));
      }
    },
    [route],
  );
  return [moving ?? settled, setView];
}

function Legend({ lanes, hasPath }: { lanes: Lanes; hasPath: boolean }) {
  const { aggregated } = lanes;
  const spans = lanes.lanes.flatMap((lane) => ("spans" in lane ? lane.spans : []));
  // Any other state that is drawn gets a key too, such as INTERRUPTED in a recording.
  const others = spans.map(({ state }) => [toneOf(state), words(state).toLowerCase()] as const);
  const keys = aggregated
    ? { active: "how busy the worker was", bad: "a task failed" }
    : { done: "finished", bad: "failed", active: "running" };
  const all = new Map(Object.entries(keys));
  for (const [tone, label] of others) if (!all.has(tone)) all.set(tone, label);
  if (hasPath) all.set("on-path", "on the critical path").set("waiting", "its tasks’ waits");
  return (
    <p className="toolbar" role="group" aria-label="Key">
      {[...all].map(([tone, label]) => (
        <span key={tone} className={`key ${tone}`}>
          {label}
        </span>
      ))}
      <span className="muted mouse-hint">
        Drag to zoom in{aggregated ? ", until single tasks show" : "; click a task to open it"}.
        Keys: + − ← → 0
      </span>
      <span className="muted touch-hint">
        Pinch to zoom, drag to move, and tap {aggregated ? "to zoom in" : "a task to open it"}.
      </span>
    </p>
  );
}

/** What there is to say of the critical path, apart from drawing it. */
function PathNotes({ request }: { request: ReturnType<typeof useReport> }) {
  const { answer, error } = request;
  if (!answer && error) return <Failure error={error} retry={request.refetch} />;
  if (!answer) return <Note mark="Note">The critical path is being worked out.</Note>;
  return (
    <>
      {error && <Note mark="Stale">The critical path is not up to date. {error.message}</Note>}
      <CutPathNote report={answer} />
    </>
  );
}

export function Timeline() {
  const route = useRoute();
  const filters = route.all("filter");
  const [from, to] = [route.integer("from"), route.integer("to")];
  const request = useAnswer(
    "timeline/lanes",
    { filter: filters, from, to },
    { keepsPrevious: true },
  );
  const [chosen, setView] = useView();
  const pathJob = route.get("path");
  const report = useReport(pathJob, pathJob !== "");
  const path = pathJob ? report.answer?.path_tasks : undefined;
  const show = (lanes: Lanes) => {
    const view = chosen ?? lanes;
    const started = chosen
      ? [`start_time_ms>=${lanes.from_ms}`, `start_time_ms<=${lanes.to_ms}`]
      : [];
    return (
      <>
        <div className="toolbar tally">
          <strong role="status">
            {countOf(lanes.tasks, "attempt")} on {countOf(lanes.workers, "worker")}
          </strong>
          <span className="muted grow period">
            {formatDuration(view.to_ms - view.from_ms)} from {formatTime(view.from_ms)}
          </span>
          <a
            href={viewLink("tasks", {
              filter: [...new Set([...filters, ...started, ALL_ATTEMPTS])],
            })}
          >
            {chosen ? "Table of those that started here" : "Table"}
          </a>
          <button onClick={() => setView(zoomed(view, 0.5))}>Zoom in</button>
          <button onClick={() => setView(zoomed(view, 2))}>Zoom out</button>
          <button disabled={!chosen} onClick={() => setView(null)}>
            Everything
          </button>
        </div>
        <LaneCanvas lanes={lanes} path={path} view={view} onView={setView} />
        {lanes.tasks === 0 && <Empty>No such task ran{chosen && " in this period"}.</Empty>}
        <Legend lanes={lanes} hasPath={path !== undefined} />
      </>
    );
  };
  const zoom = chosen && { from: Math.floor(chosen.from_ms), to: Math.ceil(chosen.to_ms) };
  const save = () => download("timeline", { filter: filters, from, to, ...zoom }, "trace.json");
  const command =
    (from ?? to) === undefined
      ? ["timeline", ...filterFlags(filters), "-o", "trace.json"]
      : ["api", withQuery("timeline/lanes", { filter: filters, from, to })];
  return (
    <Panel title="Timeline" command={{ words: command }}>
      <div className="toolbar">
        <FilterBar resource={useResource("tasks")} />
        <button onClick={save}>Download {chosen && "this period "}for Perfetto</button>
      </div>
      <div className="toolbar">
        <JobChooser
          label="Critical path"
          none="None"
          job={pathJob}
          onChoose={(job) => go(route.with({ path: job }))}
        />
        {pathJob && <a href={viewLink("report", { job: pathJob })}>Its report</a>}
        {pathJob && <Freshness request={report} />}
      </div>
      {pathJob && <PathNotes request={report} />}
      <Answered request={request}>{show}</Answered>
    </Panel>
  );
}
