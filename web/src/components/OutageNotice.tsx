import { useEffect, useState } from "react";
import { ApiError } from "../api/client";
import type { Outage } from "../lib/cluster";
import { formatClock, formatDuration } from "../lib/format";

function Age({ sinceMs }: { sinceMs: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const age = formatDuration(Math.max(1, Math.round((now - sinceMs) / 1000)) * 1000);
  // A screen reader would otherwise read the notice out again each second.
  return <time aria-live="off">{age.replace(".0s", "s")}</time>;
}

/** The one notice of an outage. The panels leave out their own notes about it. */
export function OutageNotice({ outage: { of, sinceMs, error } }: { outage: Outage }) {
  const hasRefused = error instanceof ApiError && error.kind !== "gone";
  return (
    <p className="banner" role="alert">
      <strong>
        {of === "gcs" ? "Ray’s GCS" : "The server"} has not answered for <Age sinceMs={sinceMs} />.
      </strong>{" "}
      {hasRefused && `${error.message} `}
      {of === "gcs" ? (
        <>
          Nodes, actors, jobs and placement groups are as of {formatClock(sinceMs)}. Look at the
          head node: the cluster cannot go on for long without its GCS.
        </>
      ) : (
        <>
          Nothing here is newer than {formatClock(sinceMs)}, and the page goes on by itself when the
          server is back. If the cluster is gone, <code>rayscope serve --history latest</code> opens
          its recording.
        </>
      )}
    </p>
  );
}
