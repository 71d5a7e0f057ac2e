// What a column means, taken from the server's catalog.

import type { Column, ColumnName, Resource, ResourceName, Row } from "../api/types";

/** Finds a column by any name that the server would accept for it. */
export function findColumn(resource: Resource, typed: string): Column | undefined {
  const name = typed.trim().toLowerCase().replaceAll("-", "_");
  return resource.columns.find(({ spellings }) => spellings.includes(name));
}

/** For the catalog's fields that are empty if the resource has no such column. */
export function valueIn(row: Row, column: ColumnName | ""): Row[ColumnName] {
  return column ? row[column] : undefined;
}

/** The resource whose page a value leads to. A text key, such as a submission id, names its row. */
export function linkTarget(resource: Resource, column: Column): ResourceName | null {
  const isTextKey = column.type === "text" && resource.key_columns.includes(column.name);
  return column.refers_to ?? (resource.id_column && isTextKey ? resource.name : null);
}

export function isNumeric(column: Column): boolean {
  return ["int", "real", "bytes", "duration"].includes(column.type);
}

/** Shortens an id exactly as the CLI does, so that the result can be typed there. */
export function shortId(resource: Resource | undefined, id: string): string {
  if (id.length !== resource?.id_length) return id;
  const run = "f".repeat(16);
  if (resource.name === "objects") {
    const ofConstructor = id.slice(2, 16) === run.slice(2) && id.slice(16, 24) !== run.slice(8);
    return ofConstructor
      ? `${id.slice(0, 2)}..${id.slice(16, 24)}..${id.slice(48)}`
      : `${id.slice(0, 8)}..${id.slice(40)}`;
  }
  if (resource.name !== "tasks") return id.slice(0, 8);
  if (!id.startsWith(run)) return id.slice(0, 12);
  const distinct = id.startsWith(run, 16) ? 40 : 16;
  return `ff..${id.slice(distinct, distinct + 8)}`;
}
