import type { Resource, Summary } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { PAGE_ROWS, type PageOfRows, usePage } from "../api/usePage";
import { Answered, Empty } from "../components/Answered";
import { ColumnChooser } from "../components/ColumnChooser";
import { FilterBar } from "../components/FilterBar";
import { GroupTable, largestFirst, rowsLink, StateCounts } from "../components/Groups";
import { pageOf, Pager, usePageNumber } from "../components/Pager";
import { Panel } from "../components/Panel";
import { columnsToFetch, defaultSort, RowTable } from "../components/RowTable";
import { EARLIER_ATTEMPTS, meansLatestAttempts, shownFilters, tallyOf } from "../lib/attempts";
import { cliName } from "../lib/cluster";
import { filterFlags } from "../lib/filters";
import { capitalized, countOf, formatNumber, words } from "../lib/format";
import { go, type Route, useRoute } from "../lib/route";
import { parseSort, type Sort, sortFlags, sortKeys } from "../lib/sort";
import { Exceptions, FAILURE_COLUMNS, isAboutFailures } from "./list/Exceptions";
import { Lineage } from "./list/Lineage";

interface Props {
  resource: Resource;
}

function listed(text: string): string[] {
  return text.split(",").filter(Boolean);
}

function shownColumns(resource: Resource, route: Route): string[] {
  if (route.get("columns")) return listed(route.get("columns"));
  return isAboutFailures(resource, route.all("filter")) ? FAILURE_COLUMNS : resource.table_columns;
}

function sortOf(route: Route): Sort[] {
  return parseSort(listed(route.get("sort")));
}

function NoRows({ resource }: Props) {
  const route = useRoute();
  if (!route.get("filter")) return <Empty>There are no {words(resource.name)}.</Empty>;
  return (
    <Empty>
      No {words(resource.name)} match. <a href={route.with({ filter: null })}>Clear the filters</a>
    </Empty>
  );
}

function Rows({ resource }: Props) {
  const route = useRoute();
  const filters = route.all("filter");
  const names = shownColumns(resource, route);
  const query = {
    filter: shownFilters(resource, filters),
    columns: columnsToFetch(resource, names),
    sort: route.get("sort") || defaultSort(resource),
  };
  const request = usePage(resource.name, query, usePageNumber());
  const states = useAnswer(`${resource.name}/summary`, {
    filter: filters,
    by: resource.state_column,
  }).answer?.summary;
  const hidesAttempts = meansLatestAttempts(resource, filters);
  const earlier = useAnswer(
    "tasks",
    { filter: EARLIER_ATTEMPTS, limit: 0 },
    { enabled: hidesAttempts },
  );
  const noun = resource.name === "tasks" && !hidesAttempts ? "attempt" : undefined;
  const tally = ({ matched, total }: PageOfRows) => {
    const all = hidesAttempts ? earlier.answer && total - earlier.answer.matched : total;
    // The two requests are a moment apart, so only a filter makes the counts truly differ.
    const isPart = filters.length > 0 && all !== undefined && matched < all;
    const counted = (count: number) =>
      noun ? countOf(count, noun) : countOf(count, words(resource.singular), words(resource.name));
    return isPart ? `${formatNumber(matched)} of ${counted(all)}` : counted(matched);
  };
  const onSort = (sort: Sort[]) => go(route.with({ sort: sortKeys(sort).join(","), page: null }));
  const show = (page: PageOfRows) => (
    <>
      <p className="toolbar tally">
        <strong role="status">{tally(page)}</strong>
        {states && <StateCounts {...{ resource, filters }} group={states} />}
      </p>
      {isAboutFailures(resource, filters) && <Exceptions resource={resource} />}
      {page.rows.length > 0 && (
        <RowTable {...{ resource, names, onSort }} rows={page.rows} sort={sortOf(route)} />
      )}
      {page.matched === 0 && <NoRows resource={resource} />}
      <Pager count={page.matched} size={PAGE_ROWS} />
    </>
  );
  return <Answered request={request}>{show}</Answered>;
}

function Groups({ resource }: Props) {
  const route = useRoute();
  const filters = route.all("filter");
  const number = usePageNumber();
  const request = useAnswer(`${resource.name}/summary`, {
    filter: filters,
    by: route.get("by"),
  });
  const show = (answer: Summary) => {
    const { summary } = answer;
    if (summary.count === 0) return <NoRows resource={resource} />;
    if (summary.summary_by === "lineage") return <Lineage nodes={summary.summary} />;
    const groups = largestFirst(answer);
    return (
      <>
        <p className="toolbar tally">
          <strong>
            <a href={rowsLink(resource, filters)}>
              {countOf(
                tallyOf(resource, filters, summary).count,
                words(resource.singular),
                words(resource.name),
              )}
            </a>{" "}
            in {countOf(groups.length, "group")}
          </strong>
          <StateCounts {...{ resource, filters }} group={summary} />
        </p>
        <GroupTable
          {...{ resource, filters }}
          by={summary.summary_by}
          groups={pageOf(groups, number, PAGE_ROWS)}
        />
        <Pager count={groups.length} size={PAGE_ROWS} />
      </>
    );
  };
  return <Answered request={request}>{show}</Answered>;
}

function commandWords(resource: Resource, route: Route): string[] {
  const chosen = (filters: string[]) => [cliName(resource.name), ...filterFlags(filters)];
  if (route.get("by")) return ["summary", ...chosen(route.all("filter")), "--by", route.get("by")];
  const columns = shownColumns(resource, route);
  return [
    "list",
    ...chosen(shownFilters(resource, route.all("filter"))),
    ...sortFlags(sortOf(route)),
    ...(columns !== resource.table_columns ? ["--columns", columns.join(",")] : []),
  ];
}

export function ResourceList({ resource }: Props) {
  const route = useRoute();
  const by = route.get("by");
  const groupable = resource.columns.filter(({ type }) =>
    ["text", "id", "enum", "bool", "int"].includes(type),
  );
  return (
    <Panel
      title={capitalized(words(resource.name))}
      command={{ words: commandWords(resource, route) }}
    >
      <div className="toolbar">
        <FilterBar resource={resource} />
        <select
          aria-label="Group by"
          value={by}
          onChange={(event) => go(route.with({ by: event.target.value, page: null }))}
        >
          <option value="">No groups</option>
          {resource.name === "tasks" && <option value="lineage">By lineage</option>}
          {groupable.map(({ name }) => (
            <option key={name} value={name}>
              By {name}
            </option>
          ))}
        </select>
        {!by && <ColumnChooser resource={resource} shown={shownColumns(resource, route)} />}
      </div>
      {by ? <Groups resource={resource} /> : <Rows resource={resource} />}
    </Panel>
  );
}
