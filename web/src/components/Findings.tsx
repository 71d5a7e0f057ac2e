import type { Finding, Subject } from "../api/types";
import { shortId, words } from "../lib/format";
import { pageLink } from "../lib/route";
import { Sentence } from "./Answered";

const TONES = { error: "bad", warning: "waiting", info: "quiet" };
const MOST_SUBJECTS = 4;

export function subjectLink({ kind, id }: Subject): string {
  return pageLink(`${kind}s`, id);
}

function Subjects({ subjects }: { subjects: Subject[] }) {
  const links = subjects.map((subject, index) => (
    <a key={index} href={subjectLink(subject)} title={subject.name}>
      {words(subject.kind)} {subject.kind !== "job" && subject.name}{" "}
      <span className="id">{shortId(`${subject.kind}s`, subject.id)}</span>
    </a>
  ));
  return (
    <div className="subjects">
      {links.slice(0, MOST_SUBJECTS)}
      {links.length > MOST_SUBJECTS && (
        <details>
          <summary>{links.length - MOST_SUBJECTS} more</summary>
          <div className="subjects">{links.slice(MOST_SUBJECTS)}</div>
        </details>
      )}
    </div>
  );
}

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map(({ code, severity, summary, evidence, subjects, remedy }, index) => (
    <article key={index} className={`finding ${TONES[severity]}`} aria-label={code}>
      <h3>
        <span className={`badge ${TONES[severity]}`}>{severity}</span>
        <span className="grow">{summary}</span>
        <code className="muted">{code}</code>
      </h3>
      {evidence.length > 0 && <p className="evidence">{evidence.join("\n")}</p>}
      <p>
        <strong>Next:</strong> <Sentence text={remedy} />
      </p>
      <Subjects subjects={subjects} />
    </article>
  ));
}
