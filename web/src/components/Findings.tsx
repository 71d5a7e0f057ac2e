import type { Diagnosis, Finding, ResourceName, Subject } from "../api/types";
import { useShortId } from "../lib/cluster";
import { words } from "../lib/format";
import { pageLink, viewLink } from "../lib/route";
import { Note, Sentence } from "./Answered";

export const SEVERITY_TONES = { error: "bad", warning: "waiting", info: "quiet" };
const MAX_SUBJECTS = 4;

function resourceOf({ kind }: Subject): ResourceName {
  return kind === "process" ? "processes" : `${kind}s`;
}

function subjectLink(subject: Subject): string {
  return pageLink(resourceOf(subject), subject.id);
}

type Named = Pick<Finding, "subjects"> & Partial<Pick<Finding, "task_filters" | "actor_filters">>;

function Subjects({ subjects, task_filters = [], actor_filters = [] }: Named) {
  const lists = Object.entries({ tasks: task_filters, actors: actor_filters });
  const shortId = useShortId();
  const links = subjects.map((subject, index) => (
    <a key={index} href={subjectLink(subject)} title={subject.name}>
      {words(subject.kind)} {subject.kind !== "job" && subject.name}{" "}
      <span className="id">{shortId(resourceOf(subject), subject.id)}</span>
    </a>
  ));
  return (
    <div className="subjects">
      {links.slice(0, MAX_SUBJECTS)}
      {lists.map(
        ([view, filter]) =>
          filter.length > 0 && (
            <a key={view} href={viewLink(view, { filter })}>
              <strong>List all such {view}</strong>
            </a>
          ),
      )}
      {links.length > MAX_SUBJECTS && (
        <details>
          {/* A finding names only its first subjects, so their number would mislead. */}
          <summary>More examples</summary>
          <div className="subjects">{links.slice(MAX_SUBJECTS)}</div>
        </details>
      )}
    </div>
  );
}

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map(({ code, severity, summary, evidence, stacks, remedy, ...named }, index) => (
    <article key={index} className={`finding ${SEVERITY_TONES[severity]}`} aria-label={code}>
      <h3>
        <span className={`badge ${SEVERITY_TONES[severity]}`}>{severity}</span>
        <span className="grow">{summary}</span>
        <code className="muted">{code}</code>
      </h3>
      {evidence.length > 0 && <p className="evidence">{evidence.join("\n")}</p>}
      {stacks.map(({ title, frames }, at) => (
        <p key={at} className="evidence">
          {[`Stack of ${title}:`, ...frames].join("\n  ")}
        </p>
      ))}
      <p>
        <strong>Next:</strong> <Sentence text={remedy} />
      </p>
      <Subjects {...named} />
    </article>
  ));
}

/** One note for each reason why rules lacked data. */
export function UncheckedNotes({ unchecked }: Pick<Diagnosis, "unchecked">) {
  const codesOf = (reason: string) =>
    unchecked.filter((rule) => rule.reason === reason).map(({ code }) => code);
  return [...new Set(unchecked.map(({ reason }) => reason))].map((reason) => (
    <Note key={reason} mark="Not fully checked">
      {codesOf(reason).join(", ")}: {reason}
    </Note>
  ));
}
