import type { ResourceName } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Note, Sentence } from "../../components/Answered";
import { Findings } from "../../components/Findings";
import { Panel } from "../../components/Panel";
import { cliName } from "../../lib/cluster";
import { shortId } from "../../lib/columns";
import { textOf } from "../../lib/format";
import type { DetailProps } from "./props";

const EXPLAINED: ResourceName[] = [
  "tasks",
  "actors",
  "placement_groups",
  "jobs",
  "nodes",
  "datasets",
  "operators",
  "applications",
  "deployments",
  "replicas",
  "train_runs",
  "ranks",
  "trials",
];

function Details({ lines, isFolded }: { lines: string[]; isFolded: boolean }) {
  const text = (
    <p className="evidence">
      <Sentence text={lines.join("\n")} />
    </p>
  );
  if (!isFolded) return text;
  return (
    <details>
      <summary>In words</summary>
      {text}
    </details>
  );
}

export function Explanation({ resource, id, row, isLatest }: DetailProps & { isLatest: boolean }) {
  const enabled = EXPLAINED.includes(resource.name);
  const query = { name_or_id: id, kind: resource.name };
  const request = useAnswer("explain/{id}", query, { enabled });
  if (!enabled) {
    const said = textOf(row.exit_detail ?? row.message);
    return (
      said && (
        <Panel title="Explanation">
          <p className="evidence">{said}</p>
        </Panel>
      )
    );
  }
  const words = ["explain", cliName(resource.singular)];
  return (
    <Panel title="Explanation" command={{ words, last: shortId(resource, id) }}>
      {!isLatest && <Note mark="Note">This explains the latest attempt.</Note>}
      <Answered request={request}>
        {({ reason, details, incomplete, findings }) => (
          <>
            <p className="reason">{reason}</p>
            {details.length > 0 && (
              // A dataset's details are its operators, which the graph below draws.
              <Details lines={details} isFolded={resource.name === "datasets" && !incomplete} />
            )}
            <Findings findings={findings} />
          </>
        )}
      </Answered>
    </Panel>
  );
}
