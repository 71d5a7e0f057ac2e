import { useCallback, useEffect, useMemo, useState } from "react";
import { download } from "../api/client";
import type { Lanes, Period } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Empty } from "../components/Answered";
import { FilterBar } from "../components/FilterBar";
import { LaneCanvas, zoomed } from "../components/LaneCanvas";
import { Panel } from "../components/Panel";
import { useResource } from "../lib/cluster";
import { filterFlags } from "../lib/filters";
import { countOf, formatDuration, formatTime } from "../lib/format";
import { goInPlace, useRoute, viewLink, withQuery } from "../lib/route";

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

function Legend({ aggregated }: { aggregated: boolean }) {
  const keys = aggregated
    ? { active: "how busy the worker was", bad: "a task failed" }
    : { done: "finished", bad: "failed", active: "running" };
  return (
    <p className="toolbar">
      {Object.entries(keys).map(([tone, label]) => (
        <span key={tone} className={`key ${tone}`}>
          {label}
        </span>
      ))}
      <span className="muted">
        Drag to zoom in{aggregated ? ", until single tasks show" : "; click a task to open it"}.
        Keys: + − ← → 0
      </span>
    </p>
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
  const show = (lanes: Lanes) => {
    const view = chosen ?? lanes;
    const started = [`start_time_ms>=${lanes.from_ms}`, `start_time_ms<=${lanes.to_ms}`];
    return (
      <>
        <div className="toolbar tally">
          <strong role="status">
            {countOf(lanes.tasks, "task")} on {countOf(lanes.workers, "worker")}
          </strong>
          <span className="muted grow">
            {formatDuration(view.to_ms - view.from_ms)} from {formatTime(view.from_ms)}
          </span>
          <a href={viewLink("tasks", { filter: [...filters, ...started] })}>
            Table of those that started here
          </a>
          <button onClick={() => setView(zoomed(view, 0.5))}>Zoom in</button>
          <button onClick={() => setView(zoomed(view, 2))}>Zoom out</button>
          <button disabled={!chosen} onClick={() => setView(null)}>
            Everything
          </button>
        </div>
        <LaneCanvas lanes={lanes} view={view} onView={setView} />
        {lanes.tasks === 0 && <Empty>No such task ran{chosen && " in this period"}.</Empty>}
        <Legend aggregated={lanes.aggregated} />
      </>
    );
  };
  const words =
    (from ?? to) === undefined
      ? ["timeline", ...filterFlags(filters), "-o", "trace.json"]
      : ["api", withQuery("timeline/lanes", { filter: filters, from, to })];
  return (
    <Panel title="Timeline" command={{ words }}>
      <div className="toolbar">
        <FilterBar resource={useResource("tasks")} />
        <button onClick={() => download("timeline", { filter: filters }, "trace.json")}>
          Download for Perfetto
        </button>
      </div>
      <Answered request={request}>{show}</Answered>
    </Panel>
  );
}
