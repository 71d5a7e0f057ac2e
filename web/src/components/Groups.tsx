// Shows summaries. Each count is a link to the rows that it counts.

import type { Counts, Group, Resource, Summary } from "../api/types";
import { type Counted, EARLIER_ATTEMPTS, tallyOf } from "../lib/attempts";
import { useShortId } from "../lib/cluster";
import { findColumn } from "../lib/columns";
import { equals, filterValue } from "../lib/filters";
import { countOf, formatBytes, formatNumber, words } from "../lib/format";
import { viewLink } from "../lib/route";
import { inStateOrder, stateName, toneOf } from "../lib/states";
import { Table, type TableColumn } from "./Table";
import { headingOf } from "./Value";

export function rowsLink(resource: Resource, filters: string[]): string {
  return viewLink(resource.name, { filter: [...new Set(filters)] });
}

interface CountsProps {
  resource: Resource;
  filters: string[];
  group: Counted;
}

export function StateCounts({ resource, filters, group }: CountsProps) {
  const { states, earlier } = tallyOf(resource, filters, group);
  const badge = (text: string, tone: string, filter: string) => (
    <a key={filter} className={`badge ${tone}`} href={rowsLink(resource, [...filters, filter])}>
      {text}
    </a>
  );
  return (
    <span className="counts">
      {inStateOrder(states).map(([state, count]) => {
        const name = stateName(resource, state);
        return badge(
          `${formatNumber(count)} ${name}`,
          toneOf(name),
          equals(resource.state_column, state),
        );
      })}
      {earlier > 0 && badge(countOf(earlier, "earlier attempt"), "quiet", EARLIER_ATTEMPTS)}
    </span>
  );
}

function Progress({ resource, states }: { resource: Resource; states: Counts }) {
  return (
    <span className="bar" aria-hidden>
      {inStateOrder(states).map(([state, count]) => (
        <i key={state} className={toneOf(stateName(resource, state))} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

export type NamedGroup = [key: string, group: Group];

export function largestFirst({ summary }: Summary): NamedGroup[] {
  if (summary.summary_by === "lineage") return [];
  return Object.entries<Group>(summary.summary).sort(([, a], [, b]) => b.count - a.count);
}

interface Props {
  resource: Resource;
  filters: string[];
  by: string;
  groups: NamedGroup[];
}

export function GroupTable({ resource, filters, by, groups }: Props) {
  const shortId = useShortId();
  const column = findColumn(resource, by);
  const spellings = new Map<string, number>();
  for (const [key] of groups)
    spellings.set(key.toLowerCase(), (spellings.get(key.toLowerCase()) ?? 0) + 1);
  // `=` ignores letter case, so groups that differ only in case need a pair of exact comparisons.
  const filtersOf = (key: string) =>
    spellings.get(key.toLowerCase()) !== 1
      ? [...filters, `${by}>=${filterValue(key)}`, `${by}<=${filterValue(key)}`]
      : [...filters, equals(by, key)];
  const nameOf = (key: string) => (column?.refers_to ? shortId(column.refers_to, key) : key);
  const columns: TableColumn<NamedGroup>[] = [
    {
      id: "key",
      heading: column ? headingOf(column) : by,
      cell: ([key]) => (key ? <span title={key}>{nameOf(key)}</span> : <i>none</i>),
    },
    {
      id: "count",
      heading: words(resource.name),
      className: "number",
      cell: ([key, group]) => (
        <a href={rowsLink(resource, filtersOf(key))}>
          {formatNumber(tallyOf(resource, filtersOf(key), group).count)}
        </a>
      ),
    },
    resource.name === "objects"
      ? {
          id: "size",
          heading: "size",
          className: "number",
          cell: ([, group]) => "total_size_bytes" in group && formatBytes(group.total_size_bytes),
        }
      : {
          id: "progress",
          heading: "progress",
          cell: ([key, group]) => (
            <Progress
              resource={resource}
              states={tallyOf(resource, filtersOf(key), group).states}
            />
          ),
        },
    {
      id: "states",
      heading: "by state",
      className: "long",
      cell: ([key, group]) => (
        <StateCounts resource={resource} filters={filtersOf(key)} group={group} />
      ),
    },
  ];
  return <Table label={`${words(resource.name)} by ${by}`} columns={columns} rows={groups} />;
}
