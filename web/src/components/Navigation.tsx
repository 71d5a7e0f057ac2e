// The sidebar and the header, which surround every view.

import { Fragment, type ReactNode, useEffect } from "react";
import { token } from "../api/client";
import type { ResourceName } from "../api/types";
import { isPaused } from "../api/useAnswer";
import icon from "../icon.svg";
import { useCluster } from "../lib/cluster";
import { capitalized, formatTime, words } from "../lib/format";
import { go, useRoute, viewLink } from "../lib/route";
import { useObservable } from "../lib/observable";
import { inArchive, isArchivePage, ownRun } from "../lib/site";
import { switchTheme, theme } from "../lib/theme";
import { TextForm } from "./TextForm";

const TOOLS = ["", "timeline", "logs", "charts", "report", "sql"];
const LISTED_FIRST: ResourceName[] = ["jobs", "tasks", "actors", "nodes", "workers"];

export function titleOf(view: string): string {
  return view === "sql" ? "SQL" : capitalized(words(view || (isArchivePage ? "runs" : "overview")));
}

/** `groups` has the names of the views, and `children` the footer. */
export function Sidebar({ groups, children }: { groups: string[][]; children: ReactNode }) {
  const { view } = useRoute();
  const views = groups.flat();
  const item = (name: string) => (
    <a key={name} href={viewLink(name)} aria-current={name === view ? "page" : undefined}>
      {titleOf(name)}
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
        {!views.includes(view) && <option value={view}>Go to…</option>}
        {views.map((name) => (
          <option key={name} value={name}>
            {titleOf(name)}
          </option>
        ))}
      </select>
      <nav aria-label="Views">
        {groups.map((names, index) => (
          <Fragment key={index}>
            {index > 0 && <hr />}
            {names.map(item)}
          </Fragment>
        ))}
      </nav>
      <footer>{children}</footer>
    </aside>
  );
}

export function ClusterSidebar() {
  const { server, resources } = useCluster();
  const names = new Set([...LISTED_FIRST, ...resources.map(({ name }) => name)]);
  return (
    <Sidebar groups={[TOOLS, [...names]]}>
      Ray {server.ray_version}
      <br />
      rayscope {server.rayscope_version}
    </Sidebar>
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

export function useSearchKey(): void {
  useEffect(() => {
    addEventListener("keydown", focusSearchOnSlash);
    return () => removeEventListener("keydown", focusSearchOnSlash);
  }, []);
}

export function Settings({ canPause }: { canPause: boolean }) {
  const paused = useObservable(isPaused);
  const hasToken = useObservable(token) !== "";
  const otherTheme = useObservable(theme) === "dark" ? "Light" : "Dark";
  return (
    <>
      {canPause && (
        <button onClick={() => isPaused.set(!paused)}>{paused ? "Resume" : "Pause"}</button>
      )}
      <button onClick={switchTheme}>{otherTheme}</button>
      {hasToken && <button onClick={() => token.set("")}>Forget token</button>}
    </>
  );
}

export function Header() {
  const { server, silent } = useCluster();
  const paused = useObservable(isPaused);
  useSearchKey();
  const [tone, mode] = silent
    ? ["bad", silent === "gcs" ? "GCS silent" : "Server silent"]
    : server.has_ended
      ? ["quiet", `Recording, ended ${formatTime(server.time_ms)}`]
      : paused
        ? ["waiting", "Paused"]
        : ["done", "Live"];
  return (
    <header>
      {ownRun && <a href={inArchive()}>← All runs</a>}
      <span className={`badge ${tone}`} role="status">
        {mode}
      </span>
      <span className="session">{ownRun ?? server.session_name}</span>
      <TextForm
        label="Go to an id or a name"
        onSubmit={(id) => id && go(viewLink("find", { id }))}
      />
      <Settings canPause={!server.has_ended} />
    </header>
  );
}
