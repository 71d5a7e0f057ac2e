import type { LogFiles, LogMatches } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Empty } from "../components/Answered";
import { LogViewer } from "../components/LogViewer";
import { pageOf, Pager, usePageNumber } from "../components/Pager";
import { Panel } from "../components/Panel";
import { Table } from "../components/Table";
import { TextForm } from "../components/TextForm";
import { IdLink } from "../components/Value";
import { useShortId } from "../lib/cluster";
import { countOf, formatNumber, withoutColors, words } from "../lib/format";
import { go, type Route, useRoute, viewLink } from "../lib/route";

const PAGE_ROWS = 50;
// The parameters that narrow a search, and the CLI's flag for each.
const SCOPES = { node: "--node-id", job: "--job", actor: "--actor", glob: "--glob" };
const SCOPE_NAMES = Object.keys(SCOPES);

/** Returns a function that gives the CLI flags for some of the scopes in the URL. */
function useScopeFlags(route: Route): (names: string[]) => string[] {
  const shortId = useShortId();
  return (names) =>
    Object.entries(SCOPES).flatMap(([name, flag]) =>
      names.includes(name) && route.get(name) ? [flag, shortId(`${name}s`, route.get(name))] : [],
    );
}

function FileLink({ node, file, line }: { node: string; file: string; line?: number }) {
  return (
    <a className="id" href={viewLink("logs", { node, file, line })} title={file}>
      {file.replace(/([0-9a-f]{8})[0-9a-f]{48}/, "$1…")}
      {line && `:${line}`}
    </a>
  );
}

function Matches({ route }: { route: Route }) {
  const number = usePageNumber();
  const request = useAnswer(
    "logs/grep",
    {
      ...Object.fromEntries(SCOPE_NAMES.map((name) => [name, route.get(name)])),
      pattern: route.get("grep"),
      ignore_case: !route.get("case"),
    },
    { refresh: "never" },
  );
  const show = ({ matches }: LogMatches) =>
    matches.length === 0 ? (
      <Empty>No line matches.</Empty>
    ) : (
      <>
        <p className="toolbar tally">
          <strong role="status">{countOf(matches.length, "match", "matches")}</strong>
          <button onClick={request.refetch}>Search again</button>
        </p>
        <Table
          label="Matches"
          rows={pageOf(matches, number, PAGE_ROWS)}
          columns={[
            { id: "node", heading: "node", cell: (m) => <IdLink view="nodes" id={m.node_id} /> },
            {
              id: "file",
              heading: "file",
              cell: (m) => <FileLink node={m.node_id} file={m.file} line={m.line_number} />,
            },
            {
              id: "text",
              heading: "line",
              className: "long id",
              cell: (m) => withoutColors(m.text),
            },
          ]}
        />
        <Pager count={matches.length} size={PAGE_ROWS} />
      </>
    );
  return <Answered request={request}>{show}</Answered>;
}

function Files({ route }: { route: Route }) {
  const number = usePageNumber();
  const shortId = useShortId();
  const query = { node: route.get("node"), glob: route.get("glob") };
  const request = useAnswer("logs", query, { refresh: "never" });
  const show = ({ nodes }: LogFiles) => {
    const files = nodes.flatMap((node) =>
      Object.entries(node.files).flatMap(([kind, names]) =>
        names.map((file) => ({ node, kind, file })),
      ),
    );
    const rank = (kind: string) =>
      ["worker_err", "worker_out", "job", "raylet", "gcs_server"].indexOf(kind);
    files.sort((a, b) => rank(b.kind) - rank(a.kind));
    if (files.length === 0) return <Empty>There are no such log files.</Empty>;
    return (
      <>
        <p className="toolbar tally">
          <strong>
            {countOf(files.length, "file")} on {countOf(nodes.length, "node")}
          </strong>
        </p>
        <Table
          label="Log files"
          rows={pageOf(files, number, PAGE_ROWS)}
          columns={[
            {
              id: "file",
              heading: "file",
              className: "long",
              cell: ({ node, file }) => <FileLink node={node.node_id} file={file} />,
            },
            { id: "kind", heading: "kind", cell: ({ kind }) => words(kind) },
            {
              id: "node",
              heading: "node",
              cell: ({ node }) => (
                <a href={route.with({ node: node.node_id, page: null })} title="Only this node">
                  <span className="id">{shortId("nodes", node.node_id)}</span> {node.node_ip}
                </a>
              ),
            },
            {
              id: "from",
              heading: "from",
              cell: ({ node }) => (node.recorded ? "recording" : "node"),
            },
          ]}
        />
        <Pager count={files.length} size={PAGE_ROWS} />
      </>
    );
  };
  return <Answered request={request}>{show}</Answered>;
}

/** Escapes a file's name, which the CLI and the search would read as a glob. */
function literalGlob(file: string): string {
  return file.replace(/[*?[]/g, "[$&]");
}

function OneFile({ route }: { route: Route }) {
  const scopeFlags = useScopeFlags(route);
  const [node, file, line] = [route.get("node"), route.get("file"), route.integer("line")];
  const command = {
    words: ["logs", "raw", ...scopeFlags(["node"])],
    last: literalGlob(file),
  };
  return (
    <div className="whole-log">
      <Panel title={file} command={command}>
        <p className="toolbar">
          {node && (
            <span className="link-to">
              node <IdLink view="nodes" id={node} />
            </span>
          )}
          {line && <span className="muted">Opened at line {formatNumber(line)}</span>}
          <a href={viewLink("logs", { node, glob: literalGlob(file) })}>Search this file</a>
        </p>
        <LogViewer
          key={`${node} ${file}`}
          source={{ node, file }}
          fileName={file}
          line={line}
          isLive
        />
      </Panel>
    </div>
  );
}

export function Logs() {
  const route = useRoute();
  const shortId = useShortId();
  const scopeFlags = useScopeFlags(route);
  if (route.get("file")) return <OneFile route={route} />;
  const [pattern, glob, matchesCase] = [
    route.get("grep"),
    route.get("glob"),
    route.get("case") !== "",
  ];
  const change = (name: string, value: string | boolean) =>
    go(route.with({ [name]: value, page: null }));
  const owners = ["node", "job", "actor"].filter((name) => route.get(name));
  const command = pattern
    ? {
        words: ["logs", "grep", ...(matchesCase ? [] : ["-i"]), ...scopeFlags(SCOPE_NAMES)],
        last: pattern,
      }
    : { words: ["logs", "cluster", ...scopeFlags(["node"])], last: glob || undefined };
  const listsFiles = !route.get("job") && !route.get("actor");
  return (
    <Panel title="Logs" command={command}>
      <div className="log-search">
        <TextForm
          key={pattern}
          label="Search the logs with a regular expression"
          initial={pattern}
          onSubmit={(text) => change("grep", text)}
        >
          <label>
            <input
              type="checkbox"
              checked={matchesCase}
              onChange={() => change("case", !matchesCase)}
            />{" "}
            Match case
          </label>
          <button className="primary">Search</button>
        </TextForm>
        {listsFiles && (
          <TextForm
            key={`glob ${glob}`}
            label="Only files like worker-*.err"
            initial={glob}
            onSubmit={(text) => change("glob", text.trim())}
          />
        )}
      </div>
      {owners.length > 0 && (
        <p className="toolbar">
          {owners.map((name) => (
            <button key={name} title="Search without this limit" onClick={() => change(name, "")}>
              Only {name} {shortId(`${name}s`, route.get(name))} ×
            </button>
          ))}
        </p>
      )}
      {pattern ? (
        <Matches route={route} />
      ) : listsFiles ? (
        <Files route={route} />
      ) : (
        <Empty>Type what to search for.</Empty>
      )}
    </Panel>
  );
}
