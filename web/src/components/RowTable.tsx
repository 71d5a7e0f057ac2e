import type { Resource, Row } from "../api/types";
import { findColumn } from "../lib/filters";
import { words } from "../lib/format";
import { type Sort, Table, type TableColumn } from "./Table";
import { headingOf, isNumeric, Value } from "./Value";

export function rowColumns(resource: Resource, names: string[]): TableColumn<Row>[] {
  return [...new Set(names.flatMap((name) => findColumn(resource, name) ?? []))].map((column) => ({
    id: column.name,
    heading: headingOf(column),
    help: `${column.name}: ${column.help}`,
    className: isNumeric(column) ? "number" : column.name === "message" ? "long" : undefined,
    cell: (row) => <Value resource={resource} column={column} row={row} />,
  }));
}

/** With those that the rows' links need. */
export function columnsToAsk(resource: Resource, names: string[]): string {
  return [...names, ...(resource.name === "tasks" ? ["attempt_number"] : [])].join(",");
}

/** As in the CLI. */
export function defaultSort(resource: Resource): string {
  if (resource.name === "objects") return "-object_size";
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
