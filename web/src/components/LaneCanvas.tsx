import { type KeyboardEvent, useEffect, useRef } from "react";
import type { Lanes, Period, Span } from "../api/types";
import { countOf, formatClock, formatDuration, formatNumber } from "../lib/format";
import { go, pageLink } from "../lib/route";
import { useObservable } from "../lib/observable";
import { theme } from "../lib/theme";
import { useWidth } from "../lib/useWidth";
import {
  AXIS_PX,
  bucketMs,
  drawLanes,
  LANE_PX,
  lanesTop,
  type PathTask,
  placeSpans,
  type Point,
  Scale,
} from "./LaneDrawing";
import { useLaneGestures } from "./LaneGestures";
import { IdLink } from "./Value";

// How far beside a task one may point.
const REACH_PX = { mouse: 2, touch: 14 };
const TOOLTIP_PX = 260;

/** `factor` above 1 zooms out. The point `pivot`, from 0 (left) to 1 (right), does not move. */
export function zoomed({ from_ms, to_ms }: Period, factor: number, pivot = 0.5): Period {
  const change = (to_ms - from_ms) * (factor - 1);
  return { from_ms: from_ms - change * pivot, to_ms: to_ms + change * (1 - pivot) };
}

function moved({ from_ms, to_ms }: Period, share: number): Period {
  const change = (to_ms - from_ms) * share;
  return { from_ms: from_ms + change, to_ms: to_ms + change };
}

interface Pointed {
  text: string;
  task?: Pick<Span, "task_id" | "attempt_number">;
}

/** The one of `boxes` that is nearest to `x`, if any is within reach. Of equals, the last. */
function nearest<T extends { left: number; width: number }>(boxes: T[], x: number, reach: number) {
  const distance = ({ left, width }: T) => Math.max(0, left - x, x - left - width);
  return boxes
    .filter((box) => distance(box) <= reach)
    .sort((a, b) => distance(b) - distance(a))
    .at(-1);
}

function describePath(path: PathTask[], scale: Scale, x: number, reach: number): Pointed | null {
  const boxes = path
    .filter(({ ready_ms, end_ms }) => scale.shows(ready_ms, end_ms))
    .map((task) => ({ task, ...scale.box(task.ready_ms, task.end_ms) }));
  const task = nearest(boxes, x, reach)?.task;
  if (!task) return null;
  const waited = formatDuration(task.start_ms - task.ready_ms);
  const ran = formatDuration(task.end_ms - task.start_ms);
  return { task, text: `${task.name}\nwaited ${waited}, ran ${ran}` };
}

/** The tooltip for a point on the canvas, and the task there if there is one. */
function describe(
  { lanes, path }: Shown,
  scale: Scale,
  { x, y }: Point,
  reach: number,
): Pointed | null {
  if (path && y >= AXIS_PX && y < lanesTop(path)) return describePath(path, scale, x, reach);
  const lane = lanes.lanes[Math.floor((y - lanesTop(path)) / LANE_PX)];
  if (!lane) return null;
  if ("spans" in lane) {
    const inLane = (y - AXIS_PX) % LANE_PX;
    const slack = reach - REACH_PX.mouse;
    const level = placeSpans(lane, scale).filter(
      ({ top, height }) => inLane >= top - slack && inLane <= top + height + slack,
    );
    const span = nearest(level, x, reach)?.span;
    if (!span) return null;
    const clock = formatClock(span.start_ms, true);
    // A task with no reported start has only its end, and no run time to name.
    const ms = span.end_ms - span.start_ms;
    const time = ms > 0 ? `, ${formatDuration(ms)} from ${clock}` : ` at ${clock}`;
    return { task: span, text: `${span.name}\n${span.state}${time}` };
  }
  const index = Math.floor((scale.ms(x) - lanes.from_ms) / bucketMs(lanes, lane));
  const [running = 0, ended = 0, failed = 0] = [lane.running, lane.ended, lane.failed].map(
    (buckets) => buckets[index],
  );
  if (running + ended === 0) return null;
  const counts = `${countOf(ended, "task")} ended, ${formatNumber(failed)} failed`;
  return { text: `${counts}\n${formatNumber(running)} running on average` };
}

interface Shown {
  lanes: Lanes;
  /** The tasks of a critical path, in the order of time. */
  path?: PathTask[];
}

interface Props extends Shown {
  view: Period;
  /** Called with the period to show, or with null to show all tasks. */
  onView: (view: Period | null) => void;
}

export function LaneCanvas({ lanes, path, view, onView }: Props) {
  const [box, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const themeName = useObservable(theme);
  const scale = new Scale(view, width);

  useEffect(() => {
    if (canvas.current && width > 0) drawLanes(canvas.current, lanes, path, new Scale(view, width));
  }, [lanes, path, view, width, themeName]);

  // React's own wheel listener is passive, and could not keep the browser from zooming the page.
  useEffect(() => {
    const element = canvas.current;
    const onWheel = (event: WheelEvent) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      const factor = 2 ** (Math.max(-50, Math.min(50, event.deltaY)) / 100);
      onView(
        zooms ? zoomed(view, factor, event.offsetX / width) : moved(view, event.deltaX / width),
      );
    };
    element?.addEventListener("wheel", onWheel, { passive: false });
    return () => element?.removeEventListener("wheel", onWheel);
  }, [view, width, onView]);

  const onKeyDown = (event: KeyboardEvent) => {
    const next = {
      "+": zoomed(view, 0.5),
      "=": zoomed(view, 0.5),
      "-": zoomed(view, 2),
      ArrowLeft: moved(view, -0.25),
      ArrowRight: moved(view, 0.25),
      "0": null,
    }[event.key];
    if (next === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    onView(next);
  };

  const { pointer, dragFrom, handlers } = useLaneGestures(scale, onView, (point, isTouch) => {
    const task = describe(
      { lanes, path },
      scale,
      point,
      REACH_PX[isTouch ? "touch" : "mouse"],
    )?.task;
    if (task) go(pageLink("tasks", task.task_id, { attempt: task.attempt_number }));
    else if (lanes.aggregated) onView(zoomed(view, 0.2, point.x / width));
  });
  const isHovering = pointer && dragFrom === undefined;
  const pointed = isHovering ? describe({ lanes, path }, scale, pointer, REACH_PX.mouse) : null;
  return (
    <div className="lanes">
      <ol style={{ paddingTop: AXIS_PX }} aria-label="Workers">
        {path && (
          <li className="path-label" style={{ height: LANE_PX }}>
            Critical path
          </li>
        )}
        {lanes.lanes.map(({ worker_id, node_id, tasks }, index) => (
          <li key={worker_id} style={{ height: LANE_PX }}>
            <span>
              {node_id && node_id !== lanes.lanes[index - 1]?.node_id && (
                <IdLink view="nodes" id={node_id} />
              )}
            </span>
            {worker_id ? (
              <IdLink view="workers" id={worker_id} />
            ) : (
              <i title="Ray names no worker for an actor’s constructor, or for a task that never got one.">
                unknown
              </i>
            )}
            <span className="muted">{formatNumber(tasks)}</span>
          </li>
        ))}
        <li className="heading" aria-hidden style={{ height: AXIS_PX }}>
          <span>Node</span>
          <span>Worker</span>
          <span>Tasks</span>
        </li>
      </ol>
      <div ref={box}>
        <canvas
          ref={canvas}
          role="img"
          aria-label="Tasks by worker. Plus and minus zoom, the arrows move, 0 shows everything."
          tabIndex={0}
          style={{
            height: lanesTop(path) + lanes.lanes.length * LANE_PX,
            cursor: pointed?.task ? "pointer" : "crosshair",
          }}
          onKeyDown={onKeyDown}
          {...handlers}
        />
        {pointer && dragFrom !== undefined && (
          <div
            className="selection"
            style={{ left: Math.min(dragFrom, pointer.x), width: Math.abs(pointer.x - dragFrom) }}
          />
        )}
        {pointer && pointed && (
          <div
            role="tooltip"
            style={{
              left: Math.max(0, Math.min(pointer.x, width - TOOLTIP_PX)),
              top: pointer.y + 18,
            }}
          >
            {pointed.text}
          </div>
        )}
      </div>
    </div>
  );
}
