import type { Resource, Row } from "../api/types";
import { findColumn, isNumeric } from "../lib/columns";
import { words } from "../lib/format";
import type { Sort } from "../lib/sort";
import { Table, type TableColumn } from "./Table";
import { headingOf, Value } from "./Value";

export function rowColumns(resource: Resource, names: string[]): TableColumn<Row>[] {
  return [...new Set(names.flatMap((name) => findColumn(resource, name) ?? []))].map((column) => ({
    id: column.name,
    heading: headingOf(column),
    help: `${column.name}: ${column.help}`,
    className: isNumeric(column) ? "number" : column.name === "message" ? "long" : undefined,
    cell: (row) => <Value resource={resource} column={column} row={row} />,
  }));
}

/** Adds the key columns, which the links to the rows' pages need. */
export function columnsToFetch(resource: Resource, names: string[]): string {
  return [...new Set([...names, ...resource.key_columns])].join(",");
}

/** The same order as the CLI's: the largest objects first, and otherwise live rows first. */
export function defaultSort(resource: Resource): string {
  if (resource.name === "objects") return "-object_size";
  if (resource.name === "processes") return "-live,-cpu_percent";
  return findColumn(resource, "live") ? "-live" : "";
}

interface Props {
  resource: Resource;
  names: string[];
  rows: Row[];
  sort?: Sort[];
  onSort?: (sort: Sort[]) => void;
}

export function RowTable({ resource, names, ...rest }: Props) {
  return <Table label={words(resource.name)} columns={rowColumns(resource, names)} {...rest} />;
}
