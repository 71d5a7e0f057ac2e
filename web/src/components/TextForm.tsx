import { type ReactNode, useState } from "react";

interface Props {
  label: string;
  initial?: string;
  onSubmit: (text: string) => unknown;
  children?: ReactNode;
}

export function TextForm({ label, initial = "", onSubmit, children }: Props) {
  const [text, setText] = useState(initial);
  return (
    <form
      className="toolbar"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(text);
      }}
    >
      <input
        type="text"
        className="grow"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      {children}
    </form>
  );
}
