import type { ReactNode } from "react";
import { Table, type TableColumn } from "../../components/Table";
import { formatNumber } from "../../lib/format";
import { useRoute } from "../../lib/route";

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

export function useFirst<T>(id: string, all: T[], count = FIRST_ROWS): [T[], ReactNode] {
  const route = useRoute();
  const others = route.all("all").filter((other) => other !== id);
  const isWhole = route.all("all").includes(id);
  const link = all.length > count && (
    <a href={route.with({ all: isWhole ? others : [...others, id] })}>
      {isWhole ? `Show the first ${count}` : `Show all ${formatNumber(all.length)}`}
    </a>
  );
  return [isWhole ? all : all.slice(0, count), link];
}

export function LongTable<T>({ id, rows, ...table }: Props<T>) {
  const [shown, more] = useFirst(id, rows);
  return (
    <>
      <Table {...table} rows={shown} />
      {more}
    </>
  );
}
