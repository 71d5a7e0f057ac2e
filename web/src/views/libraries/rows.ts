import type { Answer, ColumnName, ResourceName } from "../../api/types";
import { type RequestState, useAnswer } from "../../api/useAnswer";
import type { CommandWords } from "../../components/Panel";
import { cliName } from "../../lib/cluster";
import { filterFlags } from "../../lib/filters";

export type RowOf<R extends ResourceName> = Answer<R>["rows"][number];

interface Listing {
  filter: string[];
  /** Without these, every column. */
  columns?: ColumnName[];
  sort?: string;
  limit: number;
  enabled?: boolean;
}

/** The first rows of a resource, and the command that lists them. */
export function useRows<R extends ResourceName>(resource: R, listing: Listing) {
  const { filter, columns, sort, limit, enabled } = listing;
  const query = { filter, columns: columns?.join(), detail: !columns, sort, limit };
  const options = { enabled, keepsPrevious: true };
  const request = useAnswer<ResourceName>(resource, { ...query, paging: "false" }, options);
  const order = sort ? [`--sort=${sort}`] : [];
  const command: CommandWords = {
    words: ["list", cliName(resource), ...filterFlags(filter), ...order],
  };
  return { request: request as RequestState<Answer<R>>, command };
}
