// The sidebar and the header, which surround every view.

import { useEffect } from "react";
import { token } from "../api/client";
import type { ResourceName } from "../api/types";
import { isPaused } from "../api/useAnswer";
import icon from "../icon.svg";
import { useCluster } from "../lib/cluster";
import { capitalized, formatTime, words } from "../lib/format";
import { go, useRoute, viewLink } from "../lib/route";
import { useObservable } from "../lib/observable";
import { switchTheme, theme } from "../lib/theme";
import { TextForm } from "./TextForm";

const TOOLS = ["", "timeline", "logs", "charts", "report", "sql"];
const LISTED_FIRST: ResourceName[] = ["jobs", "tasks", "actors", "nodes", "workers"];

export function titleOf(view: string): string {
  return view === "sql" ? "SQL" : capitalized(words(view || "overview"));
}

export function Sidebar() {
  const { view } = useRoute();
  const { server, resources } = useCluster();
  const names = new Set([...LISTED_FIRST, ...resources.map(({ name }) => name)]);
  const views = [...TOOLS, ...names].map((name) => [name, titleOf(name)] as const);
  const item = ([name, label]: readonly [string, string]) => (
    <a key={name} href={viewLink(name)} aria-current={name === view ? "page" : undefined}>
      {label}
    </a>
  );
  return (
    <aside>
      <button className="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <a className="brand" href="#/">
        <img src={icon} alt="" /> rayscope
      </a>
      <select aria-label="View" value={view} onChange={(event) => go(viewLink(event.target.value))}>
        {!views.some(([name]) => name === view) && <option value={view}>Go to…</option>}
        {views.map(([name, label]) => (
          <option key={name} value={name}>
            {label}
          </option>
        ))}
      </select>
      <nav aria-label="Views">
        {views.slice(0, TOOLS.length).map(item)}
        <hr />
        {views.slice(TOOLS.length).map(item)}
      </nav>
      <footer>
        Ray {server.ray_version}
        <br />
        rayscope {server.rayscope_version}
      </footer>
    </aside>
  );
}

function focusSearchOnSlash(event: KeyboardEvent) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  // Prefer the view's own search field, which is the second on the page, to the header's.
  [...document.querySelectorAll<HTMLElement>("[role=search] input[type=text], textarea")]
    .slice(0, 2)
    .at(-1)
    ?.focus();
}

export function Header() {
  const { server, silent } = useCluster();
  const paused = useObservable(isPaused);
  const hasToken = useObservable(token) !== "";
  const otherTheme = useObservable(theme) === "dark" ? "Light" : "Dark";
  useEffect(() => {
    addEventListener("keydown", focusSearchOnSlash);
    return () => removeEventListener("keydown", focusSearchOnSlash);
  }, []);
  const [tone, mode] = silent
    ? ["bad", silent === "gcs" ? "GCS silent" : "Server silent"]
    : server.has_ended
      ? ["quiet", `Recording, ended ${formatTime(server.time_ms)}`]
      : paused
        ? ["waiting", "Paused"]
        : ["done", "Live"];
  return (
    <header>
      <span className={`badge ${tone}`} role="status">
        {mode}
      </span>
      <span className="session">{server.session_name}</span>
      <TextForm
        label="Go to an id or a name"
        onSubmit={(id) => id && go(viewLink("find", { id }))}
      />
      {!server.has_ended && (
        <button onClick={() => isPaused.set(!paused)}>{paused ? "Resume" : "Pause"}</button>
      )}
      <button onClick={switchTheme}>{otherTheme}</button>
      {hasToken && <button onClick={() => token.set("")}>Forget token</button>}
    </header>
  );
}
