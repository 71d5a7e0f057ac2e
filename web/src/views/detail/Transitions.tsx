import type { Resource, ResourceName, Row } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Note } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { valueIn } from "../../lib/columns";
import { formatClock, formatDuration, formatTime, numberOf, textOf } from "../../lib/format";
import { toneOf } from "../../lib/states";
import type { DetailProps } from "./props";

// The resources whose changes of state are in the SQL view `transitions`.
const RECORDED: ResourceName[] = ["actors", "nodes", "jobs", "placement_groups"];
const MAX_SHOWN = 50;

type Step = [state: unknown, timeMs: unknown];

/** The steps that the row itself has: a task's events, or else the times in its life. */
function stepsInRow(resource: Resource, row: Row): Step[] {
  if (row.events) return row.events.map((event) => [event.state, event.created_ms]);
  if (row.live === undefined) return [];
  const { created_column, started_column, ended_column } = resource;
  return [
    ["Created", created_column === started_column ? null : valueIn(row, created_column)],
    ["Started", valueIn(row, started_column)],
    ["Ended", valueIn(row, ended_column)],
  ];
}

export function Transitions({ resource, id, row }: DetailProps) {
  const query =
    `SELECT state, time_ms FROM transitions WHERE resource = '${resource.name}' ` +
    `AND id = '${id.replaceAll("'", "''")}' ORDER BY time_ms DESC LIMIT ${MAX_SHOWN}`;
  const enabled = RECORDED.includes(resource.name);
  const { answer, error } = useAnswer("sql", { query }, { enabled });
  const recorded = (answer?.rows ?? []).map(([state, time]): Step => [state, time]).reverse();
  const all: Step[] = recorded.length > 0 ? recorded : stepsInRow(resource, row);
  const steps = [...all, ["INTERRUPTED", row.last_seen_ms] satisfies Step]
    .map(([state, time]) => ({ state: textOf(state), ms: numberOf(time) ?? 0 }))
    .filter(({ ms }) => ms > 0);
  if (steps.length === 0) return null;
  return (
    <Panel
      title="State transitions"
      command={enabled ? { words: ["sql"], last: query } : undefined}
    >
      {error && <Note mark="Partial">{error.message}</Note>}
      {recorded.length === MAX_SHOWN && <Note mark="Note">These are the last {MAX_SHOWN}.</Note>}
      <ol className="steps">
        {steps.map(({ state, ms }, index) => {
          const before = steps[index - 1]?.ms;
          return (
            <li key={index} className={toneOf(state)}>
              <span className="grow">{state}</span>
              <time className="muted" title={formatTime(ms)}>
                {before ? `+${formatDuration(Math.max(0, ms - before))}` : formatClock(ms, true)}
              </time>
            </li>
          );
        })}
      </ol>
    </Panel>
  );
}
