import type { Page, Resource, Row } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered } from "../components/Answered";
import { Charts } from "../components/Charts";
import { Panel } from "../components/Panel";
import { RowTable } from "../components/RowTable";
import { TaskProgress } from "../components/TaskProgress";
import { Traceback } from "../components/Traceback";
import { IdLink, isBlank, StateBadge } from "../components/Value";
import { capitalized, isObject, shortId, textOf, words } from "../lib/format";
import { useRoute, viewLink } from "../lib/route";
import { Explanation } from "./thing/Explanation";
import { Fields } from "./thing/Fields";
import { OwnLog } from "./thing/OwnLog";
import { Related } from "./thing/Related";
import { Stack } from "./thing/Stack";
import type { ThingProps } from "./thing/subject";
import { Transitions } from "./thing/Transitions";

const NAME_COLUMNS = ["name", "class_name", "node_name", "label"];
const ATTEMPT_COLUMNS = ["task_id", "attempt_number", "state", "error_type"];
const SEVERAL_ROWS = new Map([
  [
    "tasks",
    { title: "Attempts", names: [...ATTEMPT_COLUMNS, "duration_ms", "worker_id", "node_id"] },
  ],
  [
    "objects",
    { title: "References", names: ["reference_type", "worker_id", "node_id", "call_site"] },
  ],
]);
const MOST_ROWS = 100;

/** The words in which Ray says what went wrong. */
function errorOf(row: Row): string {
  if (isObject(row.death_cause)) {
    const context = Object.values(row.death_cause).find(isObject);
    return textOf(context?.formatted_exception_string ?? context?.error_message);
  }
  return textOf(row.error_message ?? (row.status === "FAILED" ? row.message : null));
}

function Heading({ resource, id, row }: ThingProps) {
  const name = NAME_COLUMNS.map((column) => textOf(row[column])).find(Boolean);
  const state = row[resource.state_column];
  const links = resource.columns.filter(
    ({ name, refers_to }) => refers_to && name !== resource.id_column && !isBlank(row[name]),
  );
  return (
    <div className="heading-of-thing">
      <p className="muted">
        <a href={viewLink(resource.name)}>{capitalized(words(resource.name))}</a> /{" "}
        <span className="id">{id}</span>
      </p>
      <div className="toolbar">
        <h1>
          {name ??
            `${capitalized(words(resource.singular))} ${textOf(row.pid) || shortId(resource.name, id)}`}
        </h1>
        <StateBadge
          state={typeof state === "boolean" ? (state ? "ALIVE" : "DEAD") : textOf(state)}
        />
      </div>
      {row.entrypoint && <code>{textOf(row.entrypoint)}</code>}
      <nav className="toolbar" aria-label="Belongs to">
        {links.map(({ name, refers_to }) => (
          <span key={name} className="link-to">
            {words(name.replace(/_id$/, ""))}{" "}
            <IdLink view={refers_to ?? ""} id={textOf(row[name])} />
          </span>
        ))}
      </nav>
    </div>
  );
}

function Sections({ resource, rows }: { resource: Resource; rows: Row[] }) {
  const attempt = useRoute().integer("attempt");
  const row = rows.find((one) => one.attempt_number === attempt) ?? rows.at(-1) ?? {};
  const id = textOf(row.submission_id ?? row[resource.id_column]);
  const thing = { resource, id, row };
  const several = SEVERAL_ROWS.get(resource.name);
  const error = errorOf(row);
  const isLatest = row === rows.at(-1);
  return (
    <>
      <Heading {...thing} />
      <div className="columns">
        <div>
          <Explanation {...thing} isLatest={isLatest} />
          {error && (
            <Panel title={error.includes('File "') ? "Traceback" : "Error"}>
              <Traceback text={error} />
            </Panel>
          )}
          <Stack {...thing} />
          <OwnLog {...thing} />
          {several && (rows.length > 1 || resource.name === "objects") && (
            <Panel title={several.title}>
              <RowTable resource={resource} names={several.names} rows={rows.slice(-MOST_ROWS)} />
              {rows.length > MOST_ROWS && (
                <a href={viewLink(resource.name, { filter: `${resource.id_column}=${id}` })}>
                  These are the last {MOST_ROWS} of {rows.length}.
                </a>
              )}
            </Panel>
          )}
          {resource.name === "jobs" && row.job_id && (
            <TaskProgress filters={[`job_id=${textOf(row.job_id)}`]} />
          )}
          {resource.name === "nodes" && <Charts node={id} />}
          <Related {...thing} />
        </div>
        <div>
          <Transitions {...thing} />
          <Fields {...thing} />
        </div>
      </div>
    </>
  );
}

/** The page of one task, actor, node or anything else that has an id. */
export function Thing({ resource, id }: { resource: Resource; id: string }) {
  const asked = useAnswer<Page>(`${resource.name}/-`, { name_or_id: id });
  return <Answered asked={asked}>{({ rows }) => <Sections {...{ resource, rows }} />}</Answered>;
}
