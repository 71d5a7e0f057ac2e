import type { Resource, Row } from "../../api/types";

/** The row that a detail page shows. */
export interface DetailProps {
  resource: Resource;
  /** The whole id, even if the URL has a prefix or a name. A submission id, if there is one. */
  id: string;
  row: Row;
}
