import type { ReactNode } from "react";
import { Table, type TableColumn } from "../../components/Table";
import { useFirstRows } from "../../components/useFirstRows";

const FIRST_ROWS = 12;

/** Text that is a link if there is somewhere to go. */
export function MaybeLink({ to, children }: { to: string | undefined; children: ReactNode }) {
  return to ? <a href={to}>{children}</a> : children;
}

interface Props<T> {
  /** Names the table in the address's `all` parameter, which shows all its rows. */
  id: string;
  label: string;
  columns: TableColumn<T>[];
  rows: T[];
}

export function LongTable<T>({ id, rows, ...table }: Props<T>) {
  const [shown, more] = useFirstRows(id, rows, FIRST_ROWS);
  return (
    <>
      <Table {...table} rows={shown} />
      {more}
    </>
  );
}
