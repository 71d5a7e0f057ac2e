// An order as the address and the routes spell it, where -COLUMN descends, and as the CLI does.

export interface Sort {
  id: string;
  desc: boolean;
}

export function parseSort(keys: string[]): Sort[] {
  return keys.map((key) => ({ id: key.replace(/^-/, ""), desc: key.startsWith("-") }));
}

export function sortKeys(sort: Sort[]): string[] {
  return sort.map(({ id, desc }) => (desc ? `-${id}` : id));
}

export function sortFlags(sort: Sort[]): string[] {
  const keys = sort.map(({ id, desc }) => (desc ? `${id}:desc` : id));
  return keys.length > 0 ? ["--sort", keys.join(",")] : [];
}
