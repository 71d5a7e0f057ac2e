import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import type { Period } from "../api/types";
import { formatClock, formatTick } from "../lib/format";
import { useObservable } from "../lib/observable";
import { theme, themeValue } from "../lib/theme";
import { useWidth } from "../lib/useWidth";

const HEIGHT = 130;
const BYTE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);

export interface Line {
  label: string;
  tone: string;
  points: [timeMs: number, value: number | null][];
}

interface Props {
  title: string;
  period: Period;
  lines: Line[];
  format: (value: number) => string;
  /** The y axis reaches at least this value. */
  top?: number;
  inBytes?: boolean;
}

function plotOptions({
  period,
  lines,
  format,
  top = 1,
  inBytes,
}: Props): Omit<uPlot.Options, "width"> {
  const axis = {
    stroke: themeValue("muted"),
    font: `11px ${themeValue("font")}`,
    grid: { stroke: themeValue("line"), width: 1 },
    ticks: { show: false },
  };
  return {
    height: HEIGHT,
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, sync: { key: "charts" } },
    scales: {
      x: { range: [period.from_ms, period.to_ms] },
      y: { range: (_plot, _least, most) => [0, Math.max(top, most * 1.05)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 70,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((ms) => formatTick(ms, step)),
      },
      {
        ...axis,
        size: inBytes ? 66 : 46,
        space: 24,
        ...(inBytes && { incrs: BYTE_STEPS }),
        values: (_plot, ticks) => ticks.map((value) => format(value).replace(".0 ", " ")),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }, index) => ({
        stroke: themeValue(tone),
        fill: index === 0 ? `${themeValue(tone)}22` : undefined,
        width: 1.5,
        // A line that stays at zero is hidden, as it would only cover the first line.
        show: index === 0 || lines[index]?.points.some(([, value]) => value) === true,
        points: { show: lines[index]?.points.length === 1 },
      })),
    ],
  };
}

export function Chart(props: Props) {
  const { title, lines, format } = props;
  const [box, width] = useWidth();
  const [pointedAt, setPointedAt] = useState<number>();
  const themeName = useObservable(theme);
  const latestProps = useRef(props);
  latestProps.current = props;
  const content = JSON.stringify([props.period.to_ms, lines]);

  useEffect(() => {
    if (!box.current || width === 0) return;
    const drawn = latestProps.current;
    const data = uPlot.join(
      drawn.lines.map(({ points }) => [points.map(([ms]) => ms), points.map(([, value]) => value)]),
    );
    const setCursor = [({ cursor }: uPlot) => setPointedAt(data[0][cursor.idx ?? -1])];
    const plot = new uPlot(
      { ...plotOptions(drawn), width, hooks: { setCursor } },
      data,
      box.current,
    );
    return () => plot.destroy();
  }, [box, width, content, themeName]);

  const reading = ({ points }: Line) => {
    const point = points.findLast(([ms]) => pointedAt === undefined || ms <= pointedAt + 500);
    return typeof point?.[1] === "number" ? format(point[1]) : "–";
  };
  const hasData = lines.some(({ points }) => points.some(([, value]) => value !== null));
  return (
    <figure className="chart" aria-label={title}>
      <figcaption>
        <h3>
          {title} {pointedAt && <span className="muted">{formatClock(pointedAt)}</span>}
        </h3>
        {lines.map((line) => (
          <span key={line.label} className={`key ${line.tone}`}>
            {line.label} <b>{reading(line)}</b>
          </span>
        ))}
      </figcaption>
      <div ref={box} className="plot">
        {!hasData && <span className="muted">No samples in this period</span>}
      </div>
    </figure>
  );
}
