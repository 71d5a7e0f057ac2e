// The loaded pieces of a log, which follow each other without a hole.

import type { LogWindow, Query } from "../api/types";
import { compact } from "./LogTerminal";

const SMALL_PIECE = 16_384;
const LONGEST_CARRIED = 4096;

/** The parameters of logs/window that say where to read. */
export type Place = Pick<
  Query<"logs/window">,
  "start" | "end" | "near" | "line" | "at" | "part" | "check"
>;

export interface Piece {
  key: string;
  text: string;
  /** Bytes of the whole log. */
  start: number;
  end: number;
  /** Where the pieces on either side are found. */
  before: Place;
  after: Place;
  /** Is set if the piece begins one of the log's files, other than the first. */
  beginsFile?: string;
  isGap: boolean;
  /** Whether a link points to its first line. */
  isMarked: boolean;
}

export function pieceOf(window: LogWindow, isMarked = false): Piece {
  const { part, part_start, start, end } = window;
  return {
    key: `${part} ${start - part_start}`,
    text: compact(window.text),
    start,
    end,
    before: { part, end: start - part_start, check: window.start_check },
    after: { part, start: end - part_start, check: window.end_check },
    beginsFile: start === part_start && start > 0 ? part : undefined,
    isGap: window.gap,
    isMarked,
  };
}

/** Joins small pieces, as following a log brings one each second. */
export function appended(pieces: Piece[], next: Piece): Piece[] {
  const last = pieces.at(-1);
  if (!last || next.beginsFile || last.isGap !== next.isGap || last.text.length > SMALL_PIECE)
    return [...pieces, next];
  const text = compact(last.text + next.text);
  return [...pieces.slice(0, -1), { ...last, text, end: next.end, after: next.after }];
}

/** The text to show for each piece. A line that spans two goes to the later one, unless it is long. */
export function inWholeLines(pieces: Piece[]): string[] {
  let carried = "";
  return pieces.map((piece, index) => {
    const next = pieces[index + 1];
    const text = carried ? compact(carried + piece.text) : piece.text;
    const unfinished = text.slice(text.lastIndexOf("\n") + 1);
    // A link into a long line must land on its own part of it.
    const goesOn =
      next && !next.isGap && !next.beginsFile && (!next.isMarked || unfinished.endsWith("\r"));
    carried = goesOn && unfinished.length <= LONGEST_CARRIED ? unfinished : "";
    return text.slice(0, text.length - carried.length);
  });
}

/** The piece that shows the marked line, which moves on while a progress bar has not ended. */
export function markedIndex(pieces: Piece[], texts: string[]): number {
  const first = pieces.findIndex(({ isMarked }) => isMarked);
  return first < 0 ? first : texts.findIndex((text, index) => index >= first && text !== "");
}
