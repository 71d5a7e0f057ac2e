import { withQuery } from "../lib/route";
import { fetchAnswer } from "./client";
import type { Page, Query, ResourceName, Row } from "./types";
import { useLoaded } from "./useAnswer";

/** A page of any resource. */
export type PageOfRows = Omit<Page, "rows"> & { rows: Row[] };

export const PAGE_ROWS = 50;
const PAGES_WITHOUT_CURSOR = 10;
const MAX_SKIPPED_AT_ONCE = 10_000;

// The cursors of the list that is being paged through, by the number of rows before them.
let cursorCache = { list: "", skipped: 0, cursors: new Map<number, string>() };

async function laterPage(
  path: ResourceName,
  query: Query<ResourceName>,
  skipped: number,
  signal: AbortSignal,
): Promise<PageOfRows> {
  const list = withQuery(path, query);
  // Asking for the same page again is a refresh. It starts over, as old cursors give the old rows.
  if (cursorCache.list !== list || cursorCache.skipped === skipped)
    cursorCache = { list, skipped, cursors: new Map() };
  cursorCache.skipped = skipped;
  const { cursors } = cursorCache;
  let at = Math.max(0, ...[...cursors.keys()].filter((before) => before <= skipped));
  for (;;) {
    const limit = at === skipped ? PAGE_ROWS : Math.min(skipped - at, MAX_SKIPPED_AT_ONCE);
    const cursor = cursors.get(at);
    const page = await fetchAnswer(path, cursor ? { cursor, limit } : { ...query, limit }, signal);
    if (page.next_cursor) cursors.set(at + limit, page.next_cursor);
    if (at === skipped) return page;
    if (!page.next_cursor) return { ...page, rows: [] };
    at += limit;
  }
}

/** Loads a page by its number, from 1. URLs hold page numbers because cursors expire. */
export function usePage(path: ResourceName, query: Query<ResourceName>, number: number) {
  const skipped = (number - 1) * PAGE_ROWS;
  const load = async (signal: AbortSignal): Promise<PageOfRows> => {
    try {
      if (number > PAGES_WITHOUT_CURSOR) return await laterPage(path, query, skipped, signal);
    } catch (error) {
      if (!signal.aborted) cursorCache.list = "";
      throw error;
    }
    cursorCache.list = "";
    // With no cursor to make, the server need not sort every row.
    const limit = skipped + PAGE_ROWS;
    const page = await fetchAnswer(path, { ...query, limit, paging: "false" }, signal);
    return { ...page, rows: page.rows.slice(skipped) };
  };
  return useLoaded(withQuery(path, { ...query, page: number }), load, { keepsPrevious: true });
}
