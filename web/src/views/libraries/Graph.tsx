import { type ReactNode, useEffect, useId } from "react";
import { useWidth } from "../../lib/useWidth";
import { layOut, type PlacedEdge } from "./graphLayout";

const GAP = 34;
const MARGIN = 5;
const NARROWEST_LANE = 166;
const WIDEST_LANE = 440;
// It has room for its name and its state on one line.
const WIDE_CARD = 300;

export interface GraphNode {
  id: string;
  /** The nodes that are further from the root. */
  children: string[];
  /** It has one line of text, where the others are cards. */
  isSmall?: boolean;
  /** A graph that is wider than the page is first scrolled to this node. */
  isInFocus?: boolean;
  /** Words on the arrows that lead into it. */
  inflow?: ReactNode;
  content: ReactNode;
}

interface Props {
  label: string;
  nodes: GraphNode[];
  /** Arrows point down: from the roots if those are on top, and otherwise to them. */
  roots: "top" | "bottom";
}

function heightOf(node: GraphNode | undefined, width: number): number {
  if (node?.isSmall) return 28;
  return width < WIDE_CARD ? 128 : 84;
}

export function Graph({ label, nodes, roots }: Props) {
  const [box, width] = useWidth();
  const arrow = useId();
  const { places, edges, layers, lanes } = layOut(nodes);
  const laneWidth = Math.min(WIDEST_LANE, Math.max(NARROWEST_LANE, Math.floor(width / lanes)));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const rowOf = (id: string) => {
    const layer = places.get(id)?.layer ?? 0;
    return roots === "top" ? layer : layers - 1 - layer;
  };
  // A row's cards grow into the lanes that it leaves free.
  const rowWidths = Array.from({ length: layers }, (_, row) => {
    const own = nodes
      .filter(({ id }) => rowOf(id) === row)
      .map(({ id }) => places.get(id)?.lane ?? 0);
    const taken = [...own, ...edges.flatMap(({ lane }) => lane ?? [])].sort((a, b) => a - b);
    const gaps = taken.slice(1).map((lane, index) => lane - (taken[index] ?? 0));
    const toSides = own.map((lane) => 2 * Math.min(lane + 0.5, lanes - lane - 0.5));
    return Math.max(
      laneWidth,
      Math.min(WIDEST_LANE, width, laneWidth * Math.min(...gaps, ...toSides)),
    );
  });
  const widthOf = (id: string) => rowWidths[rowOf(id)] ?? laneWidth;
  const rowHeights = Array<number>(layers).fill(0);
  for (const node of nodes) {
    const row = rowOf(node.id);
    rowHeights[row] = Math.max(rowHeights[row] ?? 0, heightOf(node, widthOf(node.id)));
  }
  const firstTop = nodes.some(({ id, inflow }) => inflow && rowOf(id) === 0) ? GAP : MARGIN;
  const rowTop = (row: number) =>
    rowHeights.slice(0, row).reduce((top, height) => top + height + GAP, firstTop);
  const xOf = (lane: number) => (lane + 0.5) * laneWidth;
  const boxOf = (id: string) => {
    const row = rowOf(id);
    const height = heightOf(byId.get(id), widthOf(id));
    const rowEnd = rowTop(row) + (rowHeights[row] ?? 0);
    const top = roots === "top" ? rowTop(row) : rowEnd - height;
    return { x: xOf(places.get(id)?.lane ?? 0), top, height, rowTop: rowTop(row), rowEnd };
  };
  const ends = ({ parent, child }: PlacedEdge) =>
    roots === "top" ? { from: parent, to: child } : { from: child, to: parent };
  const pathOf = (edge: PlacedEdge) => {
    const [from, to] = [boxOf(ends(edge).from), boxOf(ends(edge).to)];
    // Edges run sideways only in the gaps between rows.
    const [leaves, arrives] = [from.rowEnd + GAP / 4, to.rowTop - GAP * 0.75];
    const detour = edge.lane === undefined ? "" : `H${xOf(edge.lane)} V${arrives}`;
    return `M${from.x} ${from.top + from.height} V${leaves} ${detour} H${to.x} V${to.top - 1}`;
  };

  const focus =
    nodes.find(({ isInFocus }) => isInFocus) ?? nodes.find(({ id }) => !places.get(id)?.layer);
  const focusX = focus ? boxOf(focus.id).x : 0;
  useEffect(() => {
    box.current?.scrollTo({ left: focusX - width / 2 });
  }, [box, focusX, width]);

  const size = { width: lanes * laneWidth, height: rowTop(layers) - GAP + MARGIN };
  return (
    <div ref={box} className="graph" role="group" aria-label={label}>
      <div style={size}>
        <svg {...size} aria-hidden>
          <marker
            id={arrow}
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="5"
            markerHeight="5"
            orient="auto"
          >
            <polygon points="0,0 8,4 0,8" />
          </marker>
          {edges.map((edge, index) => (
            <path
              key={index}
              d={pathOf(edge)}
              markerEnd={`url(#${arrow})`}
              data-from={ends(edge).from}
              data-to={ends(edge).to}
            />
          ))}
        </svg>
        {nodes.map(({ id, inflow, content }) => {
          const { x, top, height } = boxOf(id);
          const left = x - widthOf(id) / 2 + MARGIN;
          return (
            <div
              key={id}
              className={widthOf(id) < WIDE_CARD ? "graph-node narrow" : "graph-node"}
              style={{ left, top, height, width: widthOf(id) - 2 * MARGIN }}
            >
              {inflow && <span className="inflow">{inflow}</span>}
              {content}
            </div>
          );
        })}
      </div>
    </div>
  );
}
