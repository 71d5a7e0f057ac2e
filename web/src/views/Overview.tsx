import type { ColumnName, Diagnosis, Row, Usage } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Note } from "../components/Answered";
import { Charts } from "../components/Charts";
import { Findings } from "../components/Findings";
import { Panel } from "../components/Panel";
import { Meter, Resources } from "../components/Resources";
import { rowColumns } from "../components/RowTable";
import { Table } from "../components/Table";
import { TaskProgress } from "../components/TaskProgress";
import { useCluster, useResource } from "../lib/cluster";
import { countOf, formatNumber } from "../lib/format";
import { viewLink } from "../lib/route";

const MAX_NODES = 8;
const NODE_COLUMNS: ColumnName[] = ["node_id", "node_ip", "state"];

function DoctorReport({ findings, unchecked, harmless, cluster }: Diagnosis) {
  const { has_ended } = useCluster().server;
  const serious = findings.filter(({ severity }) => severity !== "info");
  const minor = findings.filter(({ severity }) => severity === "info");
  const unseen = cluster?.unseen_libraries ?? [];
  const codesOf = (reason: string) =>
    unchecked.filter((rule) => rule.reason === reason).map(({ code }) => code);
  return (
    <>
      {unseen.length > 0 && (
        <Note mark="Not checked">{unseen.map((name) => `Ray ${name}`).join(", ")}</Note>
      )}
      {serious.length === 0 && unseen.length === 0 && (
        <p className="finding done all-clear">
          The doctor {has_ended ? "finds nothing wrong at the end" : "finds nothing wrong"}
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
      {[...new Set(unchecked.map(({ reason }) => reason))].map((reason) => (
        <Note key={reason} mark="Not fully checked">
          {codesOf(reason).join(", ")}: {reason}
        </Note>
      ))}
    </>
  );
}

function Nodes({ usage }: { usage: Usage | undefined }) {
  const resource = useResource("nodes");
  const columns = NODE_COLUMNS.join(",");
  const query = { columns, sort: "-live,-is_head_node", limit: MAX_NODES, paging: "false" };
  const request = useAnswer("nodes", query);
  const cpuOf = (row: Row) => {
    const use = usage?.nodes.find(({ node_id }) => node_id === row.node_id)?.resources.CPU;
    return use ? <Meter name="CPU" use={use} /> : <span className="muted">–</span>;
  };
  return (
    <Panel title="Nodes" command={{ words: ["list", "nodes"] }}>
      <Answered request={request}>
        {({ rows, matched }) => (
          <>
            <Table
              label="nodes"
              rows={rows}
              columns={[
                ...rowColumns(resource, NODE_COLUMNS),
                { id: "cpu", heading: "CPU held", cell: cpuOf },
              ]}
            />
            <p>
              <a href={viewLink("nodes")}>{countOf(matched, "node")}</a>
            </p>
          </>
        )}
      </Answered>
    </Panel>
  );
}

export function Overview() {
  const doctor = useAnswer("doctor");
  const usage = useAnswer("resources", { detail: true });
  return (
    <>
      <h1 className="unseen">Overview</h1>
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
