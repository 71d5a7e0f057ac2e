import { useEffect, useState } from "react";
import type { SqlRows } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Answered, Empty } from "../components/Answered";
import { pageOf, Pager, usePageNumber } from "../components/Pager";
import { Panel } from "../components/Panel";
import { Table, type TableColumn } from "../components/Table";
import { IdLink } from "../components/Value";
import { useCluster } from "../lib/cluster";
import { countOf, textOf } from "../lib/format";
import { go, useRoute, viewLink } from "../lib/route";
import { HISTORY_VIEWS, SQL_EXAMPLES } from "./sqlExamples";

const PAGE_ROWS = 50;

type SqlRow = SqlRows["rows"][number];

function Result({ columns, rows }: SqlRows) {
  const number = usePageNumber();
  const known = useCluster().resources.flatMap((resource) => resource.columns);
  const described = columns.map((name, index): TableColumn<SqlRow> => {
    const view = known.find((column) => column.name === name)?.refers_to;
    const cell = (row: SqlRow) => {
      const text = textOf(row[index]);
      if (row[index] === null) return <i className="muted">null</i>;
      if (view && /^[0-9a-f]{8,}$/.test(text)) return <IdLink view={view} id={text} />;
      return <span title={text.slice(0, 2000)}>{text}</span>;
    };
    const isNumber = rows.some((row) => typeof row[index] === "number");
    return { id: String(index), heading: name, className: isNumber ? "number" : undefined, cell };
  });
  if (rows.length === 0) return <Empty>The query gave no rows.</Empty>;
  return (
    <div className="sql-result">
      <p className="toolbar tally">
        <strong role="status">{countOf(rows.length, "row")}</strong>
      </p>
      <Table label="Result" columns={described} rows={pageOf(rows, number, PAGE_ROWS)} />
      <Pager count={rows.length} size={PAGE_ROWS} />
    </div>
  );
}

function Views() {
  const ofResources = useCluster().resources.map(({ name, columns }) => {
    return [name, columns.map((column) => column.name).join(", ")];
  });
  return (
    <Panel title="Views">
      <div className="details">
        {[...ofResources, ...Object.entries(HISTORY_VIEWS)].map(([name, columns]) => (
          <details key={name}>
            <summary>{name}</summary>
            <pre>{columns}</pre>
          </details>
        ))}
      </div>
    </Panel>
  );
}

export function Sql() {
  const query = useRoute().get("query");
  const [draft, setDraft] = useState(query);
  useEffect(() => setDraft(query), [query]);
  const request = useAnswer("sql", { query }, { enabled: query !== "", refresh: "never" });
  const run = () =>
    query && draft === query ? request.refetch() : go(viewLink("sql", { query: draft }));
  return (
    <div className="columns">
      <Panel title="SQL" command={{ words: ["sql"], last: query || "SELECT count(*) FROM tasks" }}>
        <textarea
          aria-label="Query"
          placeholder="SELECT count(*) FROM tasks"
          rows={7}
          spellCheck={false}
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
          }}
        />
        <div className="toolbar">
          <button className="primary" disabled={!draft.trim()} onClick={run}>
            Run
          </button>
          <span className="muted">or Ctrl+Enter. One SELECT, in SQLite’s dialect.</span>
        </div>
        {query ? (
          <Answered request={request}>{(answer) => <Result {...answer} />}</Answered>
        ) : (
          <Empty>Write a query, or start from an example.</Empty>
        )}
      </Panel>
      <div>
        <Panel title="Examples">
          <div className="details">
            {Object.entries(SQL_EXAMPLES).map(([name, example]) => (
              <a key={name} href={viewLink("sql", { query: example })}>
                {name}
              </a>
            ))}
          </div>
        </Panel>
        <Views />
      </div>
    </div>
  );
}
