// Lays out and draws the timeline's canvas.

import type { BucketLane, Lanes, Period, Span, SpanLane } from "../api/types";
import { formatTick } from "../lib/format";
import { toneOf } from "../lib/states";
import { themeValue } from "../lib/theme";

export const AXIS_PX = 26;
export const LANE_PX = 28;
const MARGIN_PX = 4;
const MIN_SPAN_PX = 2;
const TICK_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  [1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440, 10_080].map((minutes) => minutes * 60_000),
);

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
}

export interface Placed {
  span: Span;
  left: number;
  width: number;
  top: number;
  height: number;
}

/** Tasks that overlap on one worker, as an async actor's do, share the lane's height. */
export function placeSpans(lane: SpanLane, scale: Scale): Placed[] {
  const busyUntil: number[] = [];
  const leveled = lane.spans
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
    const left = Math.min(Math.max(-1, scale.x(span.start_ms)), scale.width - MIN_SPAN_PX);
    const width = Math.max(MIN_SPAN_PX, Math.min(scale.width, scale.x(span.end_ms)) - left - 1);
    return { span, left, width, top: MARGIN_PX + level * height, height };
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

function drawSpans(context: CanvasRenderingContext2D, placed: Placed[], colors: Colors) {
  const isFailed = ({ span }: Placed) => Number(span.state === "FAILED");
  // Failed tasks are drawn last, so that thin ones are not covered.
  for (const { span, left, width, top, height } of placed.sort(
    (a, b) => isFailed(a) - isFailed(b),
  )) {
    context.fillStyle = colors(toneOf(span.state));
    context.fillRect(left, top, width, height - (height < 12 ? 1 : 0));
    if (width < 40 || height < 12) continue;
    context.save();
    context.beginPath();
    context.rect(left, top, width - 4, height);
    context.clip();
    context.fillStyle = colors("surface");
    context.fillText(span.name, Math.max(0, left) + 5, top + height / 2 + 1);
    context.restore();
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
    if (lane.failed[index]) context.fillRect(left, MARGIN_PX - 2, Math.max(width, 4), 5);
  });
}

export function drawLanes(canvas: HTMLCanvasElement, lanes: Lanes, scale: Scale): void {
  const height = AXIS_PX + lanes.lanes.length * LANE_PX;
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
  context.translate(0, AXIS_PX);
  for (const lane of lanes.lanes) {
    context.fillStyle = colors("line");
    context.fillRect(0, 0, scale.width, 1);
    if ("spans" in lane) drawSpans(context, placeSpans(lane, scale), colors);
    else drawBuckets(context, lanes, lane, scale, colors);
    context.translate(0, LANE_PX);
  }
}
