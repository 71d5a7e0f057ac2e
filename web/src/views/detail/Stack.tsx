import { useState } from "react";
import { useAnswer } from "../../api/useAnswer";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useCluster } from "../../lib/cluster";
import { shortId } from "../../lib/columns";
import { textOf } from "../../lib/format";
import type { DetailProps } from "./props";

/** Takes the stack only on a click, because doing so pauses the process briefly. */
export function Stack({ resource, id, row }: DetailProps) {
  const { history } = useCluster().server;
  const [enabled, setEnabled] = useState(false);
  const options = { enabled, refresh: "never" } as const;
  const request = useAnswer("stack/{id}", { name_or_id: id }, options);
  const state = `${resource.name} ${textOf(row.state)}`;
  if (history || !/^(tasks RUNNING|actors ALIVE)/.test(state)) return null;
  return (
    <Panel
      title="Stack"
      command={{ words: ["stack", shortId(resource, id)] }}
      actions={
        <button onClick={() => (enabled ? request.refetch() : setEnabled(true))}>
          {enabled ? "Look again" : "See what it runs now"}
        </button>
      }
    >
      {enabled && (
        <Answered request={request}>
          {({ stack }) => <pre className="traceback">{stack}</pre>}
        </Answered>
      )}
    </Panel>
  );
}
