import { type KeyboardEvent, type PointerEvent, useEffect, useRef, useState } from "react";
import type { Lanes, Period, Span } from "../api/types";
import { countOf, formatClock, formatDuration, formatNumber } from "../lib/format";
import { go, pageLink } from "../lib/route";
import { useObservable } from "../lib/observable";
import { theme } from "../lib/theme";
import { useWidth } from "../lib/useWidth";
import { AXIS_PX, bucketMs, drawLanes, LANE_PX, placeSpans, Scale } from "./LaneDrawing";
import { IdLink } from "./Value";

const MIN_DRAG_PX = 4;

/** `factor` above 1 zooms out. The point `pivot`, from 0 (left) to 1 (right), does not move. */
export function zoomed({ from_ms, to_ms }: Period, factor: number, pivot = 0.5): Period {
  const change = (to_ms - from_ms) * (factor - 1);
  return { from_ms: from_ms - change * pivot, to_ms: to_ms + change * (1 - pivot) };
}

function moved({ from_ms, to_ms }: Period, share: number): Period {
  const change = (to_ms - from_ms) * share;
  return { from_ms: from_ms + change, to_ms: to_ms + change };
}

interface Point {
  x: number;
  y: number;
}

/** The tooltip for a point on the canvas, and the span there if there is one. */
function describe(
  lanes: Lanes,
  scale: Scale,
  { x, y }: Point,
): { text: string; span?: Span } | null {
  const lane = lanes.lanes[Math.floor((y - AXIS_PX) / LANE_PX)];
  if (!lane) return null;
  if ("spans" in lane) {
    const inLane = (y - AXIS_PX) % LANE_PX;
    const span = placeSpans(lane, scale).findLast(
      ({ left, width, top, height }) =>
        x >= left - 2 && x <= left + width + 2 && inLane >= top && inLane <= top + height,
    )?.span;
    if (!span) return null;
    const time = `${formatDuration(span.end_ms - span.start_ms)} from ${formatClock(span.start_ms, true)}`;
    return { span, text: `${span.name}\n${span.state}, ${time}` };
  }
  const index = Math.floor((scale.ms(x) - lanes.from_ms) / bucketMs(lanes, lane));
  const [running = 0, ended = 0, failed = 0] = [lane.running, lane.ended, lane.failed].map(
    (buckets) => buckets[index],
  );
  if (running + ended === 0) return null;
  const counts = `${countOf(ended, "task")} ended, ${formatNumber(failed)} failed`;
  return { text: `${counts}\n${formatNumber(running)} running on average` };
}

interface Props {
  lanes: Lanes;
  view: Period;
  /** Called with the period to show, or with null to show all tasks. */
  onView: (view: Period | null) => void;
}

export function LaneCanvas({ lanes, view, onView }: Props) {
  const [box, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointer, setPointer] = useState<Point>();
  const [dragFrom, setDragFrom] = useState<number>();
  const themeName = useObservable(theme);
  const scale = new Scale(view, width);

  useEffect(() => {
    if (canvas.current && width > 0) drawLanes(canvas.current, lanes, new Scale(view, width));
  }, [lanes, view, width, themeName]);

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

  const pointOf = ({ nativeEvent }: PointerEvent) => ({
    x: nativeEvent.offsetX,
    y: nativeEvent.offsetY,
  });
  const onPointerUp = (event: PointerEvent) => {
    const point = pointOf(event);
    setDragFrom(undefined);
    if (dragFrom === undefined) return;
    const [left, right] = [Math.min(dragFrom, point.x), Math.max(dragFrom, point.x)];
    const span = describe(lanes, scale, point)?.span;
    if (right - left >= MIN_DRAG_PX) onView({ from_ms: scale.ms(left), to_ms: scale.ms(right) });
    else if (span) go(pageLink("tasks", span.task_id, { attempt: span.attempt_number }));
    else if (lanes.aggregated) onView(zoomed(view, 0.2, point.x / width));
  };

  const pointed = pointer && dragFrom === undefined ? describe(lanes, scale, pointer) : null;
  return (
    <div className="lanes">
      <ol style={{ paddingTop: AXIS_PX }} aria-label="Workers">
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
              <i title="Ray names no worker for these, as for actors’ constructors.">unknown</i>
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
            height: AXIS_PX + lanes.lanes.length * LANE_PX,
            cursor: pointed?.span ? "pointer" : "crosshair",
          }}
          onKeyDown={onKeyDown}
          onPointerDown={(event) => {
            if (event.button !== 0) return;
            event.currentTarget.setPointerCapture(event.pointerId);
            setDragFrom(pointOf(event).x);
          }}
          onPointerMove={(event) => setPointer(pointOf(event))}
          onPointerLeave={() => setPointer(undefined)}
          onPointerUp={onPointerUp}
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
            style={{ left: Math.min(pointer.x, width - 260), top: pointer.y + 18 }}
          >
            {pointed.text}
          </div>
        )}
      </div>
    </div>
  );
}
