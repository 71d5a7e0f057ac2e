import { pageOf, Pager, usePageNumber } from "../../components/Pager";
import type { TableColumn } from "../../components/Table";
import { textOf } from "../../lib/format";
import { go, useRoute } from "../../lib/route";
import { parseSort, type Sort, sortKeys } from "../../lib/sort";
import { inNaturalOrder } from "./numbers";

export interface Sortable<T> extends TableColumn<T> {
  value: (row: T) => unknown;
}

/** Numbers come before texts, such as "nan", and those before nothing, in either direction. */
function compare(a: unknown, b: unknown, desc: boolean): number {
  const kindOf = (value: unknown) => (typeof value === "number" ? 0 : textOf(value) ? 1 : 2);
  if (kindOf(a) !== kindOf(b)) return kindOf(a) - kindOf(b);
  const order =
    typeof a === "number" && typeof b === "number" ? a - b : inNaturalOrder(textOf(a), textOf(b));
  return desc ? -order : order;
}

/**
 * Sorts and pages rows as the address says, as the server cannot sort by what is inside a column.
 * A page that lacks the row `pinned` begins with it.
 */
export function useSortedPage<T>(all: T[], columns: Sortable<T>[], size: number, pinned?: T) {
  const route = useRoute();
  const sort = parseSort(route.all("sort"));
  const keys = sort.flatMap(({ id, desc }) => {
    const column = columns.find((one) => one.id === id);
    return column ? { column, desc } : [];
  });
  const sorted = all
    .map((row) => ({ row, values: keys.map(({ column }) => column.value(row)) }))
    .sort(
      (a, b) =>
        keys.map(({ desc }, at) => compare(a.values[at], b.values[at], desc)).find(Boolean) ?? 0,
    )
    .map(({ row }) => row);
  const onSort = (next: Sort[]) => go(route.with({ sort: sortKeys(next), page: null }));
  const page = pageOf(sorted, usePageNumber(), size);
  return {
    rows: pinned && !page.includes(pinned) ? [pinned, ...page] : page,
    sort: keys.map(({ column, desc }) => ({ id: column.id, desc })),
    onSort,
    pager: <Pager count={all.length} size={size} />,
  };
}
