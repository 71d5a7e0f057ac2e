import { Panel } from "../../components/Panel";
import { shortId } from "../../lib/columns";
import { isObject } from "../../lib/format";
import type { DetailProps } from "../detail/props";
import { actorOf } from "./choice";
import { Episode } from "./Episode";
import { NodeProcesses } from "./NodeProcesses";
import { ProcessCharts } from "./ProcessCharts";

function hasGpu(amounts: unknown): boolean {
  return isObject(amounts) && Object.keys(amounts).some((name) => /^GPU(_group_|$)/.test(name));
}

/** What the samples of processes and the checks have on the page's thing. */
export function ProcessPanels(detail: DetailProps) {
  const { resource, id, row } = detail;
  const actor = actorOf(detail);
  if (actor) return <ProcessCharts of={{ actor }} holdsGpu={hasGpu(row.required_resources)} />;
  switch (resource.name) {
    case "workers":
      return <ProcessCharts of={{ worker: id }} holdsGpu={false} />;
    case "processes":
      return <ProcessCharts of={{ process: id }} holdsGpu={false} />;
    case "nodes":
      return <NodeProcesses node={id} live={row.live === true} />;
    case "findings":
      return (
        <Panel title="Evidence" command={{ words: ["get", "finding", shortId(resource, id)] }}>
          <Episode row={row} />
        </Panel>
      );
    default:
      return null;
  }
}
