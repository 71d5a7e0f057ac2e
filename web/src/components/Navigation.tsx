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

const LISTED_FIRST: ResourceName[] = ["jobs", "tasks", "actors", "nodes", "workers"];

export function Sidebar() {
  const { view } = useRoute();
  const { server, resources } = useCluster();
  const names = new Set([...LISTED_FIRST, ...resources.map(({ name }) => name)]);
  const item = (name: string, label = capitalized(words(name))) => (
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
      <nav aria-label="Views">
        {item("", "Overview")}
        {item("timeline")}
        {item("logs")}
        {item("sql", "SQL")}
        <hr />
        {[...names].map((name) => item(name))}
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

function forgetToken() {
  token.set("");
  location.reload();
}

export function Header({ isGone }: { isGone: boolean }) {
  const { server } = useCluster();
  const paused = useObservable(isPaused);
  const hasToken = useObservable(token) !== "";
  const otherTheme = useObservable(theme) === "dark" ? "Light" : "Dark";
  useEffect(() => {
    addEventListener("keydown", focusSearchOnSlash);
    return () => removeEventListener("keydown", focusSearchOnSlash);
  }, []);
  const [tone, mode] = isGone
    ? ["bad", "Server gone"]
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
      {hasToken && <button onClick={forgetToken}>Forget token</button>}
    </header>
  );
}
