import type { Resource, Row } from "../../api/types";

/** What a page is about. */
export interface ThingProps {
  resource: Resource;
  /** Whole, whatever the address has. A submitted job's is its submission id. */
  id: string;
  row: Row;
}
