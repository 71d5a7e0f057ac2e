// What the tables across runs have in common.

import type { ReactNode } from "react";
import { PAGE_ROWS } from "../../api/usePage";
import { Empty } from "../../components/Answered";
import { Pager } from "../../components/Pager";
import { Table, type TableColumn } from "../../components/Table";
import { formatDuration, formatNumber, formatTime } from "../../lib/format";
import { MISSING } from "../report/WorkTables";
import { jobInRunLink } from "./links";

export const timeCell = (ms: number | null) => (ms ? formatTime(ms) : MISSING);
export const durationCell = (ms: number | null) => (ms === null ? MISSING : formatDuration(ms));

export function tasksCell({
  tasks,
  failed_tasks,
}: Record<"tasks" | "failed_tasks", number | null>) {
  if (tasks === null) return MISSING;
  return (
    <>
      {formatNumber(tasks)}
      {!!failed_tasks && <div className="toned bad">{formatNumber(failed_tasks)} failed</div>}
    </>
  );
}

/** The end of a run's name. Tables give its times beside it, in the browser's own zone. */
function shortRunName(name: string): string {
  return name.replace(/^session_[\d-]+_[\d-]+_(\d+_\d+-)?(?=.)/, "");
}

export function RunLink({ run, job = null }: { run: string; job?: string | null }) {
  return (
    <a className="id" href={jobInRunLink(run, job)} title={run}>
      {shortRunName(run)}
    </a>
  );
}

interface Props<T> {
  label: string;
  answer: { rows: T[]; matched: number; total: number; archive: string };
  columns: TableColumn<T>[];
  /** What to say if the archive has runs, and no row matches. */
  whenNone: ReactNode;
}

export function ArchiveTable<T>({ label, answer, columns, whenNone }: Props<T>) {
  const { rows, matched, total, archive } = answer;
  if (total === 0) {
    return (
      <Empty>
        {archive} has no runs yet. A cluster that is started with <code>rayscope run</code> records
        itself, and uploads the recording to <code>RAYSCOPE_ARCHIVE</code> if that is set.
      </Empty>
    );
  }
  if (matched === 0) return <Empty>{whenNone}</Empty>;
  return (
    <div className="across-runs">
      {rows.length > 0 && <Table {...{ label, rows, columns }} />}
      <Pager count={matched} size={PAGE_ROWS} />
    </div>
  );
}
