// Places a directed graph in layers and lanes, as a tree that grows from its roots.

export interface Place {
  layer: number;
  /** It may be fractional, as a node is centred on its children. */
  lane: number;
}

export interface PlacedEdge {
  parent: string;
  child: string;
  /** An edge that does not lead to the next layer has a lane of its own, clear of all nodes. */
  lane?: number;
}

export interface Layout {
  places: Map<string, Place>;
  edges: PlacedEdge[];
  layers: number;
  lanes: number;
}

/** Each node's longest distance from a root. The edge that closes a cycle does not count. */
function layersOf(children: Map<string, string[]>, rootsFirst: string[]): Map<string, number> {
  const seen = new Set<string>();
  const finished: string[] = [];
  const visit = (id: string) => {
    if (seen.has(id)) return;
    seen.add(id);
    children.get(id)?.forEach(visit);
    finished.push(id);
  };
  rootsFirst.forEach(visit);
  const layers = new Map<string, number>();
  const wanted = new Map<string, number>();
  for (const id of finished.reverse()) {
    const layer = wanted.get(id) ?? 0;
    layers.set(id, layer);
    for (const child of children.get(id) ?? [])
      wanted.set(child, Math.max(wanted.get(child) ?? 0, layer + 1));
  }
  return layers;
}

export function layOut(nodes: { id: string; children: string[] }[]): Layout {
  const ids = new Set(nodes.map(({ id }) => id));
  const children = new Map(
    nodes.map((node) => [node.id, [...new Set(node.children)].filter((id) => ids.has(id))]),
  );
  const hasParent = new Set([...children.values()].flat());
  const rootsFirst = [...ids].sort((a, b) => Number(hasParent.has(a)) - Number(hasParent.has(b)));
  const layers = layersOf(children, rootsFirst);
  const layout: Layout = { places: new Map(), edges: [], layers: 0, lanes: 0 };
  const place = (parent: string): number => {
    const layer = layers.get(parent) ?? 0;
    const at = { layer, lane: 0 };
    layout.places.set(parent, at);
    const own = children.get(parent) ?? [];
    const adjacent = own.filter((child) => layers.get(child) === layer + 1);
    const below = adjacent.flatMap((child) => (layout.places.has(child) ? [] : place(child)));
    at.lane = below.length > 0 ? ((below[0] ?? 0) + (below.at(-1) ?? 0)) / 2 : layout.lanes++;
    for (const child of own)
      layout.edges.push({
        parent,
        child,
        ...(!adjacent.includes(child) && { lane: layout.lanes++ }),
      });
    layout.layers = Math.max(layout.layers, layer + 1);
    return at.lane;
  };
  for (const id of rootsFirst) if (!layout.places.has(id)) place(id);
  return layout;
}
