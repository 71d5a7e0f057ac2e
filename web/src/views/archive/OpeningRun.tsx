import { ApiError } from "../../api/client";
import { Sentence, Skeleton } from "../../components/Answered";
import { inArchive, ownRun } from "../../lib/site";

/** Stands in for a run's page until the server has fetched the run. The page keeps asking. */
export function OpeningRun({ error }: { error: Error | null | undefined }) {
  const isOnItsWay = !error || (error instanceof ApiError && error.kind === "timeout");
  return (
    <div className="alone panel">
      <h2>{ownRun}</h2>
      {isOnItsWay ? (
        <>
          <p className="muted">The server is fetching this run from the archive.</p>
          <Skeleton />
        </>
      ) : (
        <p className="failure" role="alert">
          <span>
            <Sentence text={error.message} />
          </span>
        </p>
      )}
      <a href={inArchive()}>All runs</a>
    </div>
  );
}
