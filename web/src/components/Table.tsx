import { type ColumnDef, getCoreRowModel, useReactTable } from "@tanstack/react-table";
import type { ReactNode } from "react";
import type { Sort } from "../lib/sort";

export interface TableColumn<T> {
  id: string;
  heading: string;
  help?: string;
  className?: string;
  cell: (row: T) => ReactNode;
}

interface Props<T> {
  label: string;
  columns: TableColumn<T>[];
  rows: T[];
  sort?: Sort[];
  /** If this is given, headings are buttons that change the order. The server does the sorting. */
  onSort?: (sort: Sort[]) => void;
}

export function Table<T>({ label, columns, rows, sort = [], onSort }: Props<T>) {
  const table = useReactTable({
    data: rows,
    columns: columns.map(({ id, className }): ColumnDef<T> => {
      return { id, accessorFn: (row) => row, sortDescFirst: className === "number" };
    }),
    state: { sorting: sort },
    onSortingChange: (change) => onSort?.(typeof change === "function" ? change(sort) : change),
    manualSorting: true,
    autoResetAll: false,
    getCoreRowModel: getCoreRowModel(),
  });
  const heading = ({ id, heading, help, className }: TableColumn<T>) => {
    const column = table.getColumn(id);
    const order = column?.getIsSorted();
    const sorted = order ? ({ asc: "ascending", desc: "descending" } as const)[order] : undefined;
    return (
      <th key={id} scope="col" className={className} title={help} aria-sort={sorted}>
        {onSort ? <button onClick={column?.getToggleSortingHandler()}>{heading}</button> : heading}
      </th>
    );
  };
  return (
    <div className="table">
      <table aria-label={label}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {table.getRowModel().rows.map((row) => (
            <tr key={row.id}>
              {columns.map(({ id, className, cell }) => (
                <td key={id} className={className}>
                  {cell(row.original)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
