// The episodes of findings over time. Any place on it leads to the cluster at that moment.

import { type MouseEvent, useState } from "react";
import type { Answer, Period } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { countOf, formatClock, formatTick, formatTime } from "../lib/format";
import { go, useRoute, viewLink } from "../lib/route";
import { useWidth } from "../lib/useWidth";
import { Answered, Note } from "./Answered";
import { SEVERITY_TONES } from "./Findings";
import "../styles/episodes.css";

const MAX_EPISODES = 500;
const MAX_LANES = 7;
const NARROWEST_PX = 6;
const TICK_SPACE = 90;
const TICK_STEPS_S = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400];
const SEVERITIES = ["error", "warning", "info"] as const;

interface Episode {
  id: string;
  code: string;
  severity: (typeof SEVERITIES)[number];
  summary: string;
  from: number;
  /** The last time at which it counts as found. */
  to: number;
  isOver: boolean;
}

function episodesIn({ rows }: Answer<"findings">, period: Period): Episode[] {
  return rows
    .map((row): Episode => {
      const over = row.end_time_ms ?? row.missing_since_ms;
      const from = row.start_time_ms ?? 0;
      return {
        id: row.finding_id ?? "",
        code: row.code ?? "",
        severity: SEVERITIES.find((one) => one === row.severity) ?? "info",
        summary: row.summary ?? "",
        from,
        // The latest check may be a moment later than the period's end.
        to: Math.max(from, over ? over - 1 : period.to_ms),
        isOver: !!over,
      };
    })
    .filter(({ to }) => to >= period.from_ms);
}

/** A lane for each code, with the gravest first. The last lane may hold several. */
function lanesOf(episodes: Episode[]): [string, Episode[]][] {
  const rank = ({ severity }: Episode) => SEVERITIES.indexOf(severity);
  const sorted = [...episodes].sort((a, b) => rank(a) - rank(b) || a.code.localeCompare(b.code));
  const codes = [...new Set(sorted.map(({ code }) => code))];
  const own = codes.length > MAX_LANES ? codes.slice(0, MAX_LANES - 1) : codes;
  // What is drawn last lies on top.
  sorted.reverse();
  const lanes = own.map((name): [string, Episode[]] => {
    return [name, sorted.filter(({ code }) => code === name)];
  });
  const others = sorted.filter(({ code }) => !own.includes(code));
  if (others.length > 0) lanes.push([countOf(codes.length - own.length, "other"), others]);
  return lanes;
}

/** Round times of the browser's zone, and the step between them. */
function ticksOf({ from_ms, to_ms }: Period, width: number): [number[], number] {
  const least = ((to_ms - from_ms) * TICK_SPACE) / Math.max(width, TICK_SPACE) / 1000;
  const day = 86_400;
  const step = 1000 * (TICK_STEPS_S.find((one) => one >= least) ?? Math.ceil(least / day) * day);
  const zone = new Date(from_ms).getTimezoneOffset() * 60_000;
  const first = Math.ceil((from_ms - zone) / step) * step + zone;
  const count = Math.floor((to_ms - first) / step) + 1;
  return [Array.from({ length: count }, (_, index) => first + index * step), step];
}

interface Props {
  period: Period;
  /** A time to mark. */
  at?: number;
}

function Strip({ episodes, period, at }: Props & { episodes: Episode[] }) {
  const last = useRoute().get("last");
  const [axis, width] = useWidth();
  const [pointedAt, setPointedAt] = useState<number>();
  const length = period.to_ms - period.from_ms;
  const place = (ms: number) => Math.max(0, Math.min(100, (100 * (ms - period.from_ms)) / length));
  const linkTo = (ms: number) => viewLink("moment", { at: ms, last });
  const timeUnder = ({ clientX }: MouseEvent) => {
    const left = axis.current?.getBoundingClientRect().left ?? 0;
    return period.from_ms + Math.round(length * Math.max(0, Math.min(1, (clientX - left) / width)));
  };
  const bar = ({ id, code, severity, summary, from, to, isOver }: Episode) => {
    const when = `${formatTime(from)} ${isOver ? `to ${formatClock(to)}` : "onwards"}`;
    const open = (event: MouseEvent) => {
      event.stopPropagation();
      // A key, or a click for another tab, follows the link to the episode's end.
      if (event.detail === 0 || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      // A short episode is drawn wider than it was.
      go(linkTo(Math.max(from, Math.min(to, timeUnder(event)))));
    };
    return (
      <a
        key={id}
        className={SEVERITY_TONES[severity]}
        href={linkTo(to)}
        aria-label={`${code}, ${when}`}
        title={`${severity}, ${when}\n${summary}`}
        style={{
          right: `min(${100 - place(to)}%, 100% - ${NARROWEST_PX}px)`,
          minWidth: NARROWEST_PX,
          width: `${place(to) - place(from)}%`,
        }}
        onClick={open}
      />
    );
  };
  const lanes = lanesOf(episodes);
  const [ticks, step] = ticksOf(period, width);
  const isMarked = at !== undefined && at >= period.from_ms;
  return (
    <figure className="episodes" aria-label="Findings over time">
      <figcaption>
        <h3>The cluster’s findings</h3>
        <span className="muted">
          {pointedAt ? `See the cluster at ${formatClock(pointedAt)}` : "Click a moment to see it"}
        </span>
      </figcaption>
      {lanes.length > 0 && (
        <ul>
          {lanes.map(([name]) => (
            <li key={name} title={name}>
              {name}
            </li>
          ))}
        </ul>
      )}
      <div
        className="episode-lanes"
        onClick={(event) => go(linkTo(timeUnder(event)))}
        onMouseMove={(event) => setPointedAt(timeUnder(event))}
        onMouseLeave={() => setPointedAt(undefined)}
      >
        {lanes.map(([name, ofLane]) => (
          <div key={name}>{ofLane.map(bar)}</div>
        ))}
        {lanes.length === 0 && <div className="muted">None was recorded in this period</div>}
        {pointedAt && <i style={{ left: `${place(pointedAt)}%` }} />}
        {isMarked && <i className="marked" style={{ left: `${place(at)}%` }} />}
      </div>
      <div ref={axis} className="episode-axis" aria-hidden>
        {ticks.map((ms) => (
          <span key={ms} style={{ left: `${place(ms)}%`, translate: `-${place(ms)}%` }}>
            {formatTick(ms, step)}
          </span>
        ))}
      </div>
    </figure>
  );
}

/** Loads at once, and is drawn when its period is known. */
export function FindingStrip({ period, at }: Partial<Props>) {
  const request = useAnswer("findings", {
    columns: "finding_id,code,severity,summary,start_time_ms,end_time_ms,missing_since_ms",
    sort: "-live,-end_time_ms",
    limit: MAX_EPISODES,
    paging: "false",
  });
  if (!period) return null;
  const show = (answer: Answer<"findings">) => {
    const earliestEnd = answer.rows.at(-1)?.end_time_ms ?? Infinity;
    return (
      <>
        <Strip episodes={episodesIn(answer, period)} {...{ period, at }} />
        {answer.matched > answer.rows.length && earliestEnd > period.from_ms && (
          <Note mark="Partial">
            Only the latest {MAX_EPISODES} findings are drawn.{" "}
            <a href={viewLink("findings")}>List them all</a>
          </Note>
        )}
      </>
    );
  };
  return <Answered request={request}>{show}</Answered>;
}
