import { formatDuration } from "../../lib/format";
import { type Part, partLabel, partLink, partMeaning, percent, type Run } from "./figures";
import { LongTable, MaybeLink } from "./LongTable";

interface Props {
  run: Run;
  toneOf: (part: Pick<Part, "kind" | "name">) => string;
}

/** The parts of the wall time in one bar, whose full width stands for `fullMs`. */
export function WallTimeBar({ run, toneOf, fullMs = run.wall_ms }: Props & { fullMs?: number }) {
  return (
    <div className="wall-time" role="group" aria-label={`Wall time of job ${run.job_id}`}>
      {run.wall_time.map((part) => {
        const text = `${partLabel(part)}, ${formatDuration(part.ms)} (${percent(part.ms, run.wall_ms)})`;
        return (
          <a
            key={`${part.kind} ${part.name}`}
            className={toneOf(part)}
            style={{ width: percentOf(part.ms, fullMs) }}
            href={partLink(run, part)}
            title={text}
            aria-label={text}
          >
            <span>{part.kind === "no task" ? part.name : partLabel(part)}</span>
          </a>
        );
      })}
    </div>
  );
}

/** A length for CSS. */
export function percentOf(part: number, whole: number): string {
  return `${(100 * part) / Math.max(1, whole)}%`;
}

export function PartName({ run, toneOf, part }: Props & { part: Pick<Part, "kind" | "name"> }) {
  return (
    <span className={`key part ${toneOf(part)}`} title={partMeaning(part) ?? part.name}>
      <MaybeLink to={partLink(run, part)}>{partLabel(part)}</MaybeLink>
    </span>
  );
}

export function WallTimeTable({ run, toneOf }: Props) {
  return (
    <LongTable
      id="parts"
      label="Parts of the wall time"
      rows={run.wall_time}
      columns={[
        { id: "name", heading: "part", cell: (part) => <PartName {...{ run, toneOf, part }} /> },
        { id: "time", heading: "time", className: "number", cell: ({ ms }) => formatDuration(ms) },
        {
          id: "share",
          heading: "share",
          className: "number",
          cell: ({ ms }) => percent(ms, run.wall_ms),
        },
        {
          id: "meaning",
          heading: "",
          className: "meaning",
          cell: (part) => partMeaning(part),
        },
      ]}
    />
  );
}
