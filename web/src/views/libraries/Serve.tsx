import type { ColumnName, Row } from "../../api/types";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { rowColumns } from "../../components/RowTable";
import { Table, type TableColumn } from "../../components/Table";
import { Traceback } from "../../components/Traceback";
import { StateBadge } from "../../components/Value";
import { cliName, useResource } from "../../lib/cluster";
import { equals } from "../../lib/filters";
import { countOf, formatNumber, textOf } from "../../lib/format";
import { pageLink } from "../../lib/route";
import type { DetailProps } from "../detail/props";
import { Graph, type GraphNode } from "./Graph";
import { formatRate, formatLatency, formatPercent, orMissing } from "./numbers";
import { Compared, CutNote, type Figure, Figures, Share } from "./parts";
import { type RowOf, useRows } from "./rows";
import { ServeCharts } from "./ServeCharts";

const MAX_DEPLOYMENTS = 100;
const MAX_REPLICAS = 50;

function Traffic({ resource, id, row }: DetailProps) {
  const ofAllReplicas: Figure[] = [
    { label: "Queued", value: orMissing(row.queued), tone: row.queued ? "waiting" : undefined },
    {
      label: "Replicas",
      value: orMissing(row.replicas),
      more: typeof row.target_replicas === "number" ? `of ${row.target_replicas}` : undefined,
      tone: (row.replicas ?? 0) < (row.target_replicas ?? 0) ? "waiting" : undefined,
    },
  ];
  const figures: Figure[] = [
    { label: "Requests/s", value: orMissing(row.request_rate, formatRate) },
    {
      label: "Errors",
      value: orMissing(row.error_percent, formatPercent),
      tone: row.error_percent ? "bad" : undefined,
    },
    {
      label: "Median latency",
      value: orMissing(row.p50_ms, formatLatency),
      more: `p99 ${orMissing(row.p99_ms, formatLatency)}`,
    },
    { label: "In progress", value: orMissing(row.ongoing) },
    ...(resource.name === "replicas" ? [] : ofAllReplicas),
  ];
  const counts = Object.entries(row.errors_by_type ?? {});
  const tracebacks = new Map(Object.entries(row.tracebacks ?? {}));
  const statuses = Object.entries(row.http_statuses ?? {});
  return (
    <Panel title="Traffic" command={{ words: ["get", cliName(resource.singular)], last: id }}>
      <Figures figures={figures} />
      <p className="muted">
        {typeof row.requests === "number"
          ? `${countOf(row.requests, "request")} ended in all, and ${orMissing(row.errors)} failed.  ` +
            (row.request_rate === 0
              ? "None ended in the last minute, so errors and latency are of them all."
              : "The figures above are of the last minute.")
          : "No request has been reported."}
      </p>
      {statuses.length > 0 && (
        <p className="toolbar">
          <span className="muted">HTTP answers in the last minute</span>
          {statuses.map(([status, count]) => (
            <span key={status} className={`badge ${/^(5|408)/.test(status) ? "bad" : "quiet"}`}>
              {status}: {formatNumber(Number(count))}
            </span>
          ))}
        </p>
      )}
      {counts.map(([type, count]) => {
        const words = (
          <>
            <span className="badge bad">{formatNumber(Number(count))}</span> {type}
          </>
        );
        return tracebacks.has(type) ? (
          <details key={type} className="request-error">
            <summary>{words}</summary>
            <Traceback text={textOf(tracebacks.get(type))} />
          </details>
        ) : (
          <p key={type} className="request-error">
            {words}
          </p>
        );
      })}
    </Panel>
  );
}

function deploymentNodes(deployments: RowOf<"deployments">[], shownId: string): GraphNode[] {
  return deployments.map((one) => {
    const id = textOf(one.deployment_id);
    const { replicas, target_replicas, request_rate, error_percent, p99_ms, queued } = one;
    const facts = [
      `${orMissing(replicas)} of ${orMissing(target_replicas)} replicas`,
      typeof request_rate === "number" && `${formatRate(request_rate)}/s`,
      typeof p99_ms === "number" && `p99 ${formatLatency(p99_ms)}`,
      error_percent && `${formatPercent(error_percent)} errors`,
    ]
      .filter(Boolean)
      .join(" · ");
    const share =
      typeof target_replicas === "number"
        ? (replicas ?? 0) / Math.max(1, target_replicas)
        : undefined;
    const hasFailed = one.last_state === "UNHEALTHY" || one.last_state === "DEPLOY_FAILED";
    return {
      id,
      children: deployments
        .filter(({ callers }) => callers?.includes(id))
        .map(({ deployment_id }) => textOf(deployment_id)),
      isInFocus: id === shownId,
      inflow: queued ? `${formatNumber(queued)} queued` : undefined,
      content: (
        <a
          className={`card ${hasFailed ? "marked bad" : ""}`}
          href={pageLink("deployments", id)}
          aria-current={id === shownId}
        >
          <span className="card-head">
            <strong title={textOf(one.name)}>{one.name}</strong>
            <StateBadge state={textOf(one.state)} />
          </span>
          <Share share={share} tone={share === 1 ? "done" : "waiting"} />
          <span className="card-facts" title={facts}>
            {facts}
          </span>
        </a>
      ),
    };
  });
}

function Replicas({ row }: { row: Row }) {
  const resource = useResource("replicas");
  const owner: ColumnName = row.deployment_id ? "deployment_id" : "application";
  const filter = [equals(owner, textOf(row.deployment_id ?? row.name))];
  const { request, command } = useRows("replicas", { filter, sort: "-live", limit: MAX_REPLICAS });
  const columnsOf = (rows: Row[]): TableColumn<Row>[] => {
    const compared = (
      name: "request_rate" | "p99_ms",
      heading: string,
      format: typeof formatRate,
    ) => {
      const most = Math.max(...rows.map((one) => one[name] ?? 0));
      const cell = (one: Row) => (
        <Compared share={most && typeof one[name] === "number" ? one[name] / most : undefined}>
          {orMissing(one[name], format)}
        </Compared>
      );
      return { id: name, heading, className: "number", cell };
    };
    const errors = (one: Row) => orMissing(one.error_percent, formatPercent);
    return [
      ...rowColumns(resource, [
        "replica_id",
        ...(row.deployment_id ? [] : ["deployment_id"]),
        "state",
        "ongoing",
      ]),
      compared("request_rate", "requests/s", formatRate),
      compared("p99_ms", "p99", formatLatency),
      { id: "errors", heading: "errors", className: "number", cell: errors },
      ...rowColumns(resource, [
        "requests",
        "node_id",
        ...(rows.some(({ error }) => error) ? ["error"] : []),
      ]),
    ];
  };
  return (
    <Panel title="Replicas" command={command}>
      <Answered request={request}>
        {(answer) =>
          answer.rows.length === 0 ? (
            <Empty>It has had no replica.</Empty>
          ) : (
            <>
              <Table label="replicas" columns={columnsOf(answer.rows)} rows={answer.rows} />
              <CutNote answer={answer} resource="replicas" filter={filter} />
            </>
          )
        }
      </Answered>
    </Panel>
  );
}

/** For the page of an application, a deployment or a replica. */
export function ServePanels(detail: DetailProps) {
  const { resource, id, row } = detail;
  const isApplication = resource.name === "applications";
  const application = textOf(isApplication ? row.name : row.application);
  const filter = [equals("application", application)];
  const { request, command } = useRows("deployments", {
    filter,
    sort: "-live,name",
    limit: MAX_DEPLOYMENTS,
  });
  const deployments = request.answer?.rows ?? [];
  // As in the application's row, its traffic is that of the deployments that no other calls.
  const charted = deployments
    .filter(({ callers }) => !callers?.length)
    .map(({ name }) => textOf(name));
  const own = textOf(row.deployment_id).slice(application.length + 1);
  const showsGraph = isApplication || (resource.name === "deployments" && deployments.length > 1);
  return (
    <>
      <Traffic {...detail} />
      <ServeCharts
        row={row}
        application={application}
        deployments={isApplication ? charted : [own]}
      />
      {showsGraph && (
        <Panel title="Deployments" command={command}>
          <Answered request={request}>
            {(answer) =>
              answer.rows.length === 0 ? (
                <Empty>It has had no deployment.</Empty>
              ) : (
                <>
                  <CutNote answer={answer} resource="deployments" filter={filter} />
                  <Graph
                    label="Calls between deployments"
                    roots="top"
                    nodes={deploymentNodes(answer.rows, id)}
                  />
                </>
              )
            }
          </Answered>
        </Panel>
      )}
      <Replicas row={row} />
    </>
  );
}
