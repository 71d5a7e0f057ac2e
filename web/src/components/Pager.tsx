import { formatNumber } from "../lib/format";
import { go, useRoute } from "../lib/route";
import { Empty } from "./Answered";

export function usePageNumber(): number {
  return Math.max(1, useRoute().integer("page") ?? 1);
}

export function pageOf<T>(all: T[], number: number, size: number): T[] {
  return all.slice((number - 1) * size, number * size);
}

export function Pager({ count, size }: { count: number; size: number }) {
  const route = useRoute();
  const number = usePageNumber();
  const last = Math.max(1, Math.ceil(count / size));
  const linkTo = (page: number) => route.with({ page: page > 1 && page });
  if (count === 0 || (last === 1 && number === 1)) return null;
  if (number > last) {
    return (
      <Empty>
        The list ends before page {formatNumber(number)}.{" "}
        <a href={linkTo(last)}>Go to its last page</a>
      </Empty>
    );
  }
  const turn = (label: string, page: number) => (
    <button disabled={page === number || page < 1 || page > last} onClick={() => go(linkTo(page))}>
      {label}
    </button>
  );
  return (
    <nav className="toolbar pager" aria-label="Pages">
      <span className="muted">
        Page {formatNumber(number)} of {formatNumber(last)}
      </span>
      {turn("First", 1)}
      {turn("Previous", number - 1)}
      {turn("Next", number + 1)}
    </nav>
  );
}
