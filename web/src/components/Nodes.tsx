import type { ColumnName, Row, Usage } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { useResource } from "../lib/cluster";
import { countOf, formatNumber, formatTime } from "../lib/format";
import { viewLink } from "../lib/route";
import { Answered } from "./Answered";
import { StateCounts } from "./Groups";
import { Panel } from "./Panel";
import { Meter } from "./Resources";
import { rowColumns } from "./RowTable";
import { Table } from "./Table";

const MAX_SHOWN = 8;
const COLUMNS: ColumnName[] = ["node_id", "node_ip", "state"];
const NOT_DRAINED = "death_reason!~^(EXPECTED_TERMINATION|AUTOSCALER_DRAIN)";

/** The nodes that died come first, then the living, and last those that were stopped on purpose. */
export function Nodes({ usage }: { usage: Usage | undefined }) {
  const resource = useResource("nodes");
  const page = {
    columns: [...COLUMNS, "end_time_ms"].join(","),
    limit: MAX_SHOWN,
    paging: "false",
  };
  const request = useAnswer("nodes", { ...page, sort: "-live,-is_head_node" });
  const filter = ["state=DEAD", NOT_DRAINED];
  const lost = useAnswer("nodes", { ...page, filter, sort: "-end_time_ms" }).answer?.rows ?? [];
  const states = useAnswer("nodes/summary").answer?.summary;
  const cpuOf = (row: Row) => {
    if (row.state === "DEAD" && row.end_time_ms)
      return <span className="muted">until {formatTime(row.end_time_ms)}</span>;
    const use = usage?.nodes.find(({ node_id }) => node_id === row.node_id)?.resources.CPU;
    return use ? <Meter name="CPU" use={use} /> : <span className="muted">–</span>;
  };
  const show = ({ rows, matched }: { rows: Row[]; matched: number }) => {
    const others = rows.filter((row) => !lost.some(({ node_id }) => node_id === row.node_id));
    const shown = [...lost, ...others];
    return (
      <>
        <Table
          label="nodes"
          rows={shown}
          columns={[
            ...rowColumns(resource, COLUMNS),
            { id: "cpu", heading: "CPU held", cell: cpuOf },
          ]}
        />
        <p className="toolbar">
          {shown.length < matched && <span className="muted">{formatNumber(shown.length)} of</span>}
          <a href={viewLink("nodes")}>{countOf(matched, "node")}</a>
          {states && <StateCounts resource={resource} filters={[]} group={states} />}
        </p>
      </>
    );
  };
  return (
    <Panel title="Nodes" command={{ words: ["list", "nodes"] }}>
      <Answered request={request}>{show}</Answered>
    </Panel>
  );
}
