import { useArchiveAnswer } from "../../api/archive";
import { Answered } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { useRoute } from "../../lib/route";
import { DiffSections, SideBySide } from "../report/Compare";
import { Freshness } from "../report/Freshness";
import { diffLink } from "./links";

/** A job beside another run of it, which by default is its last good one. */
export function RunDiff() {
  const route = useRoute();
  const query = Object.fromEntries(
    ["a", "a_job", "b", "b_job"].map((key) => [key, route.get(key)]),
  );
  const request = useArchiveAnswer("diff", query, { refresh: "once" });
  const diff = request.answer;
  const command = diff && {
    words: ["diff", ...[diff.a, diff.b].map(({ url, job_id }) => `${url}:${job_id}`)],
  };
  return (
    <>
      <Panel
        title={route.get("a") ? "Two runs" : "A run and its last good run"}
        command={command}
        actions={
          diff && (
            <a href={diffLink(diff.a.run, diff.a.job_id, { run: diff.b.run, id: diff.b.job_id })}>
              Swap
            </a>
          )
        }
      >
        <Answered request={request}>{(shown) => <SideBySide diff={shown} />}</Answered>
        <Freshness request={{ ...request, isSnapshot: !!diff && (diff.a.live || diff.b.live) }} />
      </Panel>
      {diff && <DiffSections diff={diff} />}
    </>
  );
}
