// Lays out and draws the timeline's canvas.

import type { BucketLane, Lanes, Period, Schemas, Span, SpanLane } from "../api/types";
import { formatTick } from "../lib/format";
import { toneOf } from "../lib/states";
import { themeValue } from "../lib/theme";

export const AXIS_PX = 26;
export const LANE_PX = 28;
const MARGIN_PX = 4;
const MIN_SPAN_PX = 2;
const MIN_FAILURE_PX = 4;
const OFF_PATH_OPACITY = 0.35;
const TICK_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  [1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440, 10_080].map((minutes) => minutes * 60_000),
);

export type PathTask = NonNullable<Schemas["JobReport"]["path_tasks"]>[number];

export interface Point {
  x: number;
  y: number;
}

/** Where the first worker's lane begins. A critical path has a lane of its own above it. */
export function lanesTop(path: PathTask[] | undefined): number {
  return AXIS_PX + (path ? LANE_PX : 0);
}

export class Scale {
  constructor(
    readonly view: Period,
    readonly width: number,
  ) {}

  get msPerPx(): number {
    return (this.view.to_ms - this.view.from_ms) / this.width;
  }

  x(ms: number): number {
    return (ms - this.view.from_ms) / this.msPerPx;
  }

  ms(x: number): number {
    return this.view.from_ms + x * this.msPerPx;
  }

  shows(from_ms: number, to_ms: number): boolean {
    return to_ms >= this.view.from_ms && from_ms <= this.view.to_ms;
  }

  /** The part of a period that is in view, widened if it would be too thin to see. */
  box(from_ms: number, to_ms: number, least = MIN_SPAN_PX): { left: number; width: number } {
    const left = Math.min(Math.max(-1, this.x(from_ms)), this.width - least);
    return { left, width: Math.max(least, Math.min(this.width, this.x(to_ms)) - left - 1) };
  }
}

interface Box {
  left: number;
  width: number;
  top: number;
  height: number;
}

export interface Placed extends Box {
  span: Span;
}

/** Tasks that overlap on one worker, as an async actor's do, share the lane's height. */
export function placeSpans(lane: SpanLane, scale: Scale): Placed[] {
  const busyUntil: number[] = [];
  const leveled = lane.spans
    .filter((span) => scale.shows(span.start_ms, span.end_ms))
    .toSorted((a, b) => a.start_ms - b.start_ms)
    .map((span) => {
      // Allow a small overlap, as a task's caller records its end after the worker has moved on.
      const free = busyUntil.findIndex((until) => until <= span.start_ms + 2 * scale.msPerPx + 5);
      const level = free >= 0 ? free : Math.min(busyUntil.length, 3);
      busyUntil[level] = span.end_ms;
      return { span, level };
    });
  const height = (LANE_PX - 2 * MARGIN_PX) / busyUntil.length;
  return leveled.map(({ span, level }) => {
    const least = span.state === "FAILED" ? MIN_FAILURE_PX : MIN_SPAN_PX;
    return {
      span,
      ...scale.box(span.start_ms, span.end_ms, least),
      top: MARGIN_PX + level * height,
      height,
    };
  });
}

export function bucketMs(lanes: Lanes, lane: BucketLane): number {
  return (lanes.to_ms - lanes.from_ms) / lane.running.length;
}

type Colors = (name: string) => string;

function drawAxis(context: CanvasRenderingContext2D, scale: Scale, height: number, colors: Colors) {
  const wanted = 110 * scale.msPerPx;
  const step = TICK_STEPS_MS.find((candidate) => candidate >= wanted) ?? wanted;
  for (let ms = Math.ceil(scale.ms(0) / step) * step; ms < scale.view.to_ms; ms += step) {
    const x = Math.round(scale.x(ms));
    context.fillStyle = colors("line");
    context.fillRect(x, 4, 1, height);
    context.fillStyle = colors("muted");
    if (x < scale.width - 80) context.fillText(formatTick(ms, step), x + 5, AXIS_PX / 2);
  }
}

function drawLabel(context: CanvasRenderingContext2D, text: string, box: Box, colors: Colors) {
  const { left, width, top, height } = box;
  if (width < 40 || height < 12) return;
  context.save();
  context.beginPath();
  context.rect(left, top, width - 4, height);
  context.clip();
  context.fillStyle = colors("surface");
  context.fillText(text, Math.max(0, left) + 5, top + height / 2 + 1);
  context.restore();
}

function attemptKey({ task_id, attempt_number }: Span | PathTask): string {
  return `${task_id}/${attempt_number}`;
}

function drawSpans(
  context: CanvasRenderingContext2D,
  placed: Placed[],
  onPath: Set<string> | undefined,
  colors: Colors,
) {
  const isFailed = ({ span }: Placed) => Number(span.state === "FAILED");
  // Failed tasks are drawn last, so that thin ones are not covered.
  for (const box of placed.sort((a, b) => isFailed(a) - isFailed(b))) {
    const { span, left, width, top, height } = box;
    const isFaint = onPath && !onPath.has(attemptKey(span)) && !isFailed(box);
    context.globalAlpha = isFaint ? OFF_PATH_OPACITY : 1;
    context.fillStyle = colors(toneOf(span.state));
    context.fillRect(left, top, width, height - (height < 12 ? 1 : 0));
    context.globalAlpha = 1;
    drawLabel(context, span.name, box, isFaint ? () => colors("text") : colors);
  }
}

function drawBuckets(
  context: CanvasRenderingContext2D,
  lanes: Lanes,
  lane: BucketLane,
  scale: Scale,
  colors: Colors,
) {
  const length = bucketMs(lanes, lane);
  const room = LANE_PX - 2 * MARGIN_PX - 3;
  const fullest = Math.max(1, ...lane.running);
  lane.running.forEach((running, index) => {
    const left = Math.round(scale.x(lanes.from_ms + index * length));
    const width = Math.max(1, Math.round(scale.x(lanes.from_ms + (index + 1) * length)) - left);
    const height = Math.max(MIN_SPAN_PX, (running / fullest) * room);
    context.fillStyle = colors("active");
    if (running > 0 || lane.ended[index])
      context.fillRect(left, LANE_PX - MARGIN_PX - height, width, height);
    context.fillStyle = colors("bad");
    if (lane.failed[index])
      context.fillRect(left, MARGIN_PX - 2, Math.max(width, MIN_FAILURE_PX), 5);
  });
}

/** Draws each step in the path's own lane, and joins them across the lanes of their workers. */
function drawPath(
  context: CanvasRenderingContext2D,
  lanes: Lanes,
  path: PathTask[],
  scale: Scale,
  colors: Colors,
) {
  const indexes = new Map(lanes.lanes.map(({ worker_id }, index) => [worker_id, index]));
  const height = LANE_PX - 2 * MARGIN_PX;
  let lastEnd: Point | undefined;
  context.strokeStyle = colors("text");
  for (const { name, worker_id, ready_ms, start_ms, end_ms } of path) {
    const box = { ...scale.box(start_ms, end_ms), top: AXIS_PX + MARGIN_PX, height };
    const isInView = scale.shows(start_ms, end_ms);
    if (start_ms > ready_ms && scale.shows(ready_ms, start_ms)) {
      const { left, width } = scale.box(ready_ms, start_ms, 1);
      context.fillStyle = colors("waiting");
      context.fillRect(left, AXIS_PX + LANE_PX / 2 - 2, width + 1, 4);
    }
    if (isInView) {
      context.fillStyle = colors("text");
      context.fillRect(box.left, box.top, box.width, height);
      drawLabel(context, name, box, colors);
    }
    const index = indexes.get(worker_id);
    if (index === undefined) {
      lastEnd = undefined;
      continue;
    }
    const top = lanesTop(path) + index * LANE_PX + MARGIN_PX;
    if (isInView) context.strokeRect(box.left - 0.5, top - 0.5, box.width + 1, height + 1);
    if (lastEnd) {
      context.beginPath();
      context.moveTo(lastEnd.x, lastEnd.y);
      context.lineTo(lastEnd.x, top + height / 2);
      context.lineTo(scale.x(start_ms), top + height / 2);
      context.stroke();
    }
    lastEnd = { x: scale.x(end_ms), y: top + height / 2 };
  }
}

export function drawLanes(
  canvas: HTMLCanvasElement,
  lanes: Lanes,
  path: PathTask[] | undefined,
  scale: Scale,
): void {
  const height = lanesTop(path) + lanes.lanes.length * LANE_PX;
  const density = Math.min(2, devicePixelRatio);
  canvas.width = scale.width * density;
  canvas.height = height * density;
  const context = canvas.getContext("2d");
  if (!context) return;
  const known: Record<string, string> = {};
  const colors = (name: string) => (known[name] ??= themeValue(name));
  context.scale(density, density);
  context.font = `11px ${themeValue("font")}`;
  context.textBaseline = "middle";
  drawAxis(context, scale, height, colors);
  const onPath = path && new Set(path.map(attemptKey));
  context.save();
  context.translate(0, lanesTop(path));
  for (const lane of lanes.lanes) {
    context.fillStyle = colors("line");
    context.fillRect(0, 0, scale.width, 1);
    if ("spans" in lane) drawSpans(context, placeSpans(lane, scale), onPath, colors);
    else drawBuckets(context, lanes, lane, scale, colors);
    context.translate(0, LANE_PX);
  }
  context.restore();
  if (path) drawPath(context, lanes, path, scale, colors);
}
