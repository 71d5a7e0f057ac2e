import { type CSSProperties, useEffect, useMemo, useState } from "react";
import type { Schemas } from "../../api/types";
import { TextForm } from "../../components/TextForm";
import { formatDuration } from "../../lib/format";
import { go, goInPlace, useRoute } from "../../lib/route";
import { useWidth } from "../../lib/useWidth";
import "../../styles/stacks.css";

const ROW_HEIGHT = 20;
const CALLERS_IN_VIEW = 4;
const NARROWEST_PX = 2;
const NARROWEST_NAMED_PX = 24;

type Profile = Schemas["FlameGraph"];
type Box = Profile["boxes"][number];

interface Frame extends Box {
  caller?: Frame;
  callees: Frame[];
}

function timeIn({ start_ms, end_ms }: Box): number {
  return end_ms - start_ms;
}

function treeOf({ boxes, total_ms }: Profile): Frame {
  const root: Frame = { name: "all", depth: 0, start_ms: 0, end_ms: total_ms, callees: [] };
  const open = [root];
  for (const box of boxes) {
    const frame = { ...box, depth: box.depth + 1, caller: open[box.depth], callees: [] };
    frame.caller?.callees.push(frame);
    open[frame.depth] = frame;
  }
  return root;
}

/** The frame with its callers, outermost first. */
function chainTo(frame: Frame): Frame[] {
  return frame.caller ? [...chainTo(frame.caller), frame] : [frame];
}

/** Follows the names for as far as this profile has them, as they may be from an earlier one. */
function frameAt(root: Frame, names: string[]): Frame {
  const callee = root.callees.find(({ name }) => name === names[0]);
  return callee ? frameAt(callee, names.slice(1)) : root;
}

function calleesWiderThan(ms: number, { callees }: Frame): Frame[] {
  return callees
    .filter((callee) => timeIn(callee) >= ms)
    .flatMap((callee) => [callee, ...calleesWiderThan(ms, callee)]);
}

function matches(frame: Frame, sought: string): boolean {
  return frame.depth > 0 && frame.name.toLowerCase().includes(sought.toLowerCase());
}

/** A match inside another match adds nothing. */
function timeInMatches(frame: Frame, sought: string): number {
  if (matches(frame, sought)) return timeIn(frame);
  return frame.callees.reduce((sum, callee) => sum + timeInMatches(callee, sought), 0);
}

/** The frames of one file share a colour. */
function hueOf(name: string): number {
  const file = /\(([^()]*):\d+\)$/.exec(name)?.[1] ?? name;
  return new TextEncoder().encode(file).reduce((hash, byte) => (hash * 31 + byte) % 53, 0);
}

/** Callers are above their callees, and a frame's width is its share of the time. */
export function FlameGraph({ profile }: { profile: Profile }) {
  const route = useRoute();
  const [box, width] = useWidth();
  const [pointed, setPointed] = useState<Frame>();
  const root = useMemo(() => treeOf(profile), [profile]);
  const zoomed = frameAt(root, route.all("zoom"));
  const sought = route.get("frame");
  const share = (ms: number) => `${((100 * ms) / timeIn(root)).toFixed(1)}%`;

  // The pointer changes the caption far more often than anything changes these.
  const { buttons, rows } = useMemo(() => {
    const perPixel = timeIn(zoomed) / Math.max(1, width);
    const shown = [...chainTo(zoomed), ...calleesWiderThan(NARROWEST_PX * perPixel, zoomed)];
    const button = (frame: Frame) => {
      const { name, depth, start_ms } = frame;
      const isNamed = timeIn(frame) >= NARROWEST_NAMED_PX * perPixel;
      const kind = depth <= 1 ? "outer" : "";
      const found = sought && (matches(frame, sought) ? "found" : "dimmed");
      const style = {
        top: depth * ROW_HEIGHT,
        left: `${Math.max(0, (100 * (start_ms - zoomed.start_ms)) / timeIn(zoomed))}%`,
        width: `${Math.min(100, (100 * timeIn(frame)) / timeIn(zoomed))}%`,
        "--hue": hueOf(name),
      } as CSSProperties;
      const zoom = () => {
        const names = chainTo(frame).map((one) => one.name);
        go(route.with({ zoom: names.slice(1) }));
      };
      return (
        <button
          key={`${depth} ${start_ms}`}
          className={`${kind} ${found || (depth < zoomed.depth ? "dimmed" : "")}`}
          style={style}
          aria-label={name}
          tabIndex={isNamed ? 0 : -1}
          onClick={zoom}
          onMouseEnter={() => setPointed(frame)}
          onFocus={() => setPointed(frame)}
        >
          {isNamed && name}
        </button>
      );
    };
    const deepest = shown.reduce((most, { depth }) => Math.max(most, depth), 0);
    return { buttons: shown.map(button), rows: deepest + 1 };
  }, [zoomed, width, sought, route]);

  useEffect(() => {
    // In a deep graph, the callers of a frame could otherwise fill the whole view.
    const top = (zoomed.depth - CALLERS_IN_VIEW) * ROW_HEIGHT;
    box.current?.parentElement?.scrollTo({ top });
  }, [box, zoomed]);

  const described = pointed && chainTo(pointed)[0] === root ? pointed : zoomed;
  const own = described.callees.reduce((ms, callee) => ms - timeIn(callee), timeIn(described));
  const foundMs = sought ? timeInMatches(root, sought) : 0;
  return (
    <>
      <TextForm
        key={sought}
        label="Find a function or a file"
        initial={sought}
        onSubmit={(frame) => goInPlace(route.with({ frame }))}
      >
        {sought && (
          <span role="status">
            {foundMs > 0 ? `Matches have ${share(foundMs)} of all the time` : "No frame matches"}
          </span>
        )}
        {zoomed !== root && <a href={route.with({ zoom: null })}>Show all</a>}
      </TextForm>
      <figure className="flame" aria-label="Flame graph">
        <figcaption>
          <code>{described.name}</code>
          <span className="muted">
            {formatDuration(timeIn(described))}, {share(timeIn(described))} of all
            {described.depth > 1 && `, ${share(Math.max(0, own))} in itself`}
          </span>
        </figcaption>
        <div className="flame-scroller" onMouseLeave={() => setPointed(undefined)}>
          <div ref={box} style={{ height: rows * ROW_HEIGHT }}>
            {buttons}
          </div>
        </div>
      </figure>
    </>
  );
}
