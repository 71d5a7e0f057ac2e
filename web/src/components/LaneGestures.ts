// The timeline's pointers. A mouse drags out a period. A finger moves the view, and two zoom it.

import { type PointerEvent, useRef, useState } from "react";
import type { Period } from "../api/types";
import type { Point, Scale } from "./LaneDrawing";

// A finger is less steady than a mouse.
const MIN_DRAG_PX = { mouse: 4, touch: 10 };
const MIN_PINCH_PX = 20;

interface Finger {
  downX: number;
  x: number;
  /** The time under it, which stays under it. */
  ms: number;
}

function viewUnder([first, second]: Finger[], scale: Scale): Period | undefined {
  if (!first) return undefined;
  const msPerPx = second ? (second.ms - first.ms) / (second.x - first.x) : scale.msPerPx;
  if (second && (Math.abs(second.x - first.x) < MIN_PINCH_PX || msPerPx <= 0)) return undefined;
  const from_ms = first.ms - first.x * msPerPx;
  return { from_ms, to_ms: from_ms + scale.width * msPerPx };
}

export function useLaneGestures(
  scale: Scale,
  onView: (view: Period) => void,
  onTap: (point: Point, isTouch: boolean) => void,
) {
  const [pointer, setPointer] = useState<Point>();
  const [dragFrom, setDragFrom] = useState<number>();
  const fingers = useRef(new Map<number, Finger>());
  const fingersHaveMoved = useRef(false);
  const pointOf = ({ nativeEvent }: PointerEvent) => ({
    x: nativeEvent.offsetX,
    y: nativeEvent.offsetY,
  });

  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    const { x } = pointOf(event);
    event.currentTarget.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") {
      setDragFrom(x);
      return;
    }
    fingersHaveMoved.current = fingers.current.size > 0;
    fingers.current.set(event.pointerId, { downX: x, x, ms: scale.ms(x) });
  };
  const onPointerMove = (event: PointerEvent) => {
    const finger = fingers.current.get(event.pointerId);
    if (!finger) {
      setPointer(pointOf(event));
      return;
    }
    finger.x = pointOf(event).x;
    fingersHaveMoved.current ||= Math.abs(finger.x - finger.downX) >= MIN_DRAG_PX.touch;
    const view = fingersHaveMoved.current && viewUnder([...fingers.current.values()], scale);
    if (view) onView(view);
  };
  const onPointerUp = (event: PointerEvent) => {
    const point = pointOf(event);
    if (fingers.current.delete(event.pointerId) && !fingersHaveMoved.current) onTap(point, true);
    if (dragFrom === undefined) return;
    setDragFrom(undefined);
    const [left, right] = [Math.min(dragFrom, point.x), Math.max(dragFrom, point.x)];
    if (right - left < MIN_DRAG_PX.mouse) onTap(point, false);
    else onView({ from_ms: scale.ms(left), to_ms: scale.ms(right) });
  };
  // The browser has taken the gesture over, to scroll the page.
  const onPointerCancel = (event: PointerEvent) => {
    fingers.current.delete(event.pointerId);
    setDragFrom(undefined);
  };
  const onPointerLeave = () => setPointer(undefined);
  const handlers = { onPointerDown, onPointerMove, onPointerUp, onPointerCancel, onPointerLeave };
  return { pointer, dragFrom, handlers };
}
