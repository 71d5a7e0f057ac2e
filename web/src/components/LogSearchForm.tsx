import { useState } from "react";

/** A search, named as in the address. */
export interface LogSearch {
  grep: string;
  glob: string;
  case: boolean;
  plain: boolean;
}

interface Props {
  applied: LogSearch;
  takesGlob: boolean;
  onSearch: (search: LogSearch) => void;
}

/** Every way to start a search applies all that has been typed. */
export function LogSearchForm({ applied, takesGlob, onSearch }: Props) {
  const [typed, setTyped] = useState(applied);
  // Back and Forward change the search too. A new key would do the same, but lose the focus.
  const [known, setKnown] = useState(JSON.stringify(applied));
  if (known !== JSON.stringify(applied)) {
    setKnown(JSON.stringify(applied));
    setTyped(applied);
  }
  const search = (changes: Partial<LogSearch> = {}) =>
    onSearch({ ...typed, glob: typed.glob.trim(), ...changes });
  const field = (name: "grep" | "glob", label: string) => (
    <input
      type="text"
      className={`log-${name}`}
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      autoCapitalize="off"
      value={typed[name]}
      onChange={({ target }) => setTyped({ ...typed, [name]: target.value })}
    />
  );
  const option = (name: "case" | "plain", label: string) => (
    <label>
      <input
        type="checkbox"
        checked={typed[name]}
        onChange={({ target }) => {
          setTyped({ ...typed, [name]: target.checked });
          search({ [name]: target.checked });
        }}
      />{" "}
      {label}
    </label>
  );
  return (
    <form
      className="toolbar log-search"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        search();
      }}
    >
      {field("grep", `Search the logs ${typed.plain ? "for a text" : "with a regular expression"}`)}
      {takesGlob && field("glob", "Only files like worker-*.err")}
      {option("plain", "Plain text")}
      {option("case", "Match case")}
      <button className="primary">Search</button>
    </form>
  );
}
