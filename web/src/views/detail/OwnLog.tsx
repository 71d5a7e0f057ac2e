import type { ResourceName } from "../../api/types";
import { LogViewer } from "../../components/LogViewer";
import { Panel } from "../../components/Panel";
import { Tabs } from "../../components/Tabs";
import { shortId } from "../../lib/columns";
import { textOf } from "../../lib/format";
import { useRoute, viewLink } from "../../lib/route";
import type { DetailProps } from "./props";

const WITH_LOG: ResourceName[] = ["tasks", "actors", "workers", "jobs", "nodes"];

export function OwnLog({ resource, id, row }: DetailProps) {
  const route = useRoute();
  const isDriver = row.type === "DRIVER_TASK" || row.worker_type === "DRIVER";
  if (!WITH_LOG.includes(resource.name) || isDriver) return null;
  const kind = resource.singular;
  const err = kind !== "job" && route.get("log") === "err";
  const stream = err ? "err" : "out";
  const attempt = textOf(row.attempt_number);
  const short = shortId(resource, id);
  const source =
    kind === "node" ? { node: id, file: `raylet.${stream}` } : { [kind]: id, attempt, err };
  const words = [
    "logs",
    kind === "node" ? "raylet" : kind,
    ...(err ? ["--err"] : []),
    ...(attempt ? ["--attempt", attempt] : []),
  ];
  const choices = [
    { name: "stdout", link: route.with({ log: null }), isCurrent: !err },
    { name: "stderr", link: route.with({ log: "err" }), isCurrent: err },
  ];
  const actions = (
    <>
      {kind !== "job" && <Tabs label="Stream" choices={choices} />}
      {["job", "actor", "node"].includes(kind) && (
        <a href={viewLink("logs", { [kind]: id })}>Search its logs</a>
      )}
    </>
  );
  return (
    <Panel
      title={kind === "node" ? "Raylet log" : "Log"}
      command={{ words, last: short }}
      actions={actions}
    >
      {/* The key reloads the log when Ray reports where the task's output lies in the file. */}
      <LogViewer
        key={JSON.stringify([source, kind === "task" && [row.task_log_info, row.worker_id]])}
        source={source}
        fileName={`${kind}-${short}.${stream}`}
        isLive={row.live === true}
      />
    </Panel>
  );
}
