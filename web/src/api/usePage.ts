import { type Params, withQuery } from "../lib/route";
import { ask } from "./client";
import type { Page } from "./types";
import { useLoaded } from "./useAnswer";

export const PAGE_ROWS = 50;
const PAGES_WITHOUT_CURSOR = 10;
const MOST_SKIPPED_AT_ONCE = 10_000;

// The cursors of the list that is being paged through, by the number of rows before them.
let trail = { list: "", skipped: 0, cursors: new Map<number, string>() };

async function laterPage(path: string, query: Params, skipped: number, signal: AbortSignal) {
  const list = withQuery(path, query);
  // The same page again is a refresh, and a cursor would hold it to the rows that it had.
  if (trail.list !== list || trail.skipped === skipped)
    trail = { list, skipped, cursors: new Map() };
  trail.skipped = skipped;
  const { cursors } = trail;
  let at = Math.max(0, ...[...cursors.keys()].filter((before) => before <= skipped));
  for (;;) {
    const limit = at === skipped ? PAGE_ROWS : Math.min(skipped - at, MOST_SKIPPED_AT_ONCE);
    const cursor = cursors.get(at);
    const page = await ask<Page>(path, cursor ? { cursor, limit } : { ...query, limit }, signal);
    if (page.next_cursor) cursors.set(at + limit, page.next_cursor);
    if (at === skipped) return page;
    if (!page.next_cursor) return { ...page, rows: [] };
    at += limit;
  }
}

/** A page by its number, from 1. Cursors expire, so addresses that are shared hold none. */
export function usePage(path: string, query: Params, number: number) {
  const skipped = (number - 1) * PAGE_ROWS;
  const load = async (signal: AbortSignal) => {
    try {
      if (number > PAGES_WITHOUT_CURSOR) return await laterPage(path, query, skipped, signal);
    } catch (error) {
      if (!signal.aborted) trail.list = "";
      throw error;
    }
    trail.list = "";
    // With no cursor to make, the server need not sort every row.
    const limit = skipped + PAGE_ROWS;
    const page = await ask<Page>(path, { ...query, limit, paging: "false" }, signal);
    return { ...page, rows: page.rows.slice(skipped) };
  };
  return useLoaded(withQuery(path, { ...query, page: number }), load, { keepsPrevious: true });
}
