import { useState } from "react";
import { useAnswer } from "../../api/useAnswer";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useCluster } from "../../lib/cluster";
import { shortId, textOf } from "../../lib/format";
import type { ThingProps } from "./subject";

/** Only on request, as it stops the process for a moment. */
export function Stack({ resource, id, row }: ThingProps) {
  const { history } = useCluster().server;
  const [enabled, setEnabled] = useState(false);
  const options = { enabled, refresh: "never" } as const;
  const asked = useAnswer<{ stack: string }>("stack/-", { name_or_id: id }, options);
  const state = `${resource.name} ${textOf(row.state)}`;
  if (history || !/^(tasks RUNNING|actors ALIVE)/.test(state)) return null;
  return (
    <Panel
      title="Stack"
      command={{ words: ["stack", shortId(resource.name, id)] }}
      actions={
        <button onClick={() => (enabled ? asked.askAgain() : setEnabled(true))}>
          {enabled ? "Look again" : "See what it runs now"}
        </button>
      }
    >
      {enabled && (
        <Answered asked={asked}>{({ stack }) => <pre className="traceback">{stack}</pre>}</Answered>
      )}
    </Panel>
  );
}
