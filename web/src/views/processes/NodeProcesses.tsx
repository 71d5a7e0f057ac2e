import type { ColumnName } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { columnsToFetch, RowTable } from "../../components/RowTable";
import { useResource } from "../../lib/cluster";
import { filterFlags } from "../../lib/filters";
import { countOf } from "../../lib/format";
import { go, useRoute, viewLink } from "../../lib/route";
import { parseSort, type Sort, sortFlags, sortKeys } from "../../lib/sort";

const MAX_SHOWN = 15;
const NAMES: ColumnName[] = ["process_id", "pid", "name"];
const FIGURES: ColumnName[] = ["cpu_percent", "memory", "threads", "open_files"];
const GPU_FIGURES: ColumnName[] = ["gpu_percent", "gpu_memory"];
// An ended process keeps its last figures, which would read as present ones.
const PEAKS: ColumnName[] = ["peak_cpu_percent", "peak_memory", "peak_gpu_memory", "end_time_ms"];

/** The live processes of a live node, or all that a dead one had. */
export function NodeProcesses({ node, live }: { node: string; live: boolean }) {
  const route = useRoute();
  const resource = useResource("processes");
  const order = route.get("sort") || (live ? "-cpu_percent,-memory" : "-peak_memory");
  const sort = parseSort(order.split(","));
  const filter = [`node_id=${node}`, ...(live ? ["live=true"] : [])];
  const names = [...NAMES, ...(live ? [...FIGURES, ...GPU_FIGURES] : PEAKS), "actor_id" as const];
  const columns = columnsToFetch(resource, names);
  const query = { filter, columns, sort: order, limit: MAX_SHOWN, paging: "false" };
  const request = useAnswer("processes", query, { keepsPrevious: true });
  const onSort = (keys: Sort[]) => go(route.with({ sort: sortKeys(keys).join(",") }));
  const matched = request.answer?.matched ?? 0;
  const all = matched > 0 && (
    <a href={viewLink("processes", { filter, sort: order })}>
      {matched > MAX_SHOWN && `${MAX_SHOWN} of `}
      {countOf(matched, "process", "processes")}
    </a>
  );
  return (
    <Panel
      title="Processes"
      actions={all}
      command={{ words: ["list", "processes", ...filterFlags(filter), ...sortFlags(sort)] }}
    >
      <Answered request={request}>
        {({ rows }) => {
          if (rows.length === 0) return <Empty>None has been reported.</Empty>;
          const isTelling = (name: ColumnName) =>
            !name.includes("gpu") || rows.some((row) => row[name as "gpu_memory"] != null);
          return <RowTable {...{ resource, rows, sort, onSort }} names={names.filter(isTelling)} />;
        }}
      </Answered>
    </Panel>
  );
}
