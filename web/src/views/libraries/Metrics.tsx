// The view in which the user chooses any recorded metric.

import { useState } from "react";
import type { Summary } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty, Sentence } from "../../components/Answered";
import { largestFirst } from "../../components/Groups";
import { Panel } from "../../components/Panel";
import { countOf } from "../../lib/format";
import { go, goInPlace, useRoute, viewLink } from "../../lib/route";
import "../../styles/libraries.css";
import { commandOf, type MetricChart, type MetricQuery, paramsOf, useMetric } from "./metricLines";
import { FigureTabs, LineTable, MetricPlot, useLabelText } from "./MetricPlot";
import { PeriodTabs, useSpan } from "./OverTime";

const MAX_LISTED = 500;
const OWNERS = ["Yours", "Serve", "Data", "Train"];

function ownerOf(metric: string): string {
  return OWNERS.slice(1).find((name) => metric.startsWith(`ray_${name.toLowerCase()}_`)) ?? "Yours";
}

function MetricNames({ answer, search }: { answer: Summary; search: string }) {
  const route = useRoute();
  const all = largestFirst(answer).sort(([a], [b]) => a.localeCompare(b));
  const wanted = search.toLowerCase().split(/\s+/);
  const found = all.filter(([name]) => wanted.every((word) => name.toLowerCase().includes(word)));
  const period = { last: route.get("last"), from: route.get("from"), to: route.get("to") };
  const typed = route.get("name");
  const spellings = [typed, `ray_${typed}`, `${typed}_total`, `ray_${typed}_total`];
  if (all.length === 0)
    return (
      <Empty>
        No metric of Ray Data, Serve or Train, or of <code>ray.util.metrics</code>, has been
        reported.
      </Empty>
    );
  if (found.length === 0) return <Empty>No metric’s name has these words.</Empty>;
  return (
    <nav className="metric-names" aria-label="Recorded metrics">
      {OWNERS.map((owner) => {
        const own = found.filter(([name]) => ownerOf(name) === owner);
        return (
          own.length > 0 && (
            <div key={owner}>
              <h3>{owner}</h3>
              {own.slice(0, MAX_LISTED).map(([name, { count, state_counts }]) => (
                <a
                  key={name}
                  href={viewLink("charts", { name, search, ...period })}
                  title={`${name}: ${Object.keys(state_counts).join(", ")}, ${countOf(count, "series", "series")}`}
                  aria-current={spellings.includes(name)}
                >
                  {name.replace(/^ray_((serve|data|train)_)?/, "")}
                </a>
              ))}
              {own.length > MAX_LISTED && (
                <p className="muted">Search for the other {own.length - MAX_LISTED}.</p>
              )}
            </div>
          )
        );
      })}
    </nav>
  );
}

function MetricList() {
  const route = useRoute();
  const request = useAnswer("metrics/summary", { by: "name" });
  // The address follows a moment later, which is too late for an input's caret.
  const [search, setSearch] = useState(route.get("search"));
  return (
    <Panel title="Metrics" command={{ words: ["metrics"] }}>
      <div role="search">
        <input
          type="text"
          aria-label="Search the metrics"
          placeholder="Search the metrics"
          spellCheck={false}
          value={search}
          onChange={({ target }) => {
            setSearch(target.value);
            goInPlace(route.with({ search: target.value }));
          }}
        />
      </div>
      <Answered request={request}>{(answer) => <MetricNames {...{ answer, search }} />}</Answered>
    </Panel>
  );
}

function Filters({ query, chart }: { query: MetricQuery; chart: MetricChart | undefined }) {
  const route = useRoute();
  const labelText = useLabelText();
  const choices = Object.entries(chart?.label_values ?? {}).filter(
    ([, values]) => values.length > 1,
  );
  if (query.filter.length === 0 && choices.length === 0) return null;
  return (
    <div className="toolbar" role="group" aria-label="Filters">
      <span className="muted">Only</span>
      {query.filter.map((filter, index) => (
        <a
          key={index}
          className="toggle"
          aria-current
          aria-label={`Remove ${filter}`}
          title={`Remove ${filter}`}
          href={route.with({ filter: query.filter.toSpliced(index, 1) })}
        >
          {filter} ×
        </a>
      ))}
      {choices.map(([label, values]) => (
        <select
          key={label}
          aria-label={`Filter by ${label}`}
          value=""
          onChange={({ target }) => go(route.with({ filter: [...query.filter, target.value] }))}
        >
          <option value="">{label}: any</option>
          {values.map((value) => (
            <option key={value} value={`${label}=${value}`}>
              {labelText(label, value)}
            </option>
          ))}
        </select>
      ))}
    </div>
  );
}

function Grouping({ query, chart }: { query: MetricQuery; chart: MetricChart }) {
  const route = useRoute();
  const by = query.by ?? [...new Set(chart.lines.flatMap(({ labels }) => Object.keys(labels)))];
  const toggle = (name: string, isOn: boolean, next: string[]) => (
    <a
      key={name}
      className="toggle"
      aria-current={isOn}
      href={route.with({ by: paramsOf({ ...query, by: next }).by })}
    >
      {name}
    </a>
  );
  return (
    <div className="toolbar" role="group" aria-label="Group by">
      <span className="muted">A line for each</span>
      {[...new Set([...Object.keys(chart.label_values), ...by])].map((label) =>
        toggle(
          label,
          by.includes(label),
          by.includes(label) ? by.filter((one) => one !== label) : [...by, label],
        ),
      )}
      <span className="muted">or</span>
      {toggle("one for all", by.length === 0, [])}
    </div>
  );
}

function ChosenMetric({ name }: { name: string }) {
  const route = useRoute();
  const typedBy = route.all("by");
  const by = typedBy.length > 0 ? typedBy.join().split(",").filter(Boolean) : undefined;
  const query = { name, filter: route.all("filter"), by, ...useSpan() };
  const { request, chart } = useMetric(query);
  return (
    <Panel title="Chart" command={commandOf(query)}>
      <div className="toolbar">
        <h1>{chart?.name ?? name}</h1>
        {chart && <span className="badge quiet">{chart.type}</span>}
      </div>
      <div className="toolbar">
        <PeriodTabs />
        {chart && <FigureTabs chart={chart} />}
      </div>
      <Filters {...{ query, chart }} />
      {chart && <Grouping {...{ query, chart }} />}
      <Answered request={request}>
        {(answer) =>
          "missing" in answer ? (
            <Empty>
              <Sentence text={answer.missing} />
            </Empty>
          ) : (
            <>
              <MetricPlot chart={answer} height={300} />
              <LineTable chart={answer} />
            </>
          )
        }
      </Answered>
    </Panel>
  );
}

export function Metrics() {
  const name = useRoute().get("name");
  return (
    <div className={name ? "metric-view" : "metric-view unchosen"}>
      <MetricList />
      {name && <ChosenMetric key={name} name={name} />}
    </div>
  );
}
