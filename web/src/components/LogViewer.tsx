import { memo, useEffect, useState } from "react";
import { download } from "../api/client";
import type { Query } from "../api/types";
import { isPaused } from "../api/useAnswer";
import { useCluster } from "../lib/cluster";
import { formatBytes, withoutColors } from "../lib/format";
import { useObservable } from "../lib/observable";
import { AnswerNotes, Empty, Failure, Note, Skeleton } from "./Answered";
import { type Chunk, LogScroller } from "./LogScroller";

const FOLLOW_MS = 1000;
const SLIDER_STEPS = 1000;
const NOTABLE_LINE = /^(:\w+:.*|.*(?:\bERROR\b|Error:|\bWARNING\b|Traceback \().*)$/m;

function toneOfLine(line: string): string {
  return /^:\w+:/.test(line) ? "quiet" : line.includes("WARNING") ? "waiting" : "bad";
}

// Consecutive plain lines share one text node, which keeps layout fast and text selectable.
const ChunkText = memo(function ChunkText({
  chunk,
  isMarked,
}: {
  chunk: Chunk;
  isMarked: boolean;
}) {
  const text = withoutColors(chunk.text);
  const marked = isMarked ? (text.split("\n", 1)[0] ?? "") : "";
  return (
    <div data-start={chunk.start}>
      {marked && <mark>{marked}</mark>}
      {text
        .slice(marked.length)
        .split(NOTABLE_LINE)
        .map((part, index) =>
          index % 2 ? (
            <span key={index} className={toneOfLine(part)}>
              {part}
            </span>
          ) : (
            part
          ),
        )}
    </div>
  );
});

interface Props {
  /** The parameters that name the log. Give the viewer a `key` that changes with them. */
  source: Query<"logs/read" | "logs/window">;
  fileName: string;
  isLive: boolean;
  line?: number;
}

export function LogViewer({ source, fileName, isLive, line }: Props) {
  const canGrow = !useCluster().server.has_ended;
  const [scroller] = useState(() => new LogScroller(source));
  const { chunks, latest, error, markedAt, wasTruncated } = useObservable(scroller.shown);
  const [follows, setFollows] = useState(canGrow && isLive && line === undefined);
  const [wraps, setWraps] = useState(false);
  const [position, setPosition] = useState(SLIDER_STEPS);
  const size = latest?.size ?? 0;

  useEffect(() => {
    scroller.jump({ line });
    return () => scroller.stop();
  }, [scroller, line]);

  useEffect(() => {
    if (!follows) return;
    const timer = setInterval(() => {
      if (!document.hidden && !isPaused.get()) scroller.follow();
    }, FOLLOW_MS);
    return () => clearInterval(timer);
  }, [scroller, follows]);

  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) => {
    const [start, end] = [chunks[0]?.start ?? 0, chunks.at(-1)?.end ?? 0];
    const at = start + ((end - start) * scrollTop) / (scrollHeight - clientHeight || 1);
    setPosition(Math.round((SLIDER_STEPS * at) / (size || 1)));
    if (scroller.distanceToEnd() > clientHeight / 4 && end === size) setFollows(false);
    scroller.fill();
  };
  const moveTo = (step: number) => {
    setPosition(step);
    if (step < SLIDER_STEPS) setFollows(false);
    scroller.jump(step < SLIDER_STEPS ? { near: Math.floor((size * step) / SLIDER_STEPS) } : {});
  };
  const toggleFollowing = () => {
    setFollows(!follows);
    if (!follows) moveTo(SLIDER_STEPS);
  };

  return (
    <div className="log-viewer">
      {latest && <AnswerNotes notes={latest} />}
      {wasTruncated && <Note mark="Note">The log was rotated or cut, and is shown anew.</Note>}
      {latest?.out_of_reach && (
        <Note mark="Partial">
          These are the last lines. Ray’s log service seeks only in the first 2 GiB, which the
          slider covers. The download has everything.
        </Note>
      )}
      {error && <Failure error={error} retry={() => scroller.jump()} />}
      {!latest && !error && <Skeleton />}
      {latest && chunks.length === 0 && <Empty>This log is empty.</Empty>}
      <pre
        className={wraps ? "log wraps" : "log"}
        role="log"
        aria-live="off"
        aria-label={fileName}
        tabIndex={0}
        hidden={chunks.length === 0}
        ref={(element) => {
          scroller.element = element;
        }}
        onScroll={({ currentTarget }) => onScroll(currentTarget)}
      >
        {chunks.map((chunk) => (
          <ChunkText key={chunk.start} chunk={chunk} isMarked={chunk.start === markedAt} />
        ))}
      </pre>
      <div className="toolbar">
        {canGrow && (
          <label>
            <input type="checkbox" checked={follows} onChange={toggleFollowing} /> Follow
          </label>
        )}
        <label>
          <input type="checkbox" checked={wraps} onChange={() => setWraps(!wraps)} /> Wrap
        </label>
        <span className="grow">
          {size > 4096 && (
            <input
              type="range"
              aria-label="Place in the log"
              max={SLIDER_STEPS}
              value={position}
              onChange={(event) => moveTo(event.target.valueAsNumber)}
            />
          )}
        </span>
        <span className="muted">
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
