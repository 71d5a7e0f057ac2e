import type { ReactNode } from "react";
import { formatNumber } from "../lib/format";
import { useRoute } from "../lib/route";

/** The first rows of a list, and a link that shows them all by adding `id` to the address's `all`. */
export function useFirstRows<T>(id: string, all: T[], count: number): [T[], ReactNode] {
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
