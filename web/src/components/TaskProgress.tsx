import type { Group, Summary } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { tallyOf } from "../lib/attempts";
import { useResource } from "../lib/cluster";
import { filterFlags } from "../lib/filters";
import { countOf } from "../lib/format";
import { viewLink } from "../lib/route";
import { Answered, Empty } from "./Answered";
import { GroupTable, largestFirst, rowsLink, StateCounts } from "./Groups";
import { Panel } from "./Panel";

const MAX_SHOWN = 10;

export function TaskProgress({ filters = [] }: { filters?: string[] }) {
  const resource = useResource("tasks");
  const by = resource.summary_column;
  const request = useAnswer("tasks/summary", { filter: filters });
  const isAllFinished = (group: Group) => {
    const { count, states } = tallyOf(resource, filters, group);
    return Number(states.FINISHED === count);
  };
  const show = (answer: Summary) => {
    const groups = largestFirst(answer).sort(([, a], [, b]) => isAllFinished(a) - isAllFinished(b));
    if (groups.length === 0) return <Empty>No task has been submitted yet.</Empty>;
    return (
      <>
        <GroupTable {...{ resource, filters }} by={by} groups={groups.slice(0, MAX_SHOWN)} />
        <p className="toolbar">
          <a href={rowsLink(resource, filters)}>
            {countOf(tallyOf(resource, filters, answer.summary).count, "task")}
          </a>
          <a href={viewLink("tasks", { filter: filters, by })}>
            {countOf(groups.length, "function")}
          </a>
          <StateCounts {...{ resource, filters }} group={answer.summary} />
        </p>
      </>
    );
  };
  return (
    <Panel title="Task progress" command={{ words: ["summary", "tasks", ...filterFlags(filters)] }}>
      <Answered request={request}>{show}</Answered>
    </Panel>
  );
}
