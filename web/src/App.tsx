import { type ComponentType, useEffect, useMemo, useRef } from "react";
import { token, tokenIsRefused } from "./api/client";
import { useAnswer } from "./api/useAnswer";
import { useHeartbeat } from "./api/useHeartbeat";
import { Empty, Failure, Skeleton } from "./components/Answered";
import { ErrorBoundary } from "./components/ErrorBoundary";
import { Header, Sidebar, titleOf } from "./components/Navigation";
import { OutageNotice } from "./components/OutageNotice";
import { ClusterContext, useCluster, useShortId } from "./lib/cluster";
import { useObservable } from "./lib/observable";
import { useRoute } from "./lib/route";
import { useScrollPlace } from "./lib/useScrollPlace";
import { Detail } from "./views/Detail";
import { Find } from "./views/Find";
import { Metrics } from "./views/libraries/Metrics";
import { Logs } from "./views/Logs";
import { Moment } from "./views/Moment";
import { Overview } from "./views/Overview";
import { Compare } from "./views/report/Compare";
import { Report } from "./views/report/Report";
import { ResourceList } from "./views/ResourceList";
import { Sql } from "./views/Sql";
import { Timeline } from "./views/Timeline";
import { TokenPrompt } from "./views/TokenPrompt";

const VIEWS = new Map<string, ComponentType>([
  ["", Overview],
  ["timeline", Timeline],
  ["logs", Logs],
  ["sql", Sql],
  ["find", Find],
  ["charts", Metrics],
  ["moment", Moment],
  ["report", Report],
  ["diff", Compare],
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
    document.title = [shortId, titleOf(view), "rayscope"].filter(Boolean).join(" · ");
  }, [view, shortId]);
  // Move the keyboard's focus to the top of the new view, as a page load would.
  useEffect(() => main.current?.focus({ preventScroll: true }), [view, id]);
  useScrollPlace();
  return (
    <main ref={main} tabIndex={-1}>
      <ErrorBoundary key={`${view}/${id}`}>
        <View />
      </ErrorBoundary>
    </main>
  );
}

function Connected() {
  const { server, outage } = useHeartbeat();
  const catalog = useAnswer("openapi.json", {}, { refresh: "once" });
  const resources = catalog.answer?.["x-catalog"].resources;
  const silent = outage?.of;
  const cluster = useMemo(
    () => server && resources && { server, resources, silent },
    [server, resources, silent],
  );
  const notice = outage && <OutageNotice outage={outage} />;
  if (!cluster) {
    const failure = catalog.error && <Failure error={catalog.error} retry={catalog.refetch} />;
    return <div className="alone">{notice ?? failure ?? <Skeleton />}</div>;
  }
  return (
    <ClusterContext value={cluster}>
      <div className="layout">
        <Sidebar />
        <Header />
        {notice}
        <Main />
      </div>
    </ClusterContext>
  );
}

export function App() {
  const given = useObservable(token);
  return useObservable(tokenIsRefused) ? <TokenPrompt /> : <Connected key={given} />;
}
