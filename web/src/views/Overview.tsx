import type { Diagnosis } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Note, useIsAboutOutage } from "../components/Answered";
import { Charts } from "../components/Charts";
import { Findings, UncheckedNotes } from "../components/Findings";
import { Nodes } from "../components/Nodes";
import { Panel } from "../components/Panel";
import { Resources } from "../components/Resources";
import { TaskProgress } from "../components/TaskProgress";
import { useCluster } from "../lib/cluster";
import { countOf, formatNumber } from "../lib/format";
import { RunInArchive } from "./archive/OtherRuns";

function DoctorReport({ findings, unchecked, harmless, cluster }: Diagnosis) {
  const { server, silent } = useCluster();
  const isAboutOutage = useIsAboutOutage();
  const serious = findings.filter(({ severity }) => severity !== "info");
  const minor = findings.filter(({ severity }) => severity === "info");
  const unseen = cluster?.unseen_libraries ?? [];
  return (
    <>
      {unseen.length > 0 && (
        <Note mark="Not checked">{unseen.map((name) => `Ray ${name}`).join(", ")}</Note>
      )}
      {serious.length === 0 && unseen.length === 0 && !silent && (
        <p className="finding done all-clear">
          The doctor {server.has_ended ? "finds nothing wrong at the end" : "finds nothing wrong"}
          {unchecked.length > 0 && ", as far as it could check"}.
        </p>
      )}
      <Findings findings={serious} />
      {minor.length > 0 && (
        <details open={serious.length === 0}>
          <summary>{countOf(minor.length, "finding")} for information</summary>
          <Findings findings={minor} />
        </details>
      )}
      {harmless.length > 0 && (
        <p className="muted">
          Failed tasks that need no finding:{" "}
          {harmless.map(({ reason, tasks }) => `${formatNumber(tasks)} ${reason}`).join("; ")}.
        </p>
      )}
      <UncheckedNotes
        unchecked={unchecked.filter(({ reason }) => silent !== "gcs" || !isAboutOutage(reason))}
      />
    </>
  );
}

export function Overview() {
  const doctor = useAnswer("doctor");
  const usage = useAnswer("resources", { detail: true });
  return (
    <>
      <h1 className="unseen">Overview</h1>
      <RunInArchive />
      <Panel title="Findings" command={{ words: ["doctor"] }}>
        <Answered request={doctor}>{(diagnosis) => <DoctorReport {...diagnosis} />}</Answered>
      </Panel>
      <div className="pair">
        <Nodes usage={usage.answer} />
        <Resources request={usage} />
      </div>
      <TaskProgress />
      <Charts />
    </>
  );
}
