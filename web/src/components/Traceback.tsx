import { withoutColors } from "../lib/format";

const FRAME = /^(\s*File ")(.*)(", line \d+.*)$/;
const LIBRARY = /[/\\](site|dist)-packages[/\\]|^python\/ray\/|^<frozen /;
const RAISED = /^[A-Za-z_][\w.()]*(Error|Exception|Exit|Interrupt)\)?(:|$)/;

/** Shows a Python traceback, and highlights the user's frames and the exception. */
export function Traceback({ text }: { text: string }) {
  let inFrame = "";
  const lines = withoutColors(text)
    .trimEnd()
    .split("\n")
    .map((line, index) => {
      const file = FRAME.exec(line)?.[2];
      let kind = line.startsWith("  ") ? inFrame : "";
      if (file !== undefined) {
        inFrame = LIBRARY.test(file) ? "library" : "own";
        kind = `frame ${inFrame}`;
      } else if (RAISED.test(line) || (inFrame && /^\S/.test(line))) {
        inFrame = "";
        kind = "raised";
      }
      return (
        <span key={index} className={kind}>
          {line + "\n"}
        </span>
      );
    });
  return <pre className="traceback">{lines}</pre>;
}
