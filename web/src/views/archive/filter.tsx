// The filter that all lists across runs take, as it stands in the address.

import { type Query, useArchiveAnswer } from "../../api/archive";
import { PAGE_ROWS } from "../../api/usePage";
import { usePageNumber } from "../../components/Pager";
import type { CommandWords } from "../../components/Panel";
import { TextForm } from "../../components/TextForm";
import { go, useRoute } from "../../lib/route";

const SHOWN_AS_CHIPS = ["job", "exception", "finding", "state", "until"] as const;
const KEYS = ["outcome", "since", "text", ...SHOWN_AS_CHIPS] as const;
export type RunFilter = Partial<Record<(typeof KEYS)[number], string>>;

const PERIODS = new Map([
  ["", "At any time"],
  ["1h", "In the last hour"],
  ["12h", "In the last 12 hours"],
  ["24h", "In the last 24 hours"],
  ["7d", "In the last 7 days"],
  ["30d", "In the last 30 days"],
]);

export function useRunFilter(fixed: RunFilter = {}): RunFilter {
  const route = useRoute();
  const given = KEYS.map((key) => [key, fixed[key] ?? route.get(key)] as const);
  return Object.fromEntries(given.filter(([, value]) => value));
}

/** The page that the address names, of one of the lists. */
export function useArchivePage<P extends "runs" | "exceptions" | "jobs" | "job_runs">(
  path: P,
  filter: RunFilter,
) {
  const offset = (usePageNumber() - 1) * PAGE_ROWS;
  // All four take the same parameters.
  const query: Query<"runs"> = { ...filter, limit: PAGE_ROWS, offset };
  return useArchiveAnswer(path, query as Query<P>, { keepsPrevious: true });
}

/** The `rayscope history` command that gives the same list. */
export function useHistoryCommand(words: string[], filter: RunFilter): CommandWords | undefined {
  const url = useArchiveAnswer("archive", {}, { refresh: "once" }).answer?.url;
  const options = Object.entries({ archive: url ?? "", ...filter }).flatMap(([key, value]) =>
    value.startsWith("-") ? [`--${key}=${value}`] : [`--${key}`, value],
  );
  return url ? { words: ["history", ...words, ...options] } : undefined;
}

export function FilterForm() {
  const route = useRoute();
  const change = (changes: RunFilter) => go(route.with({ ...changes, page: null }));
  const since = route.get("since");
  return (
    <TextForm
      key={route.get("text")}
      label="Search the runs’ names, jobs, causes and exceptions"
      initial={route.get("text")}
      onSubmit={(text) => change({ text: text.trim() })}
    >
      {SHOWN_AS_CHIPS.filter((key) => route.get(key)).map((key) => (
        <span key={key} className="chip">
          <code>
            {key}={route.get(key)}
          </code>
          <button
            type="button"
            aria-label={`Remove the filter on ${key}`}
            onClick={() => change({ [key]: "" })}
          >
            ×
          </button>
        </span>
      ))}
      <select
        aria-label="Last seen"
        value={since}
        onChange={(event) => change({ since: event.target.value })}
      >
        {!PERIODS.has(since) && <option value={since}>Since {since}</option>}
        {[...PERIODS].map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </TextForm>
  );
}
