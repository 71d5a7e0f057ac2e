import { type ReactNode, useRef, useState } from "react";
import { useClusterIfAny } from "../lib/cluster";
import { shellWord } from "../lib/format";

export interface CommandWords {
  words: string[];
  /** A last argument that holds a user's text. It follows `--` if it looks like an option. */
  last?: string;
}

/** Shows the CLI command that gives the same answer, and copies it on a click. */
function Command({ words, last }: CommandWords) {
  const history = useClusterIfAny().server?.history;
  const [copied, setCopied] = useState("");
  const code = useRef<HTMLElement>(null);
  const source = history ? ["--history", history] : [];
  const rest = last?.startsWith("-") ? [...source, "--", last] : [last ?? [], source].flat();
  const text = ["rayscope", ...words, ...rest].map(shellWord).join(" ");
  const copy = () => {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    // Browsers refuse the clipboard over plain HTTP to another host. The text then stays selected.
    if (isSecureContext) void navigator.clipboard.writeText(text).then(() => setCopied(text));
  };
  return (
    <button className="command" title={`Copy: ${text}`} onClick={copy} onBlur={() => setCopied("")}>
      <span aria-hidden>{copied === text ? "Copied" : "$"}</span>
      <code ref={code}>{text}</code>
    </button>
  );
}

interface Props {
  title: string;
  command?: CommandWords;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, command, actions, children }: Props) {
  return (
    <section className="panel" aria-label={title}>
      <div className="panel-head">
        <h2>{title}</h2>
        {actions}
        {command && <Command {...command} />}
      </div>
      {children}
    </section>
  );
}
