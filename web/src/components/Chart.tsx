import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import type { Period } from "../api/types";
import { formatClock, formatNumber } from "../lib/format";
import { useObservable } from "../lib/observable";
import { theme } from "../lib/theme";
import { useWidth } from "../lib/useWidth";
import { type Line, plotData, type Plotted, plotOptions, SERIES_TONES } from "./ChartOptions";

export type { Line };

interface Props extends Plotted {
  title: string;
  /** Below the plot, many keys leave it level with its neighbours. */
  legend?: "above" | "below";
  /** What to say if no line has a value. */
  whenEmpty?: string;
  /** If this is given, dragging over the plot chooses a period. */
  onZoom?: (period: Period) => void;
}

/** The look of one of many lines that have no colour of their own. The first 30 all differ. */
export function seriesStyle(index: number): Pick<Line, "tone" | "dash"> {
  return {
    tone: `series-${index % SERIES_TONES}`,
    dash: ([undefined, "dashed", "dotted"] as const)[Math.floor(index / SERIES_TONES) % 3],
  };
}

export function keyClass({ tone, dash }: Pick<Line, "tone" | "dash">): string {
  return `key ${tone} ${dash ?? ""}`.trim();
}

export function Chart(props: Props) {
  const { title, period, lines, format, height, legend = "above" } = props;
  const [box, width] = useWidth();
  const [pointedAt, setPointedAt] = useState<number>();
  const [nearest, setNearest] = useState<number>();
  const themeName = useObservable(theme);
  const plot = useRef<uPlot>(null);
  const latestProps = useRef(props);
  latestProps.current = props;
  const content = JSON.stringify([period?.from_ms, period?.to_ms, props.scale, lines]);

  useEffect(() => {
    const drawn = latestProps.current;
    if (!box.current || width === 0 || drawn.lines.length === 0) return;
    const data = plotData(drawn);
    const zoom = (self: uPlot) => {
      const at = (left: number) => Math.round(self.posToVal(left, "x"));
      const { left, width } = self.select;
      if (width > 0) latestProps.current.onZoom?.({ from_ms: at(left), to_ms: at(left + width) });
    };
    const hooks: uPlot.Hooks.Arrays = {
      setCursor: [({ cursor }) => setPointedAt(data[0][cursor.idx ?? -1])],
      setSeries: [(_self, series) => setNearest(series ? series - 1 : undefined)],
      setSelect: [zoom],
    };
    const options = plotOptions(drawn, drawn.onZoom !== undefined);
    const made = new uPlot({ ...options, width, hooks }, data, box.current);
    plot.current = made;
    return () => {
      plot.current = null;
      made.destroy();
    };
  }, [box, width, content, themeName]);

  const reading = ({ points }: Line) => {
    const until = pointedAt === undefined ? Infinity : pointedAt + (period ? 500 : 0);
    // A run that stopped at an earlier step has no value at this one.
    const isOver = !period && pointedAt !== undefined && pointedAt > (points.at(-1)?.[0] ?? 0);
    const value = points.findLast(([x]) => x <= until)?.[1];
    return typeof value === "number" && !isOver ? format(value) : "–";
  };
  const focus = (series: number | null) => {
    if (legend === "below") plot.current?.setSeries(series, { focus: true });
  };
  const keys = lines.map((line, index) => (
    <span
      key={index}
      className={keyClass(line)}
      title={line.label}
      aria-current={legend === "below" && index === nearest ? true : undefined}
      onPointerEnter={() => focus(index + 1)}
      onPointerLeave={() => focus(null)}
    >
      <span>{line.label}</span> <b>{reading(line)}</b>
    </span>
  ));
  const pointed = (x: number) =>
    period ? formatClock(x) : `${props.stepName ?? "step"} ${formatNumber(x)}`;
  const hasData = lines.some(({ points }) => points.some(([, value]) => value !== null));
  return (
    <figure className="chart" aria-label={title}>
      <figcaption>
        <h3>
          {title} {pointedAt !== undefined && <span className="muted">{pointed(pointedAt)}</span>}
        </h3>
        {legend === "above" && keys}
      </figcaption>
      <div ref={box} className="plot" style={{ height }}>
        {!hasData && (
          <span className="muted">{props.whenEmpty ?? "No samples in this period"}</span>
        )}
      </div>
      {legend === "below" && <div className="legend">{keys}</div>}
    </figure>
  );
}
