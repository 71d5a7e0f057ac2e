import { type ComponentType, useMemo } from "react";
import { token, tokenIsRefused } from "./api/client";
import { useAnswer } from "./api/useAnswer";
import { useHeartbeat } from "./api/useHeartbeat";
import { ArchiveApp } from "./ArchiveApp";
import { Failure, Skeleton } from "./components/Answered";
import { Main, NoSuchView } from "./components/Main";
import { ClusterSidebar, Header } from "./components/Navigation";
import { OutageNotice } from "./components/OutageNotice";
import { ClusterContext, useCluster, useShortId } from "./lib/cluster";
import { useObservable } from "./lib/observable";
import { useRoute } from "./lib/route";
import { isArchivePage, ownRun } from "./lib/site";
import { OpeningRun } from "./views/archive/OpeningRun";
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
  return Chosen ? <Chosen /> : <NoSuchView />;
}

function ClusterMain() {
  const { view, id } = useRoute();
  return (
    <Main subject={useShortId()(view, id)}>
      <View />
    </Main>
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
  if (!cluster && ownRun) return <OpeningRun error={outage?.error ?? catalog.error} />;
  if (!cluster) {
    const failure = catalog.error && <Failure error={catalog.error} retry={catalog.refetch} />;
    return <div className="alone">{notice ?? failure ?? <Skeleton />}</div>;
  }
  return (
    <ClusterContext value={cluster}>
      <div className="layout">
        <ClusterSidebar />
        <Header />
        {notice}
        <ClusterMain />
      </div>
    </ClusterContext>
  );
}

export function App() {
  const given = useObservable(token);
  const Page = isArchivePage ? ArchiveApp : Connected;
  return useObservable(tokenIsRefused) ? <TokenPrompt /> : <Page key={given} />;
}
