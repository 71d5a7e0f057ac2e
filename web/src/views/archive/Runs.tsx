import type { ArchivedRun, Runs as RunsAnswer } from "../../api/archive";
import { Answered, Sentence } from "../../components/Answered";
import { SEVERITY_TONES } from "../../components/Findings";
import { Panel } from "../../components/Panel";
import type { TableColumn } from "../../components/Table";
import { StateBadge } from "../../components/Value";
import { capitalized, formatNumber, words } from "../../lib/format";
import { useRoute } from "../../lib/route";
import { inStateOrder, toneOf } from "../../lib/states";
import { ArchiveTable, durationCell, RunLink, tasksCell, timeCell } from "./cells";
import { FilterForm, useArchivePage, useHistoryCommand, useRunFilter } from "./filter";
import { exceptionLink, jobHistoryLink, runsLink } from "./links";

const MAX_IN_A_CELL = 2;

function More({ count }: { count: number }) {
  return count > 0 && <div className="muted">and {formatNumber(count)} more</div>;
}

function RunName({ name, state }: ArchivedRun) {
  const canBeOpened = state !== "UNREADABLE" && state !== "HALF_WRITTEN";
  return (
    <>
      {canBeOpened ? (
        <RunLink run={name} />
      ) : (
        <span className="id line" title={name}>
          {name}
        </span>
      )}
      {state !== "ENDED" && <div className="muted">{words(state.toLowerCase())}</div>}
    </>
  );
}

function JobNames({ jobs, jobs_left_out }: ArchivedRun) {
  const failedFirst = [...jobs.filter(({ status }) => status === "FAILED"), ...jobs];
  const names = [...new Set(failedFirst.map(({ name }) => name))];
  const shown = names.slice(0, MAX_IN_A_CELL);
  const others = jobs.filter(({ name }) => !shown.includes(name)).length;
  return (
    <>
      {shown.map((name) => (
        <a key={name} className="line" href={jobHistoryLink(name)} title={name}>
          {name}
        </a>
      ))}
      <More count={others + (jobs_left_out ?? 0)} />
    </>
  );
}

function Why({ cause, error, exceptions, findings }: ArchivedRun) {
  const signatures = [...new Set(exceptions.map(({ signature }) => signature))];
  const codes = findings.filter(
    ({ code }, index) => findings.findIndex((other) => other.code === code) === index,
  );
  const tones: Partial<Record<string, string>> = SEVERITY_TONES;
  return (
    <>
      <Sentence text={capitalized(cause ?? error ?? "")} />
      <div className="toolbar">
        {signatures.slice(0, MAX_IN_A_CELL).map((signature) => (
          <a key={signature} href={exceptionLink(signature)} title="Where else it was seen">
            {signature}
          </a>
        ))}
        <More count={signatures.length - MAX_IN_A_CELL} />
        {codes.map(({ code, severity, summary }) => (
          <a
            key={code}
            className={`badge ${tones[severity] ?? "quiet"}`}
            href={runsLink({ finding: code })}
            title={summary}
          >
            {code}
          </a>
        ))}
      </div>
    </>
  );
}

export const RUN_COLUMNS = {
  run: { id: "run", heading: "run", className: "names", cell: RunName },
  outcome: { id: "outcome", heading: "outcome", cell: (run) => <StateBadge state={run.outcome} /> },
  seen: { id: "seen", heading: "last seen", cell: (run) => timeCell(run.last_seen_ms) },
  lasted: {
    id: "lasted",
    heading: "lasted",
    className: "number",
    cell: ({ started_ms, last_seen_ms }) =>
      durationCell(started_ms && last_seen_ms ? Math.max(0, last_seen_ms - started_ms) : null),
  },
  jobs: { id: "jobs", heading: "jobs", className: "names", cell: JobNames },
  tasks: { id: "tasks", heading: "tasks", className: "number", cell: tasksCell },
  why: { id: "why", heading: "what went wrong", className: "long", cell: Why },
} satisfies Record<string, TableColumn<ArchivedRun>>;

function Outcomes({ outcomes }: RunsAnswer) {
  const route = useRoute();
  const chosen = route.get("outcome").toUpperCase().split(",");
  const all = Object.values(outcomes).reduce((sum, count) => sum + count, 0);
  const choices = inStateOrder(outcomes).filter(([name, count]) => count || chosen.includes(name));
  return (
    <nav className="toolbar outcomes" aria-label="Outcomes">
      {[["", all] as const, ...choices].map(([outcome, count]) => (
        <a
          key={outcome}
          className={`badge ${toneOf(outcome)}`}
          href={route.with({ outcome, page: null })}
          aria-current={chosen.includes(outcome)}
        >
          {formatNumber(count)} {outcome || "in all"}
        </a>
      ))}
    </nav>
  );
}

export function Runs() {
  const filter = useRunFilter();
  const request = useArchivePage("runs", filter);
  return (
    <Panel title="Runs" command={useHistoryCommand([], filter)}>
      <FilterForm />
      <Answered request={request}>
        {(answer) => (
          <>
            {answer.total > 0 && <Outcomes {...answer} />}
            <ArchiveTable
              label="Runs"
              answer={answer}
              columns={Object.values(RUN_COLUMNS)}
              whenNone="No run matches."
            />
          </>
        )}
      </Answered>
    </Panel>
  );
}
