// Looks for whatever has an id or a name, in every resource.

import { ApiError, fetchAnswer } from "../../api/client";
import type { ColumnName, Path, Resource, ResourceName, Row } from "../../api/types";
import { rowsLink } from "../../components/Groups";
import { shownFilters } from "../../lib/attempts";
import { shortId, valueIn } from "../../lib/columns";
import { capitalized, countOf, textOf, words } from "../../lib/format";
import { pageLink } from "../../lib/route";

export interface Match {
  label: string;
  link: string;
  count: number;
  /** What was typed is its whole id, so nothing else can be meant. */
  isCertain?: boolean;
}

export interface Found {
  matches: Match[];
  /** The matches have only a part of their name in common with what was typed. */
  areGuesses: boolean;
  /** Why some things could not be searched. */
  problems: string[];
}

// An object's id begins with its task's, and a pid may look like the start of any id.
const SEARCHED_LAST: ResourceName[] = ["objects", "processes", "cluster_events", "findings"];

function hasColumn(resource: Resource, column: ColumnName): boolean {
  return resource.columns.some(({ name }) => name === column);
}

function labelColumns(resource: Resource): string {
  const name = hasColumn(resource, "name") ? ["name"] : [];
  return [...new Set([resource.id_column, ...resource.key_columns, ...name])].join(",");
}

class Search {
  readonly problems = new Set<string>();
  readonly pattern: string;

  constructor(
    private readonly resources: Resource[],
    private readonly typed: string,
    private readonly signal: AbortSignal,
  ) {
    this.pattern = typed.replace(/[\\^$.*+?()[\]{}|"']/g, "\\$&");
  }

  byIds(isLast: boolean): Promise<Match[]>[] {
    return this.resources
      .filter(({ name, id_column }) => id_column && SEARCHED_LAST.includes(name) === isLast)
      .map((resource) => this.byId(resource));
  }

  byNames(pattern: string): Promise<Match[]>[] {
    const tasks = Promise.all([
      this.list("tasks", "name", pattern, "name"),
      this.list("tasks", "func_or_class_name", pattern, "function"),
    ]).then(([named, ofFunction]) =>
      // Most tasks are named after their function, and are then found twice.
      named[0]?.count === ofFunction[0]?.count ? named : [...named, ...ofFunction],
    );
    return [
      tasks,
      this.list("actors", "class_name", pattern, "class"),
      this.list("actors", "name", pattern, "name"),
    ];
  }

  async gather(searches: Promise<Match[]>[]): Promise<Match[]> {
    const noteProblem = (error: unknown): Match[] => {
      if (!(error instanceof ApiError) || ["gone", "token"].includes(error.kind)) throw error;
      if (error.kind !== "not_found") this.problems.add(error.message);
      return [];
    };
    const matches = (await Promise.all(searches.map((one) => one.catch(noteProblem)))).flat();
    return matches.filter(({ link }, at) => matches.findIndex((one) => one.link === link) === at);
  }

  /** The server takes an id, the start of one, or a name that only one thing has now. */
  private async byId(resource: Resource): Promise<Match[]> {
    const path = `${resource.name}/{id}` as Extract<Path, `${ResourceName}/{id}`>;
    const query = { name_or_id: this.typed, columns: labelColumns(resource) };
    try {
      const { rows } = await fetchAnswer(path, query, this.signal);
      return rows.slice(0, 1).map((row) => this.pageOf(resource, row));
    } catch (error) {
      if (!(error instanceof ApiError) || error.kind !== "invalid_argument") throw error;
      return this.candidates(resource);
    }
  }

  /** The rows of a resource in which the server found several. */
  private async candidates(resource: Resource): Promise<Match[]> {
    const start = `^${this.pattern}`;
    const whole = `(^|\\.)${this.pattern}$`;
    const ways: [ColumnName | "", string, string][] = [
      [resource.id_column, start, "id"],
      ["submission_id", start, "submission id"],
      ["name", whole, "name"],
      ["node_ip", whole, "address"],
    ];
    const found = await Promise.all(
      ways.flatMap(([column, pattern, what]) =>
        column && hasColumn(resource, column)
          ? this.list(resource.name, column, pattern, what)
          : [],
      ),
    );
    const all = {
      label: `Several ${words(resource.name)}`,
      link: rowsLink(resource, []),
      count: 0,
    };
    return found.flat().length > 0 ? found.flat() : [all];
  }

  private async list(
    name: ResourceName,
    column: ColumnName,
    pattern: string,
    what: string,
  ): Promise<Match[]> {
    const resource = this.resources.find((one) => one.name === name);
    if (!resource) return [];
    const filters = [`${column}~${pattern}`];
    const page = { columns: labelColumns(resource), limit: 1, paging: "false" };
    const query = { ...page, filter: shownFilters(resource, filters) };
    const { rows, matched, partial, warnings } = await fetchAnswer(name, query, this.signal);
    if (partial) this.problems.add(capitalized(warnings[0] ?? ""));
    if (matched <= 1) return rows.map((row) => this.pageOf(resource, row));
    const label = `${countOf(matched, words(resource.singular), words(name))}, by ${what}`;
    return [{ label, link: rowsLink(resource, filters), count: matched }];
  }

  private pageOf(resource: Resource, row: Row): Match {
    const id = textOf(row.submission_id ?? valueIn(row, resource.id_column));
    const names = new Set([textOf(row.name), shortId(resource, id)]);
    return {
      label: [capitalized(words(resource.singular)), ...names].filter(Boolean).join(" "),
      link: pageLink(resource.name, id),
      count: 1,
      isCertain: id.length === resource.id_length && id === this.typed.toLowerCase(),
    };
  }
}

export async function find(
  resources: Resource[],
  typed: string,
  signal: AbortSignal,
): Promise<Found> {
  const search = new Search(resources, typed, signal);
  // A method or a function is also found without its class or module.
  const whole = `(^|\\.)${search.pattern}$`;
  let matches = await search.gather([...search.byIds(false), ...search.byNames(whole)]);
  if (matches.length === 0) matches = await search.gather(search.byIds(true));
  const areGuesses = matches.length === 0;
  if (areGuesses) matches = await search.gather(search.byNames(`(?i)${search.pattern}`));
  const certain = matches.filter(({ isCertain }) => isCertain);
  return certain.length === 1
    ? { matches: certain, areGuesses, problems: [] }
    : { matches, areGuesses, problems: [...search.problems] };
}
