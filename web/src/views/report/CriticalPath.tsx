import { Empty, Note } from "../../components/Answered";
import { countOf, formatDuration, formatNumber } from "../../lib/format";
import { pageLink } from "../../lib/route";
import { type JobReport, type Part, runOf, tasksLink } from "./figures";
import { LongTable, MaybeLink } from "./LongTable";
import { percentOf } from "./WallTime";

type Step = JobReport["critical_path"][number];

/** Says so if the report lists only some of the path's tasks. */
export function CutPathNote({ report }: { report: JobReport }) {
  const listed = report.path_tasks?.length ?? 0;
  const all = report.critical_path.reduce((sum, { tasks }) => sum + tasks, 0);
  if (listed >= all) return null;
  return (
    <Note mark="Note">
      Of the {countOf(all, "task")} on the critical path, the {formatNumber(listed)} longest are
      drawn.
    </Note>
  );
}

function StepsInTime({ report, name, tone }: { report: JobReport; name: string; tone: string }) {
  const { start_ms, wall_ms } = report.job;
  const place = (from: number, to: number) => ({
    left: percentOf(from - start_ms, wall_ms),
    width: percentOf(to - from, wall_ms),
  });
  const tasks = report.path_tasks?.filter((task) => task.name === name) ?? [];
  return (
    <div className={`path-steps ${tone}`}>
      {tasks.map((task, index) => (
        <a
          key={index}
          tabIndex={-1}
          href={pageLink("tasks", task.task_id, { attempt: task.attempt_number })}
          title={`${name} waited ${formatDuration(task.start_ms - task.ready_ms)} and ran ${formatDuration(task.end_ms - task.start_ms)}`}
        >
          <i className="waited" style={place(task.ready_ms, task.start_ms)} />
          <b style={place(task.start_ms, task.end_ms)} />
        </a>
      ))}
    </div>
  );
}

interface Props {
  report: JobReport;
  toneOf: (part: Pick<Part, "kind" | "name">) => string;
}

export function CriticalPath({ report, toneOf }: Props) {
  if (report.critical_path.length === 0) return <Empty>No task is known to have run.</Empty>;
  const time = (heading: string, help: string, of: (step: Step) => number) => ({
    id: heading,
    heading,
    help,
    className: "number",
    cell: (step: Step) => formatDuration(of(step)),
  });
  return (
    <>
      <CutPathNote report={report} />
      <LongTable
        id="path"
        label="Steps of the critical path"
        rows={report.critical_path}
        columns={[
          {
            id: "name",
            heading: "name",
            cell: ({ name }) => <MaybeLink to={tasksLink(runOf(report), name)}>{name}</MaybeLink>,
          },
          {
            id: "when",
            heading: `when, in the job’s ${formatDuration(report.job.wall_ms)}`,
            className: "drawn",
            cell: ({ name }) => (
              <StepsInTime {...{ report, name }} tone={toneOf({ kind: "function", name })} />
            ),
          },
          {
            id: "tasks",
            heading: "tasks",
            className: "number",
            cell: ({ tasks }) => formatNumber(tasks),
          },
          time("before", "From the step before until they were ready", (step) => step.before_ms),
          time("waited", "From then until they ran", (step) => step.waited_ms),
          time("ran", "Their run times, added up", (step) => step.ran_ms),
        ]}
      />
      <p className="muted">
        {report.after_path_ms > 0 &&
          `Then ${formatDuration(report.after_path_ms)} passed without a task. `}
        Ray does not say what a task waited for, so the step before it is the task that ended last
        before it was ready.
      </p>
    </>
  );
}
