import { useLayoutEffect, useRef } from "react";
import { useRoute } from "./route";

const MAX_PLACES = 200;
const INPUTS = ["wheel", "touchstart", "keydown", "pointerdown"];

// The browser's own restoring gives up before a view's answers have come.
history.scrollRestoration = "manual";

/** How far down each entry of the browser's history was scrolled. */
const places = new Map<unknown, number>();

function entryKey(): unknown {
  if (history.state === null) history.replaceState(Math.random(), "");
  return history.state;
}

/** Scrolls to `top` as the page grows, until it is there or the user takes over. */
function scrollWhenTallEnough(top: number): () => void {
  const inputs = new AbortController();
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1) stop();
  });
  const stop = () => {
    observer.disconnect();
    inputs.abort();
  };
  for (const input of INPUTS) addEventListener(input, stop, { signal: inputs.signal });
  observer.observe(document.body);
  return stop;
}

/** Starts a new view or page at its top, and returns to one where it was left. */
export function useScrollPlace(): void {
  const route = useRoute();
  const shown = useRef("");
  useLayoutEffect(() => {
    const key = entryKey();
    const place = places.get(key);
    const page = JSON.stringify([route.view, route.id, route.get("page")]);
    if (place === undefined && page !== shown.current) scrollTo(0, 0);
    shown.current = page;
    const stopScrolling = place === undefined ? undefined : scrollWhenTallEnough(place);
    const remember = () => {
      if (history.state !== key) return;
      places.set(key, scrollY);
      if (places.size > MAX_PLACES) places.delete(places.keys().next().value);
    };
    if (place === undefined) remember();
    addEventListener("scroll", remember);
    return () => {
      stopScrolling?.();
      removeEventListener("scroll", remember);
    };
  }, [route]);
}
