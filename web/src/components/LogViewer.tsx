import { type KeyboardEvent, useEffect, useState } from "react";
import { download } from "../api/client";
import type { Query } from "../api/types";
import { isPaused } from "../api/useAnswer";
import { useCluster } from "../lib/cluster";
import { formatBytes } from "../lib/format";
import { storedSetting, useObservable } from "../lib/observable";
import { AnswerNotes, Empty, Failure, Note, Skeleton } from "./Answered";
import { LogLines } from "./LogLines";
import { LogScroller } from "./LogScroller";

const FOLLOW_MS = 1000;
const SLIDER_STEPS = 1000;
const DISPLACEMENTS = {
  rewritten: "The file was rotated or rewritten, and is shown anew.",
  "lost in a gap": "The link’s line cannot be found, because the recording has a gap here.",
  uncounted:
    "The link gives only a line’s number, and that line is in or after this gap in the recording. " +
    "The lines in a gap cannot be counted, so none is marked. Search the file for its text instead.",
  gone: "The link’s line is not there. The file has changed, or was not recorded that far.",
};

const unwrapped = storedSetting("unwrapped logs");

/** A line to mark: by its byte and check from a search, or else by its number. */
export interface LogLink {
  line?: number;
  at?: number;
  check?: number;
}

interface Props {
  /** The parameters that name the log. Give the viewer a `key` that changes with them. */
  source: Query<"logs/read" | "logs/window">;
  fileName: string;
  isLive: boolean;
  link?: LogLink;
  /** Gives the log the keyboard once it shows, unless a field has it. */
  takesFocus?: boolean;
}

export function LogViewer({ source, fileName, isLive, link = {}, takesFocus = false }: Props) {
  const canGrow = !useCluster().server.has_ended;
  const [scroller] = useState(() => new LogScroller(source, canGrow && isLive ? "on" : "off"));
  const { pieces, following, latest, error, displaced, hasStalled } = useObservable(scroller.shown);
  const wraps = !useObservable(unwrapped);
  const [step, setStep] = useState(SLIDER_STEPS);
  const { line, at, check } = link;
  const [size, hasLines] = [latest?.size ?? 0, pieces.length > 0];

  useEffect(() => {
    scroller.jump(at !== undefined ? { at, check } : line !== undefined ? { line } : undefined);
    return () => scroller.stop();
  }, [scroller, line, at, check]);

  useEffect(() => {
    if (!canGrow) return;
    const timer = setInterval(() => {
      if (!document.hidden && !isPaused.get()) scroller.follow();
    }, FOLLOW_MS);
    return () => clearInterval(timer);
  }, [scroller, canGrow]);

  useEffect(() => {
    if (takesFocus && hasLines && !document.activeElement?.matches("input"))
      scroller.element?.focus({ preventScroll: true });
  }, [scroller, takesFocus, hasLines]);

  const moveTo = (chosen: number) => {
    setStep(chosen);
    scroller.jump(
      chosen < SLIDER_STEPS ? { near: Math.floor((size * chosen) / SLIDER_STEPS) } : undefined,
    );
  };
  const onScroll = () => {
    setStep(Math.round((SLIDER_STEPS * scroller.position()) / (size || 1)));
    scroller.onScroll();
  };
  // A smooth scroll has hardly begun when the next lines would cut it short.
  const onMoveUp = () => {
    if (scroller.element?.scrollTop) scroller.pause();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowUp" || event.key === "PageUp") onMoveUp();
    if ((event.key !== "Home" && event.key !== "End") || event.shiftKey || event.altKey) return;
    event.preventDefault();
    moveTo(event.key === "Home" ? 0 : SLIDER_STEPS);
  };

  return (
    <div className="log-viewer">
      {latest && <AnswerNotes notes={latest} />}
      {displaced && <Note mark="Note">{DISPLACEMENTS[displaced]}</Note>}
      {latest?.out_of_reach && (
        <Note mark="Partial">
          These are the last lines. Ray’s log service seeks only in the first 2 GiB, which the
          slider covers. The download has everything.
        </Note>
      )}
      {hasStalled && !error && (
        <Note mark="Partial">
          A progress bar takes up much of the log here.{" "}
          <button onClick={() => scroller.loadMore()}>Load more</button>
        </Note>
      )}
      {error && <Failure error={error} retry={() => scroller.retry()} />}
      {!latest && !error && <Skeleton />}
      {latest && !hasLines && <Empty>This log is empty.</Empty>}
      <pre
        className={wraps ? "log wraps" : "log"}
        role="log"
        aria-live="off"
        aria-label={fileName}
        tabIndex={0}
        hidden={!hasLines}
        ref={(element) => {
          scroller.element = element;
        }}
        onScroll={onScroll}
        onWheel={({ deltaX, deltaY }) => deltaY < -Math.abs(deltaX) && onMoveUp()}
        onKeyDown={onKeyDown}
      >
        <LogLines pieces={pieces} />
      </pre>
      <div className="toolbar log-controls">
        {canGrow && (
          <label>
            <input
              type="checkbox"
              checked={following === "on"}
              onChange={({ target }) => scroller.setFollowing(target.checked)}
            />{" "}
            Follow
          </label>
        )}
        <label>
          <input
            type="checkbox"
            checked={wraps}
            onChange={() => unwrapped.set(wraps ? "yes" : "")}
          />{" "}
          Wrap
        </label>
        <span className="log-place" hidden={size < 2048}>
          <button title="Home" onClick={() => moveTo(0)}>
            Start
          </button>
          <input
            type="range"
            aria-label="Place in the log"
            max={SLIDER_STEPS}
            value={step}
            onChange={(event) => moveTo(event.target.valueAsNumber)}
          />
          <button title="End" onClick={() => moveTo(SLIDER_STEPS)}>
            End
          </button>
        </span>
        <span className="muted log-size">
          {latest?.out_of_reach && "over "}
          {latest && formatBytes(size)}
        </span>
        <button disabled={size === 0} onClick={() => download("logs/read", source, fileName)}>
          Download
        </button>
      </div>
    </div>
  );
}
