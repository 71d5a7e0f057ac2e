import { memo, useMemo } from "react";
import { formatBytes } from "../lib/format";
import { inWholeLines, markedIndex, type Piece } from "./LogPieces";
import { draw } from "./LogTerminal";

const LONG_LINE = 1000;
const LONGEST_MARK = /^.{0,1600}/u;
const NOTABLE = String.raw`\bERROR\b|Error:|\bWARNING\b|Traceback \(`;
const SET_APART = new RegExp(String.raw`^(:\w+:.*|.{${LONG_LINE},}|.*(?:${NOTABLE}).*)$`, "m");

function classOf(line: string): string {
  if (line.length >= LONG_LINE) return "wraps";
  return /^:\w+:/.test(line) ? "quiet" : line.includes("WARNING") ? "waiting" : "bad";
}

/** A file's name without most of the worker's id. */
export function shortFileName(file: string): string {
  return file.replace(/([0-9a-f]{8})[0-9a-f]{48}/, "$1…");
}

// Consecutive plain lines share one text node, which keeps layout fast and text selectable.
const Text = memo(function Text({ text, isMarked }: { text: string; isMarked: boolean }) {
  const drawn = draw(text);
  const marked = isMarked ? (LONGEST_MARK.exec(drawn)?.[0] ?? "") : "";
  return (
    <>
      {marked && <mark className="wraps">{marked}</mark>}
      {drawn
        .slice(marked.length)
        .split(SET_APART)
        .map((part, index) =>
          index % 2 ? (
            <span key={index} className={classOf(part)}>
              {part}
            </span>
          ) : (
            part
          ),
        )}
    </>
  );
});

function FileBreak({ part }: { part: string }) {
  // A recording numbers the files that have had one name.
  const [, name = "", number = "1"] = /^(.*?)(?:#(\d+))?$/s.exec(part) ?? [];
  return (
    <div className="log-break quiet" role="note">
      {number === "1" ? `Next file: ${shortFileName(name)}` : "Rotated or rewritten here"}
    </div>
  );
}

/** One element for each piece, which is how LogScroller finds them. */
export function LogLines({ pieces }: { pieces: Piece[] }) {
  const texts = useMemo(() => inWholeLines(pieces), [pieces]);
  const marked = markedIndex(pieces, texts);
  return pieces.map((piece, index) => (
    <div key={piece.key}>
      {piece.beginsFile && <FileBreak part={piece.beginsFile} />}
      {piece.isGap ? (
        <div className="log-break waiting" role="note">
          Gap: {formatBytes(piece.end - piece.start)} not recorded
        </div>
      ) : (
        <Text text={texts[index] ?? ""} isMarked={index === marked} />
      )}
    </div>
  ));
}
