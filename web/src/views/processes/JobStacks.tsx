import type { Finding } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useCluster, useShortId } from "../../lib/cluster";
import { countOf, formatTime, textOf } from "../../lib/format";
import { pageLink, viewLink } from "../../lib/route";
import type { DetailProps } from "../detail/props";
import { byId } from "./choice";
import { ProfilePanel } from "./ProfilePanel";
import { StacksPanel } from "./StacksPanel";

const MAX_FINDINGS = 5;

/** The stacks in the job's findings are all that is left of a hang that is over. */
function useStacksInFindings(job: string) {
  const filter = [`jobs~${job}`, "stacks~frames"];
  const columns = "finding_id,code,summary,stacks,last_found_ms";
  const query = { filter, columns, sort: "-last_found_ms", limit: MAX_FINDINGS, paging: "false" };
  const request = useAnswer("findings", query, { enabled: job !== "" });
  if (!request.error && !request.answer?.matched) return undefined;
  return (
    <Answered request={request}>
      {({ rows, matched }) => (
        <>
          <h3>
            In its{" "}
            <a href={viewLink("findings", { filter })}>{countOf(matched, "finding")} with stacks</a>
          </h3>
          {rows.map(({ finding_id, code, summary, stacks, last_found_ms }) => (
            <details key={finding_id} className="stack-group quiet">
              <summary>
                {summary} <time className="muted">{formatTime(last_found_ms ?? 0)}</time>
              </summary>
              {(stacks as unknown as Finding["stacks"]).map(({ title, frames }, index) => (
                <div key={index} className="stack-thread">
                  <p className="muted">{title}</p>
                  <pre className="traceback">{frames.join("\n")}</pre>
                </div>
              ))}
              <p>
                <a href={pageLink("findings", finding_id ?? "")}>All the evidence of {code}</a>
              </p>
            </details>
          ))}
        </>
      )}
    </Answered>
  );
}

export function JobStacks({ row }: DetailProps) {
  const { history } = useCluster().server;
  const shortId = useShortId();
  const job = textOf(row.job_id);
  const inFindings = useStacksInFindings(job);
  if (!job) return null;
  if (!row.live && !history) return inFindings && <Panel title="Stacks">{inFindings}</Panel>;
  const choice = byId("job", job, shortId);
  return (
    <>
      <StacksPanel title="Stacks" choice={choice}>
        {inFindings}
      </StacksPanel>
      <ProfilePanel choice={choice} />
    </>
  );
}
