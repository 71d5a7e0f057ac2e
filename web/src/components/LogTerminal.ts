// Turns a log's text into what a terminal would show, where a progress bar redraws one line.

/* eslint-disable no-control-regex -- this file is about control characters */

const CURSOR_UP = "\x1b[A";
// Every escape sequence but those that move the cursor up or erase a line.
const IGNORED = /\x1b\[(?!A|[02]?K)[0-9;:?]*[A-Za-z]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)/g;
const ERASE = /\x1b\[[02]?K/;
const STROKE = /\x1b\[[02]?K|[^]/gu;
const MOVES_CURSOR = /[\r\x08\x1b]/;
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f]/g;
const CONTROL_PICTURES = 0x2400;

/** The first and last updates stay, because the text before or after may continue them. */
function withoutHiddenUpdates(line: string): string {
  let covered = -1;
  const kept = line
    .split("\r")
    .reverse()
    .filter((update, index, all) => {
      const width = update.replace(/\x08|\x1b\[\w*/g, "").length;
      const shows = width > covered || index === all.length - 1;
      covered = ERASE.test(update) ? Infinity : Math.max(covered, width);
      return shows;
    });
  return kept.reverse().join("\r");
}

/** Drops what would not show. The result can be joined to the text around it, and compacted again. */
export function compact(text: string): string {
  if (!MOVES_CURSOR.test(text)) return text;
  return (
    text
      .replace(IGNORED, "")
      .replaceAll("\r\n", "\n")
      // tqdm moves down to draw a nested bar, and up again. Only a return to the same line redraws.
      .replace(
        /((?:\x1b\[A)+)(\n*)/g,
        (moves, ups: string, downs: string, at: number, all: string) => {
          const levels = ups.length / CURSOR_UP.length;
          if (downs.length === levels) return "\r";
          return at + moves.length === all.length && downs.length < levels ? moves : "\n";
        },
      )
      .split("\n")
      .map((line) => (line.includes("\r") ? withoutHiddenUpdates(line) : line))
      .join("\n")
  );
}

function drawLine(line: string): string {
  const cells: string[] = [];
  let column = 0;
  for (const [stroke] of line.replaceAll(CURSOR_UP, "").matchAll(STROKE)) {
    if (stroke === "\r") column = 0;
    else if (stroke === "\b") column = Math.max(0, column - 1);
    else if (!ERASE.test(stroke)) cells[column++] = stroke;
    else if (stroke.includes("2")) cells.fill(" ").splice(column);
    else cells.splice(column);
  }
  return cells.join("");
}

/** Other control characters show as symbols. */
export function draw(text: string): string {
  const drawn = !MOVES_CURSOR.test(text)
    ? text
    : compact(text)
        .split("\n")
        .map((line) => (MOVES_CURSOR.test(line) ? drawLine(line) : line))
        .join("\n");
  return drawn.replace(UNPRINTABLE, (one) =>
    String.fromCharCode(CONTROL_PICTURES + one.charCodeAt(0)),
  );
}
