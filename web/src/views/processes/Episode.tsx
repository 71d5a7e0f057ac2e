import type { Finding, Row } from "../../api/types";
import { Findings } from "../../components/Findings";
import { formatTime, numberOf } from "../../lib/format";
import { viewLink } from "../../lib/route";

/** One row of `findings`, with all its columns: the latest evidence, and links to its moments. */
export function Episode({ row }: { row: Row }) {
  // The catalog says only that these columns are arrays. They have the shapes of the doctor's.
  const finding = row as unknown as Finding;
  const [first, last] = [numberOf(row.start_time_ms), numberOf(row.last_found_ms)];
  const link = (at: number) => (
    <a href={viewLink("moment", { at, last: "all" })}>{formatTime(at)}</a>
  );
  return (
    <>
      <Findings findings={[finding]} />
      {first && last && (
        <p>
          See the cluster when this was first found, at {link(first)}
          {last > first && <>, or last found, at {link(last)}</>}.
        </p>
      )}
    </>
  );
}
