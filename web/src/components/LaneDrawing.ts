// Where things are on the timeline's canvas, and how they look.

import type { Lane, Lanes, Period, Span } from "../api/types";
import { formatTick } from "../lib/format";
import { toneOf } from "../lib/states";
import { themeValue } from "../lib/theme";

export const AXIS_PX = 26;
export const LANE_PX = 28;
const MARGIN_PX = 4;
const THINNEST_PX = 2;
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
export function placeSpans(lane: Lane, scale: Scale): Placed[] {
  const busyUntil: number[] = [];
  const leveled = (lane.spans ?? [])
    .toSorted((a, b) => a.start_ms - b.start_ms)
    .map((span) => {
      // A task's end is stamped by its caller, a little after its worker has moved on.
      const free = busyUntil.findIndex((until) => until <= span.start_ms + 2 * scale.msPerPx + 5);
      const level = free >= 0 ? free : Math.min(busyUntil.length, 3);
      busyUntil[level] = span.end_ms;
      return { span, level };
    });
  const height = (LANE_PX - 2 * MARGIN_PX) / busyUntil.length;
  return leveled.map(({ span, level }) => {
    const left = Math.min(Math.max(-1, scale.x(span.start_ms)), scale.width - THINNEST_PX);
    const width = Math.max(THINNEST_PX, Math.min(scale.width, scale.x(span.end_ms)) - left - 1);
    return { span, left, width, top: MARGIN_PX + level * height, height };
  });
}

export function bucketMs(lanes: Lanes, lane: Lane): number {
  return (lanes.to_ms - lanes.from_ms) / (lane.running?.length ?? 1);
}

type Colors = (name: string) => string;

function drawAxis(pen: CanvasRenderingContext2D, scale: Scale, height: number, colors: Colors) {
  const wanted = 110 * scale.msPerPx;
  const step = TICK_STEPS_MS.find((candidate) => candidate >= wanted) ?? wanted;
  for (let ms = Math.ceil(scale.ms(0) / step) * step; ms < scale.view.to_ms; ms += step) {
    const x = Math.round(scale.x(ms));
    pen.fillStyle = colors("line");
    pen.fillRect(x, 4, 1, height);
    pen.fillStyle = colors("muted");
    if (x < scale.width - 80) pen.fillText(formatTick(ms, step), x + 5, AXIS_PX / 2);
  }
}

function drawSpans(pen: CanvasRenderingContext2D, placed: Placed[], colors: Colors) {
  const isFailed = ({ span }: Placed) => Number(span.state === "FAILED");
  // Failures go on top, so that thin ones show.
  for (const { span, left, width, top, height } of placed.sort(
    (a, b) => isFailed(a) - isFailed(b),
  )) {
    pen.fillStyle = colors(toneOf(span.state));
    pen.fillRect(left, top, width, height - (height < 12 ? 1 : 0));
    if (width < 40 || height < 12) continue;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, width - 4, height);
    pen.clip();
    pen.fillStyle = colors("surface");
    pen.fillText(span.name, Math.max(0, left) + 5, top + height / 2 + 1);
    pen.restore();
  }
}

function drawBuckets(
  pen: CanvasRenderingContext2D,
  lanes: Lanes,
  lane: Lane,
  scale: Scale,
  colors: Colors,
) {
  const length = bucketMs(lanes, lane);
  const room = LANE_PX - 2 * MARGIN_PX - 3;
  const fullest = Math.max(1, ...(lane.running ?? []));
  lane.running?.forEach((running, index) => {
    const left = Math.round(scale.x(lanes.from_ms + index * length));
    const width = Math.max(1, Math.round(scale.x(lanes.from_ms + (index + 1) * length)) - left);
    const height = Math.max(THINNEST_PX, (running / fullest) * room);
    pen.fillStyle = colors("active");
    if (running > 0 || lane.ended?.[index])
      pen.fillRect(left, LANE_PX - MARGIN_PX - height, width, height);
    pen.fillStyle = colors("bad");
    if (lane.failed?.[index]) pen.fillRect(left, MARGIN_PX - 2, Math.max(width, 4), 5);
  });
}

export function drawLanes(canvas: HTMLCanvasElement, lanes: Lanes, scale: Scale): void {
  const height = AXIS_PX + lanes.lanes.length * LANE_PX;
  const density = Math.min(2, devicePixelRatio);
  canvas.width = scale.width * density;
  canvas.height = height * density;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  const known: Record<string, string> = {};
  const colors = (name: string) => (known[name] ??= themeValue(name));
  pen.scale(density, density);
  pen.font = `11px ${themeValue("font")}`;
  pen.textBaseline = "middle";
  drawAxis(pen, scale, height, colors);
  pen.translate(0, AXIS_PX);
  for (const lane of lanes.lanes) {
    pen.fillStyle = colors("line");
    pen.fillRect(0, 0, scale.width, 1);
    drawSpans(pen, placeSpans(lane, scale), colors);
    drawBuckets(pen, lanes, lane, scale, colors);
    pen.translate(0, LANE_PX);
  }
}
