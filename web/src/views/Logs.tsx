import { useState } from "react";
import { fetchAnswer } from "../api/client";
import type { LogFiles, LogMatches, Query } from "../api/types";
import { useLoaded } from "../api/useAnswer";
import { Answered, Empty } from "../components/Answered";
import { shortFileName } from "../components/LogLines";
import { type LogSearch, LogSearchForm } from "../components/LogSearchForm";
import { draw } from "../components/LogTerminal";
import { type LogLink, LogViewer } from "../components/LogViewer";
import { pageOf, Pager, usePageNumber } from "../components/Pager";
import { Panel } from "../components/Panel";
import { Table } from "../components/Table";
import { IdLink } from "../components/Value";
import { useShortId } from "../lib/cluster";
import { countOf, formatNumber, words } from "../lib/format";
import { go, type Route, useRoute, viewLink, withQuery } from "../lib/route";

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

/** Logs grow, so each `round` of the same question asks again. */
function useRound<P extends "logs" | "logs/grep">(path: P, query: Query<P>, round: number) {
  const key = `${withQuery(path, query)} ${round}`;
  return useLoaded(key, (signal) => fetchAnswer(path, query, signal), { refresh: "never" });
}

interface ListProps {
  route: Route;
  round: number;
}

function FileLink({ node, file, link }: { node: string; file: string; link?: LogLink }) {
  return (
    <a className="id" href={viewLink("logs", { node, file, ...link })} title={file}>
      {shortFileName(file)}
      {link?.line && `:${link.line}`}
    </a>
  );
}

function Matches({ route, round }: ListProps) {
  const number = usePageNumber();
  const query = {
    ...Object.fromEntries(SCOPE_NAMES.map((name) => [name, route.get(name)])),
    pattern: route.get("grep"),
    literal: route.get("plain") !== "",
    ignore_case: !route.get("case"),
  };
  const request = useRound("logs/grep", query, round);
  const show = ({ matches }: LogMatches) =>
    matches.length === 0 ? (
      <Empty>No line matches.</Empty>
    ) : (
      <>
        <p className="toolbar tally">
          <strong role="status">{countOf(matches.length, "match", "matches")}</strong>
        </p>
        <Table
          label="Matches"
          rows={pageOf(matches, number, PAGE_ROWS)}
          columns={[
            { id: "node", heading: "node", cell: (m) => <IdLink view="nodes" id={m.node_id} /> },
            {
              id: "file",
              heading: "file",
              cell: (m) => (
                <FileLink
                  node={m.node_id}
                  file={m.file}
                  link={{ line: m.line_number ?? undefined, at: m.offset, check: m.check }}
                />
              ),
            },
            {
              id: "text",
              heading: "line",
              className: "long id",
              cell: (m) => draw(m.text),
            },
          ]}
        />
        <Pager count={matches.length} size={PAGE_ROWS} />
      </>
    );
  return <Answered request={request}>{show}</Answered>;
}

function Files({ route, round }: ListProps) {
  const number = usePageNumber();
  const shortId = useShortId();
  const request = useRound("logs", { node: route.get("node"), glob: route.get("glob") }, round);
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
          {line && <span className="muted">Linked to line {formatNumber(line)}</span>}
          <a href={viewLink("logs", { node, glob: literalGlob(file) })}>Search this file</a>
        </p>
        <LogViewer
          key={`${node} ${file}`}
          source={{ node, file }}
          fileName={file}
          link={{ line, at: route.integer("at"), check: route.integer("check") }}
          isLive
          takesFocus
        />
      </Panel>
    </div>
  );
}

function AllFiles({ route }: { route: Route }) {
  const shortId = useShortId();
  const scopeFlags = useScopeFlags(route);
  const [round, setRound] = useState(0);
  const applied: LogSearch = {
    grep: route.get("grep"),
    glob: route.get("glob"),
    case: route.get("case") !== "",
    plain: route.get("plain") !== "",
  };
  const listsFiles = !route.get("job") && !route.get("actor");
  const search = (wanted: LogSearch) => {
    if (JSON.stringify(wanted) === JSON.stringify(applied)) setRound(round + 1);
    go(route.with({ ...wanted, page: null }));
  };
  const owners = ["node", "job", "actor"].filter((name) => route.get(name));
  const options = [...(applied.case ? [] : ["-i"]), ...(applied.plain ? ["-F"] : [])];
  const command = applied.grep
    ? { words: ["logs", "grep", ...options, ...scopeFlags(SCOPE_NAMES)], last: applied.grep }
    : { words: ["logs", "cluster", ...scopeFlags(["node"])], last: applied.glob || undefined };
  return (
    <Panel title="Logs" command={command}>
      <LogSearchForm applied={applied} takesGlob={listsFiles} onSearch={search} />
      {owners.length > 0 && (
        <p className="toolbar">
          {owners.map((name) => (
            <button
              key={name}
              title="Search without this limit"
              onClick={() => go(route.with({ [name]: null, page: null }))}
            >
              Only {name} {shortId(`${name}s`, route.get(name))} ×
            </button>
          ))}
        </p>
      )}
      <div className="log-rows">
        {applied.grep ? (
          <Matches route={route} round={round} />
        ) : listsFiles ? (
          <Files route={route} round={round} />
        ) : (
          <Empty>Type what to search for.</Empty>
        )}
      </div>
    </Panel>
  );
}

export function Logs() {
  const route = useRoute();
  return route.get("file") ? <OneFile route={route} /> : <AllFiles route={route} />;
}
