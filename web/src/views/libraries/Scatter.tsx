import { textOf } from "../../lib/format";
import { useWidth } from "../../lib/useWidth";
import { formatFigure, formatValue } from "./numbers";

const HEIGHT = 140;
const [TOP, BOTTOM, LEFT, RIGHT] = [10, 24, 58, 6];
const INSET = 14;
const CHARACTER_WIDTH = 6.5;
// Learning rates and the like are searched by powers of ten.
const RATIO_FOR_LOGARITHMS = 50;

export interface Dot {
  name: string;
  link: string;
  x: unknown;
  y: number;
  tone: string;
  isMain: boolean;
}

interface Axis {
  /** From 0 to 1. */
  place: (value: unknown) => number;
  ticks: { value: unknown; label: string }[];
  isLog?: boolean;
}

function numberAxis(values: number[], wantsLog: (ratio: number) => boolean): Axis {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isLog = least > 0 && wantsLog(most / least);
  const scaled = isLog ? Math.log : Number;
  const length = scaled(most) - scaled(least);
  return {
    place: (value) => (length > 0 ? (scaled(Number(value)) - scaled(least)) / length : 0.5),
    ticks: [...new Set([least, most])].map((value) => ({ value, label: formatFigure(value) })),
    isLog,
  };
}

function choiceAxis(values: unknown[], width: number): Axis {
  const choices = [...new Set(values.map(textOf))].sort();
  const room = Math.floor(width / choices.length / CHARACTER_WIDTH) - 1;
  const cut = (text: string) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
  return {
    place: (value) => (choices.indexOf(textOf(value)) + 0.5) / choices.length,
    ticks: room < 3 ? [] : choices.map((value) => ({ value, label: cut(value || "None") })),
  };
}

/** One dot for each trial. A parameter that is no number gets a column for each of its values. */
export function Scatter({ title, dots, isLog }: { title: string; dots: Dot[]; isLog: boolean }) {
  const [box, width] = useWidth();
  const inner = width - LEFT - RIGHT - 2 * INSET;
  const xs = dots.map(({ x }) => x);
  const isOfNumbers = xs.every((x) => typeof x === "number");
  const across = isOfNumbers
    ? numberAxis(xs, (ratio) => ratio >= RATIO_FOR_LOGARITHMS)
    : choiceAxis(xs, inner);
  const up = numberAxis(
    dots.map(({ y }) => y),
    () => isLog,
  );
  const xOf = (value: unknown) => LEFT + INSET + across.place(value) * inner;
  const yOf = (value: unknown) => TOP + (1 - up.place(value)) * (HEIGHT - TOP - BOTTOM);
  return (
    <figure className="chart scatter" aria-label={title}>
      <h3 title={title}>
        {title} {across.isLog && <span className="muted">log</span>}
      </h3>
      <div ref={box}>
        {dots.length > 0 && width > 0 && (
          <svg width={width} height={HEIGHT}>
            {up.ticks.map(({ value, label }, index) => (
              <g key={index}>
                <line x1={LEFT} x2={width - RIGHT} y1={yOf(value)} y2={yOf(value)} />
                <text x={LEFT - 5} y={yOf(value) + 4} textAnchor="end">
                  {label}
                </text>
              </g>
            ))}
            {across.ticks.map(({ value, label }, index) => (
              <text
                key={index}
                x={xOf(value) + (isOfNumbers && index > 0 ? INSET : 0)}
                y={HEIGHT - 4}
                textAnchor={isOfNumbers && index > 0 ? "end" : "middle"}
              >
                {label}
              </text>
            ))}
            {dots
              .toSorted((a, b) => Number(a.isMain) - Number(b.isMain))
              .map(({ name, link, x, y, tone, isMain }) => (
                <a key={name} href={link} className={tone} aria-current={isMain} tabIndex={-1}>
                  <title>{`${name}: ${formatFigure(y)} at ${formatValue(x)}`}</title>
                  <circle cx={xOf(x)} cy={yOf(y)} r={isMain ? 5.5 : 4} />
                </a>
              ))}
          </svg>
        )}
      </div>
    </figure>
  );
}
