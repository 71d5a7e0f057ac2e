import type { ColumnName, ResourceName } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty } from "../../components/Answered";
import { rowsLink } from "../../components/Groups";
import { Panel } from "../../components/Panel";
import { columnsToFetch, defaultSort, RowTable } from "../../components/RowTable";
import { ALL_ATTEMPTS, shownFilters } from "../../lib/attempts";
import { useResource } from "../../lib/cluster";
import { shortId, valueIn } from "../../lib/columns";
import { filterFlags } from "../../lib/filters";
import { countOf, textOf } from "../../lib/format";
import type { DetailProps } from "./props";

const MAX_SHOWN = 8;

type Relation = [title: string, resource: keyof typeof COLUMNS, column: ColumnName];

const RELATIONS = new Map<ResourceName, Relation[]>([
  ["tasks", [["Children", "tasks", "parent_task_id"]]],
  ["actors", [["Calls", "tasks", "actor_id"]]],
  ["jobs", [["Actors", "actors", "job_id"]]],
  ["workers", [["Tasks", "tasks", "worker_id"]]],
  [
    "nodes",
    [
      ["Tasks", "tasks", "node_id"],
      ["Actors", "actors", "node_id"],
      ["Workers", "workers", "node_id"],
    ],
  ],
  [
    "placement_groups",
    [
      ["Actors", "actors", "placement_group_id"],
      ["Tasks", "tasks", "placement_group_id"],
    ],
  ],
]);

const COLUMNS = {
  tasks: ["task_id", "name", "state", "age_ms", "duration_ms"],
  actors: ["actor_id", "class_name", "name", "state", "num_restarts"],
  workers: ["worker_id", "worker_type", "is_alive", "pid", "exit_type"],
} satisfies Partial<Record<ResourceName, ColumnName[]>>;

function RelatedRows({ relation, id, short }: { relation: Relation; id: string; short: string }) {
  const [title, name, column] = relation;
  const resource = useResource(name);
  // An attempt that failed on a worker or a node matters there, even if the next ran elsewhere.
  const isPlace = name === "tasks" && (column === "worker_id" || column === "node_id");
  const filtersOn = (value: string) => [`${column}=${value}`, ...(isPlace ? [ALL_ATTEMPTS] : [])];
  const request = useAnswer(name, {
    filter: shownFilters(resource, filtersOn(id)),
    columns: columnsToFetch(resource, COLUMNS[name]),
    sort: defaultSort(resource),
    limit: MAX_SHOWN,
    paging: "false",
  });
  const all = request.answer && request.answer.matched > 0 && (
    <a href={rowsLink(resource, filtersOn(id))}>
      {countOf(request.answer.matched, isPlace ? "attempt" : resource.singular)}
    </a>
  );
  return (
    <Panel
      title={title}
      actions={all}
      command={{ words: ["list", name, ...filterFlags(shownFilters(resource, filtersOn(short)))] }}
    >
      <Answered request={request}>
        {({ rows }) =>
          rows.length > 0 ? (
            <RowTable resource={resource} names={COLUMNS[name]} rows={rows} />
          ) : (
            <Empty>None.</Empty>
          )
        }
      </Answered>
    </Panel>
  );
}

/** Lists the rows of other resources that refer to this row. */
export function Related({ resource, row }: DetailProps) {
  const id = textOf(valueIn(row, resource.id_column));
  if (!id) return null;
  return RELATIONS.get(resource.name)?.map((relation) => (
    <RelatedRows key={relation[0]} relation={relation} id={id} short={shortId(resource, id)} />
  ));
}
