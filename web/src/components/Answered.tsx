// Shows a request as loading, failed or answered, with the server's notes on what an answer lacks.

import type { ReactNode } from "react";
import type { Notes } from "../api/types";
import type { RequestState } from "../api/useAnswer";
import { useClusterIfAny } from "../lib/cluster";
import { capitalized, formatClock, formatDuration, formatNumber, words } from "../lib/format";

const STALE_MS = 10_000;

export function Skeleton() {
  return (
    <div className="skeleton" aria-busy="true" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <p className="empty">{children}</p>;
}

/** Shows a message from the server, with its backquoted commands as code. */
export function Sentence({ text }: { text: string }) {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div className="failure" role="alert">
      <p>
        <Sentence text={error.message} />
      </p>
      <button onClick={retry}>Try again</button>
    </div>
  );
}

export function Note({ mark, children }: { mark: string; children: ReactNode }) {
  return (
    <p className={mark === "Note" ? "note" : "note waiting"}>
      <strong>{mark}</strong>
      <span>{children}</span>
    </p>
  );
}

/** Whether the notice at the top of the page already says it. */
export function useIsAboutOutage(): (message: string) => boolean {
  const { silent } = useClusterIfAny();
  return (message) => silent === "server" || (silent === "gcs" && /\bGCS\b/.test(message));
}

export function AnswerNotes({ notes }: { notes: Partial<Notes> }) {
  const { server, silent } = useClusterIfAny();
  const isAboutOutage = useIsAboutOutage();
  const { age_ms = 0, partial = false, warnings = [], lost = {} } = notes;
  const losses = Object.entries(lost).filter(([, count]) => count > 0);
  return (
    <>
      {warnings
        .filter((warning) => silent !== "gcs" || !isAboutOutage(warning))
        .map((warning, index) => (
          <Note key={index} mark={partial ? "Partial" : "Note"}>
            <Sentence text={capitalized(warning)} />
          </Note>
        ))}
      {losses.length > 0 && (
        <Note mark="Lost">
          {losses.map(([kind, count]) => `${words(kind)}: ${formatNumber(count)}`).join("; ")}
        </Note>
      )}
      {age_ms > STALE_MS && !server?.has_ended && !silent && (
        <Note mark="Stale">
          This was read from the {server ? "cluster" : "archive"} {formatDuration(age_ms)} ago.
        </Note>
      )}
    </>
  );
}

interface Props<T> {
  request: RequestState<T>;
  children: (answer: T) => ReactNode;
}

export function Answered<T extends object>({ request, children }: Props<T>) {
  const { answer, error } = request;
  const isExplained = useIsAboutOutage()(error?.message ?? "");
  if (!answer && error && isExplained) return <Empty>This cannot be read for now.</Empty>;
  if (!answer) return error ? <Failure error={error} retry={request.refetch} /> : <Skeleton />;
  return (
    <div className="answer" aria-busy={request.isLoading}>
      {error && !isExplained && (
        <Note mark="Stale">
          As of {formatClock(request.answeredAt)}. {error.message}
        </Note>
      )}
      <AnswerNotes notes={answer} />
      {children(answer)}
    </div>
  );
}
