import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { Table } from "../../components/Table";
import { formatDuration, formatNumber } from "../../lib/format";
import { go, useRoute, viewLink } from "../../lib/route";
import { inRun } from "../../lib/site";
import "../../styles/report.css";
import {
  isWork,
  longestLink,
  type Part,
  partLabel,
  partLink,
  percent,
  type Run,
  tasksLink,
  timelineLink,
  tonesOf,
  type Work,
} from "./figures";
import { Freshness, useDiff } from "./Freshness";
import { JobChooser } from "./JobChooser";
import { LongTable, MaybeLink } from "./LongTable";
import { JobLine } from "./Report";
import { percentOf, WallTimeBar } from "./WallTime";
import { MISSING, optionalDuration } from "./WorkTables";

type Side = Schemas["JobDiff"]["a"] & Pick<Run, "run">;
type Diff = Omit<Schemas["JobDiff"], "a" | "b"> & { a: Side; b: Side };
type Change = Diff["changes"][number];
const SIDES = ["a", "b"] as const;

function verdictOf({ verdict, difference_ms, noise_ms, a }: Diff): string {
  const amount = formatDuration(Math.abs(difference_ms));
  return verdict === "no real difference"
    ? `There is no real difference: ${amount} is within the ${formatDuration(noise_ms)} by which like runs vary.`
    : `B is ${amount} ${verdict} than A (${percent(Math.abs(difference_ms), a.wall_ms)})`;
}

/** B's parts in the order of A's, so that the eye can follow each from one bar to the other. */
function inOrderOf(model: Run, run: Run): Run {
  const ranks = new Map(model.wall_time.map((part, rank) => [partLabel(part), rank]));
  const rankOf = (part: Part) => ranks.get(partLabel(part)) ?? ranks.size;
  return { ...run, wall_time: run.wall_time.toSorted((x, y) => rankOf(x) - rankOf(y)) };
}

export function SideBySide({ diff }: { diff: Diff }) {
  const toneOf = tonesOf([diff.a, diff.b]);
  const fullMs = Math.max(diff.a.wall_ms, diff.b.wall_ms);
  return (
    <>
      <h3 className="verdict">{verdictOf(diff)}</h3>
      {SIDES.map((side) => (
        <div key={side} className="side">
          <b>{side.toUpperCase()}</b>
          <div className="toolbar">
            <JobLine job={diff[side]} />
            <a href={inRun(diff[side].run, viewLink("report", { job: diff[side].job_id }))}>
              Report
            </a>
            <a href={timelineLink(diff[side])}>Timeline</a>
            {diff[side].run && (
              <a className="id" href={inRun(diff[side].run)}>
                {diff[side].run}
              </a>
            )}
          </div>
          <WallTimeBar run={inOrderOf(diff.a, diff[side])} {...{ toneOf, fullMs }} />
        </div>
      ))}
    </>
  );
}

function Changes({ diff }: { diff: Diff }) {
  const toneOf = tonesOf([diff.a, diff.b]);
  const mostMs = Math.max(...diff.changes.map(({ difference_ms }) => Math.abs(difference_ms)));
  const time = (side: "a" | "b") => ({
    id: side,
    heading: side,
    className: "number",
    cell: (change: Change) => {
      const ms = change[`${side}_ms`];
      const link = ms > 0 || isWork(change) ? partLink(diff[side], change) : undefined;
      return <MaybeLink to={link}>{formatDuration(ms)}</MaybeLink>;
    },
  });
  return (
    <LongTable
      id="changes"
      label="Changes"
      rows={diff.changes}
      columns={[
        {
          id: "part",
          heading: "part",
          cell: (change) => (
            <span className={`key part ${toneOf(change)}`}>{partLabel(change)}</span>
          ),
        },
        {
          id: "change",
          heading: "change",
          className: "number",
          cell: ({ difference_ms: ms }) => (ms < 0 ? "−" : "+") + formatDuration(Math.abs(ms)),
        },
        {
          id: "drawn",
          heading: "",
          cell: ({ difference_ms: ms }) => (
            <span className="change">
              <i
                className={ms < 0 ? "done" : "bad"}
                style={{ width: percentOf(Math.abs(ms), 2 * mostMs) }}
              />
            </span>
          ),
        },
        time("a"),
        time("b"),
        { id: "reason", heading: "why", className: "long", cell: ({ reason }) => reason },
      ]}
    />
  );
}

function BothFunctions({ diff }: { diff: Diff }) {
  const names = [...new Set([...diff.b.work, ...diff.a.work].map(({ name }) => name))];
  const pair = (heading: string, show: (work: Work, run: Run) => ReactNode) => ({
    id: heading,
    heading: `${heading}, A → B`,
    className: "number",
    cell: (name: string) => {
      const [a, b] = SIDES.map((side) => {
        const work = diff[side].work.find((one) => one.name === name);
        return work ? show(work, diff[side]) : MISSING;
      });
      return (
        <>
          {a} <span className="muted">→</span> {b}
        </>
      );
    },
  });
  return (
    <LongTable
      id="functions"
      label="Functions"
      rows={names}
      columns={[
        { id: "name", heading: "name", cell: (name) => name },
        pair("attempts", ({ name, tasks }, run) => (
          <MaybeLink to={tasksLink(run, name)}>{formatNumber(tasks)}</MaybeLink>
        )),
        pair("ran", ({ ran_ms }) => formatDuration(ran_ms)),
        pair("median", ({ median_ms }) => optionalDuration(median_ms)),
        pair("longest", (work, { run }) => (
          <MaybeLink to={longestLink(work, run)}>{formatDuration(work.longest_ms)}</MaybeLink>
        )),
        pair("at a time", ({ at_a_time }) => at_a_time.toFixed(1)),
      ]}
    />
  );
}

export function DiffSections({ diff }: { diff: Diff }) {
  const isReal = diff.verdict !== "no real difference";
  const value = (side: "a" | "b") => ({
    id: side,
    heading: side,
    className: "wrapped",
    cell: (row: Diff["differences"][number]) => row[side] || MISSING,
  });
  return (
    <>
      {diff.changes.length > 0 && (
        <Panel title={isReal ? "Where the difference is" : "These changes cancel each other"}>
          <Changes diff={diff} />
        </Panel>
      )}
      {diff.differences.length > 0 && (
        <Panel title="What differed around them">
          <Table
            label="Differences"
            rows={diff.differences}
            columns={[
              { id: "what", heading: "what", cell: (row) => row.what },
              ...SIDES.map(value),
            ]}
          />
        </Panel>
      )}
      {diff.a.work.length + diff.b.work.length > 0 && (
        <Panel title="Functions">
          <BothFunctions diff={diff} />
        </Panel>
      )}
    </>
  );
}

export function Compare() {
  const route = useRoute();
  const [a, b] = [route.get("a"), route.get("b")];
  const request = useDiff(a, b);
  const command = a && b ? { words: ["diff", a], last: b } : undefined;
  return (
    <>
      <Panel title="Two runs" command={command}>
        <div className="toolbar">
          {SIDES.map((side) => (
            <JobChooser
              key={side}
              label={side.toUpperCase()}
              none="Choose a job"
              job={route.get(side)}
              onChoose={(job) => go(route.with({ [side]: job }))}
            />
          ))}
          <button disabled={!a && !b} onClick={() => go(route.with({ a: b, b: a }))}>
            Swap
          </button>
          <Freshness request={request} />
        </div>
        {command ? (
          <Answered request={request}>{(diff) => <SideBySide diff={diff} />}</Answered>
        ) : (
          <Empty>Choose two jobs, to see why B took longer or less long than A.</Empty>
        )}
      </Panel>
      {request.answer && <DiffSections diff={request.answer} />}
    </>
  );
}
