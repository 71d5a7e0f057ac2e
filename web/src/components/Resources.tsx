import type { Counts, Holder, ResourceUse, Usage } from "../api/types";
import type { RequestState } from "../api/useAnswer";
import { equals } from "../lib/filters";
import { countOf, formatAmount, formatAmounts, formatBytes, formatNumber } from "../lib/format";
import { viewLink } from "../lib/route";
import { Answered, Empty } from "./Answered";
import { Panel } from "./Panel";
import { Table } from "./Table";
import { IdLink } from "./Value";

const MAX_SHOWN = 8;

type Metered = Pick<ResourceUse, "used" | "idle" | "total">;
type Holding = Pick<Holder, "kind" | "name" | "count" | "resources">;

export function Meter({ name, use }: { name: string; use: Metered }) {
  const percent = (amount: number) => `${Math.min(100, (100 * amount) / (use.total || 1))}%`;
  const amount = (value: number) => formatAmount(name, value);
  return (
    <span className="meter">
      <span className="bar" aria-hidden>
        {use.used > 0 && <i className="active" style={{ width: percent(use.used) }} />}
        {use.idle > 0 && <i className="waiting" style={{ width: percent(use.idle) }} />}
      </span>
      {amount(use.used)} of {amount(use.total)}
      {use.idle > 0 && `, ${amount(use.idle)} reserved and idle`}
    </span>
  );
}

/** Leaves out Ray's per-node resources, and gives the object store's measured use. */
function usesOf({ resources, object_store }: Usage): [string, Metered][] {
  const store = { used: object_store.used_bytes, total: object_store.capacity_bytes, idle: 0 };
  return Object.entries({ ...resources, object_store_memory: store }).filter(
    ([name, use]) => !name.startsWith("node:") && use.total > 0,
  );
}

/** Sums the holders by function or class, over all nodes. */
function merged(holders: Holder[]): Holding[] {
  const byName = new Map<string, Holding>();
  for (const { kind, name, count, resources } of holders) {
    const none = Object.create(null) as Counts;
    const sum = byName.get(`${kind} ${name}`) ?? { kind, name, count: 0, resources: none };
    sum.count += count;
    for (const [resource, amount] of Object.entries(resources))
      sum.resources[resource] = (sum.resources[resource] ?? 0) + amount * count;
    byName.set(`${kind} ${name}`, sum);
  }
  const weight = ({ resources }: Holding) => (resources.GPU ?? 0) * 1e6 + (resources.CPU ?? 0);
  return [...byName.values()].sort((a, b) => weight(b) - weight(a));
}

const ON_A_WORKER = "last_state=SUBMITTED_TO_WORKER,GETTING_AND_PINNING_ARGS,RUNNING";

function holderLink({ kind, name }: Holding): string {
  // If the server does not know a holder's name yet, it sends a placeholder in parentheses.
  if (name.startsWith("(")) return viewLink(`${kind}s`, { filter: "live=true" });
  return kind === "actor"
    ? viewLink("actors", { filter: [equals("class_name", name), "live=true", "node_id!="] })
    : viewLink("tasks", { filter: [equals("name", name), ON_A_WORKER] });
}

function More({ count }: { count: number }) {
  if (count <= MAX_SHOWN) return null;
  return <p className="muted">{formatNumber(count - MAX_SHOWN)} more: see the command above.</p>;
}

function Waiting({ usage }: { usage: Usage }) {
  const lines = [
    ...usage.demand.map(({ count, resources, infeasible }) => (
      <>
        <span className={infeasible ? "badge bad" : "badge waiting"}>
          {infeasible ? "no node fits" : "waiting"}
        </span>
        {countOf(count, "request")} for {formatAmounts(resources) || "a worker"}
      </>
    )),
    ...usage.pending_placement_groups.map(({ placement_group_id, name, bundles }) => (
      <>
        <span className="badge waiting">waiting</span>
        placement group {name} <IdLink view="placement_groups" id={placement_group_id} />
        {countOf(bundles.length, "bundle")}
      </>
    )),
  ];
  return (
    <>
      {lines.slice(0, MAX_SHOWN).map((content, index) => (
        <p key={index} className="toolbar">
          {content}
        </p>
      ))}
      <More count={lines.length} />
    </>
  );
}

function UsageDetail({ usage }: { usage: Usage }) {
  const uses = usesOf(usage);
  const holders = merged(usage.holders ?? []);
  const spilled = usage.object_store.spilled_bytes;
  if (uses.length === 0) return <Empty>No node has reported its resources.</Empty>;
  return (
    <>
      <dl className="fields">
        {uses.map(([name, use]) => (
          <div key={name}>
            <dt>{name === "object_store_memory" ? "object store" : name}</dt>
            <dd>
              <Meter name={name} use={use} />
              {name === "object_store_memory" && spilled > 0 && `, ${formatBytes(spilled)} spilled`}
            </dd>
          </div>
        ))}
      </dl>
      {holders.length > 0 && (
        <Table
          label="Holders"
          rows={holders.slice(0, MAX_SHOWN)}
          columns={[
            { id: "name", heading: "held by", cell: ({ name }) => name },
            {
              id: "count",
              heading: "count",
              cell: (holder) => (
                <a href={holderLink(holder)}>{countOf(holder.count, holder.kind)}</a>
              ),
            },
            { id: "held", heading: "in all", cell: ({ resources }) => formatAmounts(resources) },
          ]}
        />
      )}
      <More count={holders.length} />
      <Waiting usage={usage} />
    </>
  );
}

export function Resources({ request }: { request: RequestState<Usage> }) {
  return (
    <Panel title="Resources" command={{ words: ["resources", "--detail"] }}>
      <Answered request={request}>{(usage) => <UsageDetail usage={usage} />}</Answered>
    </Panel>
  );
}
