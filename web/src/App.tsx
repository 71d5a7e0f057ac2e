import { useEffect, useMemo, useRef } from "react";
import { tokenIsRefused } from "./api/client";
import { useAnswer } from "./api/useAnswer";
import { Empty, Failure, Skeleton } from "./components/Answered";
import { Header, Sidebar } from "./components/Navigation";
import { ErrorBoundary } from "./components/ErrorBoundary";
import { ClusterContext, useCluster, useShortId } from "./lib/cluster";
import { capitalized, formatClock, words } from "./lib/format";
import { useRoute } from "./lib/route";
import { useObservable } from "./lib/observable";
import { Find } from "./views/Find";
import { Logs } from "./views/Logs";
import { Overview } from "./views/Overview";
import { ResourceList } from "./views/ResourceList";
import { Sql } from "./views/Sql";
import { Detail } from "./views/Detail";
import { Timeline } from "./views/Timeline";
import { TokenPrompt } from "./views/TokenPrompt";

const VIEWS = new Map([
  ["", Overview],
  ["timeline", Timeline],
  ["logs", Logs],
  ["sql", Sql],
  ["find", Find],
]);

function View() {
  const { view, id } = useRoute();
  const resource = useCluster().resources.find(({ name }) => name === view);
  if (resource?.id_column && id) return <Detail resource={resource} id={id} />;
  if (resource) return <ResourceList resource={resource} />;
  const Chosen = VIEWS.get(view);
  if (Chosen) return <Chosen />;
  return (
    <Empty>
      There is no view named “{view}”. <a href="#/">Go to the overview</a>
    </Empty>
  );
}

function Main() {
  const { view, id } = useRoute();
  const shortId = useShortId()(view, id);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    const name = view === "sql" ? "SQL" : capitalized(words(view || "overview"));
    document.title = [shortId, name, "rayscope"].filter(Boolean).join(" · ");
  }, [view, shortId]);
  useEffect(() => {
    // Move the keyboard's focus to the top of the new view, as a page load would.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view, id]);
  return (
    <main ref={main} tabIndex={-1}>
      <ErrorBoundary key={`${view}/${id}`}>
        <View />
      </ErrorBoundary>
    </main>
  );
}

function Connected() {
  const server = useAnswer("server", {}, { refresh: "always" });
  const catalog = useAnswer("openapi.json", {}, { refresh: "never" });
  const resources = catalog.answer?.["x-catalog"].resources;
  const cluster = useMemo(
    () => server.answer && resources && { server: server.answer, resources },
    [server.answer, resources],
  );
  if (!cluster) {
    const failed = [server, catalog].find(({ error }) => error);
    return (
      <div className="alone">
        {failed?.error ? <Failure error={failed.error} retry={failed.refetch} /> : <Skeleton />}
      </div>
    );
  }
  return (
    <ClusterContext value={cluster}>
      <div className="layout">
        <Sidebar />
        <Header isGone={server.error !== null} />
        {server.error && (
          <p className="banner" role="alert">
            <strong>{server.error.message}</strong> This is what it said up to{" "}
            {formatClock(server.answeredAt)}; the page goes on by itself when it is back. If the
            cluster is gone, <code>rayscope serve --history latest</code> opens its recording.
          </p>
        )}
        <Main />
      </div>
    </ClusterContext>
  );
}

export function App() {
  return useObservable(tokenIsRefused) ? <TokenPrompt /> : <Connected />;
}
