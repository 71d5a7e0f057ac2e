import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { isBlank } from "../../components/Value";
import { useCluster, useShortId } from "../../lib/cluster";
import { actorOf, choiceOf } from "../processes/choice";
import { ProfilePanel } from "../processes/ProfilePanel";
import { StacksPanel } from "../processes/StacksPanel";
import { useOnRequest } from "../processes/useOnRequest";
import type { DetailProps } from "./props";

/** Every thread of one actor or task. Taking it pauses the process briefly, so it needs a click. */
function WholeStack({ view, id }: { view: "actors" | "tasks"; id: string }) {
  const shortId = useShortId();
  const { request, ask, asked } = useOnRequest("stack/{id}", { name_or_id: id });
  return (
    <Panel
      title="Stack"
      command={{ words: ["stack", shortId(view, id)] }}
      actions={<button onClick={ask}>{asked ? "Look again" : "See what it runs now"}</button>}
    >
      {asked && (
        <Answered request={request}>
          {({ stack }) => <pre className="traceback">{stack}</pre>}
        </Answered>
      )}
    </Panel>
  );
}

/** In a recording, whether it had one at the end. */
function hasProcess({ resource, row }: DetailProps): boolean {
  if (resource.name === "tasks") return row.last_state === "RUNNING";
  // An actor is not ALIVE until its constructor has returned, but has a worker from its start.
  if (resource.name === "actors") return row.live === true && !isBlank(row.worker_id);
  return row.live === true;
}

/** The stack of anything that runs in a process, and the flame graph of a single worker. */
export function Stack(detail: DetailProps) {
  const { resource, id } = detail;
  const { history } = useCluster().server;
  const shortId = useShortId();
  // A recording's stacks are shown unasked, and all of a node's would bury the rest of its page.
  if (!hasProcess(detail) || (history && resource.name === "nodes")) return null;
  const [choice, actor] = [choiceOf(detail, shortId), actorOf(detail)];
  const isOneWorker = actor !== "" || ["tasks", "workers", "processes"].includes(resource.name);
  const whole = resource.name === "tasks" ? id : actor;
  return (
    <>
      {whole && !history ? (
        <WholeStack view={actor ? "actors" : "tasks"} id={whole} />
      ) : (
        choice && <StacksPanel title={isOneWorker ? "Stack" : "Stacks"} choice={choice} />
      )}
      {choice && isOneWorker && !history && <ProfilePanel choice={choice} />}
    </>
  );
}
