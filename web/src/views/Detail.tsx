import type { ColumnName, Path, Resource, ResourceName, Row } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered } from "../components/Answered";
import { Charts } from "../components/Charts";
import { Panel } from "../components/Panel";
import { RowTable } from "../components/RowTable";
import { TaskProgress } from "../components/TaskProgress";
import { Traceback } from "../components/Traceback";
import { IdLink, isBlank, StateBadge } from "../components/Value";
import { shortId, valueIn } from "../lib/columns";
import { capitalized, isObject, textOf, words } from "../lib/format";
import { useRoute, viewLink } from "../lib/route";
import { stateName } from "../lib/states";
import { ALL_ATTEMPTS } from "../lib/attempts";
import { LinksToOtherRuns } from "./archive/OtherRuns";
import { Explanation } from "./detail/Explanation";
import { Fields } from "./detail/Fields";
import { OwnLog } from "./detail/OwnLog";
import { Related } from "./detail/Related";
import { Stack } from "./detail/Stack";
import type { DetailProps } from "./detail/props";
import { Transitions } from "./detail/Transitions";
import { LibraryPanels } from "./libraries/LibraryPanels";
import { JobStacks } from "./processes/JobStacks";
import { ProcessPanels } from "./processes/ProcessPanels";
import { JobReportPanel } from "./report/JobReportPanel";

// The first of these that has a value is the title of the page.
const NAME_COLUMNS: ColumnName[] = ["name", "class_name", "node_name", "label"];
const ATTEMPT_COLUMNS: ColumnName[] = ["task_id", "attempt_number", "state", "error_type"];
// For the resources in which several rows share an id, the table that lists those rows.
const SEVERAL_ROWS = new Map<ResourceName, { title: string; names: ColumnName[] }>([
  [
    "tasks",
    { title: "Attempts", names: [...ATTEMPT_COLUMNS, "duration_ms", "worker_id", "node_id"] },
  ],
  [
    "objects",
    { title: "References", names: ["reference_type", "worker_id", "node_id", "call_site"] },
  ],
]);
const MAX_ROWS = 100;

/** Ray's error text for an actor, a task or a job; empty if it has none. */
function errorOf(row: Row): string {
  if (isObject(row.death_cause)) {
    const context = Object.values(row.death_cause).find(isObject);
    return textOf(context?.formatted_exception_string ?? context?.error_message);
  }
  return textOf(row.error_message ?? (row.status === "FAILED" ? row.message : null));
}

function Heading({ resource, id, row }: DetailProps) {
  const name = NAME_COLUMNS.map((column) => textOf(row[column])).find(Boolean);
  const pid = ["workers", "processes"].includes(resource.name) && textOf(row.pid);
  const links = resource.columns.filter(
    ({ name, refers_to }) => refers_to && name !== resource.id_column && !isBlank(row[name]),
  );
  return (
    <div className="detail-heading">
      <p className="muted">
        <a href={viewLink(resource.name)}>{capitalized(words(resource.name))}</a> /{" "}
        <span className="id">{id}</span>
      </p>
      <div className="toolbar">
        <h1>
          {name ?? `${capitalized(words(resource.singular))} ${pid || shortId(resource, id)}`}
        </h1>
        <StateBadge state={stateName(resource, textOf(row[resource.state_column]))} />
      </div>
      {row.entrypoint && <code>{textOf(row.entrypoint)}</code>}
      <nav className="toolbar" aria-label="Belongs to">
        {links.map(
          ({ name, refers_to }) =>
            refers_to && (
              <span key={name} className="link-to">
                {words(name.replace(/_id$/, ""))} <IdLink view={refers_to} id={textOf(row[name])} />
              </span>
            ),
        )}
      </nav>
      <LinksToOtherRuns row={row} isJob={resource.name === "jobs"} />
    </div>
  );
}

function Sections({ resource, rows }: { resource: Resource; rows: Row[] }) {
  const attempt = useRoute().integer("attempt");
  const row = rows.find((one) => one.attempt_number === attempt) ?? rows.at(-1) ?? {};
  const id = textOf(row.submission_id ?? valueIn(row, resource.id_column));
  const detail = { resource, id, row };
  const several = SEVERAL_ROWS.get(resource.name);
  const error = errorOf(row);
  const isLatest = row === rows.at(-1);
  return (
    <>
      <Heading {...detail} />
      <div className="columns">
        <div>
          <Explanation {...detail} isLatest={isLatest} />
          {error && (
            <Panel title={error.includes('File "') ? "Traceback" : "Error"}>
              <Traceback text={error} />
            </Panel>
          )}
          {resource.name === "jobs" && row.job_id && (
            <TaskProgress filters={[`job_id=${textOf(row.job_id)}`]} />
          )}
          <LibraryPanels {...detail} />
          {resource.name === "jobs" && <JobReportPanel {...detail} />}
          {resource.name === "jobs" && <JobStacks {...detail} />}
          <Stack {...detail} />
          <OwnLog {...detail} />
          {several && (rows.length > 1 || resource.name === "objects") && (
            <Panel title={several.title}>
              <RowTable resource={resource} names={several.names} rows={rows.slice(-MAX_ROWS)} />
              {rows.length > MAX_ROWS && (
                <a
                  href={viewLink(resource.name, {
                    filter: [
                      `${resource.id_column}=${id}`,
                      ...(resource.name === "tasks" ? [ALL_ATTEMPTS] : []),
                    ],
                  })}
                >
                  These are the last {MAX_ROWS} of {rows.length}.
                </a>
              )}
            </Panel>
          )}
          {resource.name === "nodes" && <Charts node={id} live={row.live === true} />}
          <ProcessPanels {...detail} />
          <Related {...detail} />
        </div>
        <div>
          <Transitions {...detail} />
          <Fields {...detail} />
        </div>
      </div>
    </>
  );
}

/** The page of one task, actor, node or anything else that has an id. */
export function Detail({ resource, id }: { resource: Resource; id: string }) {
  // App opens this page only for a resource that has ids, and each of those has this route.
  const path = `${resource.name}/{id}` as Extract<Path, `${ResourceName}/{id}`>;
  const request = useAnswer(path, { name_or_id: id });
  return (
    <Answered request={request}>{({ rows }) => <Sections {...{ resource, rows }} />}</Answered>
  );
}
