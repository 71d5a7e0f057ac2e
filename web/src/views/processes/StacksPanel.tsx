import type { ReactNode } from "react";
import { ApiError } from "../../api/client";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useCluster } from "../../lib/cluster";
import type { Choice } from "./choice";
import { FoldedStacks } from "./FoldedStacks";
import { useOnRequest } from "./useOnRequest";

interface Props {
  title: string;
  choice: Choice;
  children?: ReactNode;
}

function LiveStacks({ title, choice, children }: Props) {
  const { request, ask, asked } = useOnRequest("stacks", choice.query);
  return (
    <Panel
      title={title}
      command={{ words: ["stack", ...choice.words] }}
      actions={<button onClick={ask}>{asked ? "Look again" : "See what it runs now"}</button>}
    >
      {asked && (
        <Answered request={request}>{({ groups }) => <FoldedStacks groups={groups} />}</Answered>
      )}
      {children}
    </Panel>
  );
}

function RecordedStacks({ title, choice, children }: Props) {
  const request = useAnswer("stacks", choice.query);
  const hasNone = request.error instanceof ApiError && request.error.kind === "not_found";
  return (
    <Panel title={title} command={{ words: ["stack", ...choice.words] }}>
      <p className="muted">
        A recording has only the stacks that its last check took, of the processes that stood out,
        and those in its findings.
      </p>
      {hasNone ? (
        <Empty>The last check took none here.</Empty>
      ) : (
        <Answered request={request}>{({ groups }) => <FoldedStacks groups={groups} />}</Answered>
      )}
      {children}
    </Panel>
  );
}

/** Takes stacks only on a click, because Ray's own agent pauses a process to do so. */
export function StacksPanel(props: Props) {
  return useCluster().server.history ? <RecordedStacks {...props} /> : <LiveStacks {...props} />;
}
