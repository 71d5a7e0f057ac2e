import type { Json, Row, SqlRows } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Note } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import {
  formatClock,
  formatDuration,
  formatTime,
  isObject,
  numberOf,
  textOf,
} from "../../lib/format";
import { toneOf } from "../../lib/states";
import type { ThingProps } from "./subject";

const RECORDED = ["actors", "nodes", "jobs", "placement_groups"];
const MOST_SHOWN = 50;

type Step = [state: Json | undefined, timeMs: Json | undefined];

function stepsInRow(row: Row): Step[] {
  if (Array.isArray(row.events))
    return row.events.filter(isObject).map((event) => [event.state, event.created_ms]);
  return [
    ["Created", row.creation_time_ms],
    ["Started", row.start_time_ms ?? row.start_time],
    ["Ended", row.end_time_ms ?? row.end_time],
  ];
}

export function Transitions({ resource, id, row }: ThingProps) {
  const query =
    `SELECT state, time_ms FROM transitions WHERE resource = '${resource.name}' ` +
    `AND id = '${id.replaceAll("'", "''")}' ORDER BY time_ms DESC LIMIT ${MOST_SHOWN}`;
  const enabled = RECORDED.includes(resource.name);
  const { answer, error } = useAnswer<SqlRows>("sql", { query }, { enabled });
  const recorded = (answer?.rows ?? []).map(([state, time]): Step => [state, time]).reverse();
  const all: Step[] = recorded.length > 0 ? recorded : stepsInRow(row);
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
      {recorded.length === MOST_SHOWN && <Note mark="Note">These are the last {MOST_SHOWN}.</Note>}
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
