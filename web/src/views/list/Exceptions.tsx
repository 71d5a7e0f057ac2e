import type { ColumnName, Resource } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { largestFirst, rowsLink } from "../../components/Groups";
import { tallyOf } from "../../lib/attempts";
import { equals } from "../../lib/filters";
import { formatNumber } from "../../lib/format";
import { useRoute } from "../../lib/route";

const MAX_SHOWN = 6;

export const FAILURE_COLUMNS: ColumnName[] = [
  "task_id",
  "name",
  "state",
  "exception_type",
  "exception_site",
  "error_type",
  "age_ms",
  "duration_ms",
  "attempt_number",
  "node_id",
];

export function isAboutFailures(resource: Resource, filters: string[]): boolean {
  const ofFailures =
    /^\s*((last_)?state\s*==?.*failed|(error|exception)\w*\s*(==?|~).|retried\s*==?\s*true)/i;
  return resource.name === "tasks" && filters.some((filter) => ofFailures.test(filter));
}

/** Counts failed tasks by what they raised. */
export function Exceptions({ resource }: { resource: Resource }) {
  const route = useRoute();
  const filters = route.all("filter");
  const { answer } = useAnswer("tasks/summary", { filter: filters, by: "exception_type" });
  const groups = (answer ? largestFirst(answer) : [])
    .map(([type, group]) => ({ type, count: tallyOf(resource, filters, group).count }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  if (!groups.some(({ type }) => type)) return null;
  const groupedBy = (by: ColumnName, label: string) => (
    <a href={route.with({ by, page: null })}>{label}</a>
  );
  return (
    <nav className="toolbar" aria-label="Exceptions">
      <span className="muted">Raised:</span>
      {groups.slice(0, MAX_SHOWN).map(({ type, count }) => (
        <a
          key={type}
          className="badge bad"
          href={rowsLink(resource, [...filters, equals("exception_type", type)])}
        >
          {formatNumber(count)} {type || "with no exception"}
        </a>
      ))}
      {groups.length > MAX_SHOWN && groupedBy("exception_type", `All ${groups.length} kinds`)}
      {groupedBy("exception_site", "Group by where")}
    </nav>
  );
}
