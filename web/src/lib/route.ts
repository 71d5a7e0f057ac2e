// All of a view's state is in the URL, after the #, so that any path prefix works.

import { useObservable, Observable } from "./observable";

export type Params = Record<string, string | number | boolean | string[] | null | undefined>;

export function withQuery(path: string, params: Params = {}): string {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((one) => one !== undefined && one !== null && one !== "" && one !== false)
      .map((one) => [name, String(one)]),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs).toString()}` : path;
}

export class Route {
  readonly view: string;
  readonly id: string;
  private readonly query: URLSearchParams;

  constructor(hash: string) {
    const [, view = "", id = "", query = ""] = /^#\/?([^/?]*)\/?([^?]*)\??(.*)/s.exec(hash) ?? [];
    this.view = view;
    // Unlike decodeURIComponent, this does not throw on a link that was cut in mid-escape.
    this.id = new URLSearchParams(`id=${id}`).get("id") ?? "";
    this.query = new URLSearchParams(query);
  }

  get(name: string): string {
    return this.query.get(name) ?? "";
  }

  all(name: string): string[] {
    return this.query.getAll(name);
  }

  integer(name: string): number | undefined {
    return /^\d{1,15}$/.test(this.get(name)) ? Number(this.get(name)) : undefined;
  }

  /** A link to this view with some parameters changed. */
  with(changes: Params): string {
    const kept = Object.fromEntries([...this.query.keys()].map((name) => [name, this.all(name)]));
    return pageLink(this.view, this.id, { ...kept, ...changes });
  }
}

export function viewLink(view: string, params?: Params): string {
  return withQuery(`#/${view}`, params);
}

export function pageLink(view: string, id: string, params?: Params): string {
  return viewLink(id ? `${view}/${encodeURIComponent(id)}` : view, params);
}

const current = new Observable(new Route(location.hash));
addEventListener("hashchange", () => current.set(new Route(location.hash)));

export function useRoute(): Route {
  return useObservable(current);
}

export function go(link: string): void {
  location.hash = link;
}

/** Navigates without a history entry, for small changes that the Back button should skip. */
export function goInPlace(link: string): void {
  location.replace(link);
}
