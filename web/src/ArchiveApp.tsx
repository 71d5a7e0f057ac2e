// The page at the root of a server of an archive.

import { useArchiveAnswer } from "./api/archive";
import { Main, NoSuchView } from "./components/Main";
import { Settings, Sidebar, useSearchKey } from "./components/Navigation";
import { useRoute } from "./lib/route";
import "./styles/archive.css";
import { ExceptionRuns, Exceptions } from "./views/archive/Exceptions";
import { JobHistory, Jobs } from "./views/archive/Jobs";
import { RunDiff } from "./views/archive/RunDiff";
import { Runs } from "./views/archive/Runs";

function ArchiveView() {
  const { view, id } = useRoute();
  if (view === "") return <Runs />;
  if (view === "exceptions") return id ? <ExceptionRuns id={id} /> : <Exceptions />;
  if (view === "jobs") return id ? <JobHistory id={id} /> : <Jobs />;
  return view === "diff" ? <RunDiff /> : <NoSuchView />;
}

export function ArchiveApp() {
  const archive = useArchiveAnswer("archive", {}, { refresh: "once" }).answer;
  useSearchKey();
  return (
    <div className="layout">
      <Sidebar groups={[["", "exceptions", "jobs"]]}>
        {archive && `rayscope ${archive.rayscope_version}`}
      </Sidebar>
      <header>
        <span className="badge quiet">Archive</span>
        <span className="session">{archive?.url}</span>
        <Settings canPause />
      </header>
      <Main subject={useRoute().id}>
        <ArchiveView />
      </Main>
    </div>
  );
}
