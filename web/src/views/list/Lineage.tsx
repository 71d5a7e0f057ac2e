import type { Schemas } from "../../api/types";
import { IdLink } from "../../components/Value";
import { formatNumber } from "../../lib/format";
import { inStateOrder, toneOf } from "../../lib/states";

const MAX_SIBLINGS = 200;

/** Who submitted what. A node's counts include the attempts of all that are below it. */
export function Lineage({ nodes }: { nodes: Schemas["LineageNode"][] }) {
  return (
    <ul className="lineage">
      {nodes.slice(0, MAX_SIBLINGS).map(({ name, instances, link, state_counts, children }, at) => (
        <li key={at}>
          <p className="toolbar">
            <strong>{name}</strong>
            {link ? <IdLink view={`${link.type}s`} id={link.id} /> : `× ${formatNumber(instances)}`}
            <span className="counts">
              {inStateOrder(state_counts).map(([state, count]) => (
                <span key={state} className={`badge ${toneOf(state)}`}>
                  {formatNumber(count)} {state}
                </span>
              ))}
            </span>
          </p>
          {children.length > 0 && <Lineage nodes={children} />}
        </li>
      ))}
      {nodes.length > MAX_SIBLINGS && (
        <li className="muted">{formatNumber(nodes.length - MAX_SIBLINGS)} more</li>
      )}
    </ul>
  );
}
