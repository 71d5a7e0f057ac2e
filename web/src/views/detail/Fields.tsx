import type { Column, ColumnName } from "../../api/types";
import { Panel } from "../../components/Panel";
import { brief, headingOf, isBlank, Value } from "../../components/Value";
import { cliName } from "../../lib/cluster";
import { shortId } from "../../lib/columns";
import { textOf, withoutColors } from "../../lib/format";
import type { DetailProps } from "./props";

const SHOWN_ELSEWHERE: ColumnName[] = [
  "entrypoint",
  "events",
  "error_message",
  "history",
  "tracebacks",
  "last_state",
  "live",
];
const IN_THE_EVIDENCE: ColumnName[] = [
  "summary",
  "subjects",
  "evidence",
  "stacks",
  "remedy",
  "live",
];
const MAX_INLINE_LENGTH = 80;

export function Fields({ resource, id, row }: DetailProps) {
  const elsewhere = resource.name === "findings" ? IN_THE_EVIDENCE : SHOWN_ELSEWHERE;
  const columns = resource.columns.filter(
    ({ name, refers_to }) => !isBlank(row[name]) && !refers_to && !elsewhere.includes(name),
  );
  const field = (column: Column) => {
    const value = row[column.name] ?? null;
    const name = <span title={column.help}>{headingOf(column)}</span>;
    if (brief(value).length > MAX_INLINE_LENGTH) {
      const text = typeof value === "object" ? JSON.stringify(value, null, 2) : textOf(value);
      return (
        <details key={column.name}>
          <summary>{name}</summary>
          <pre>{withoutColors(text)}</pre>
        </details>
      );
    }
    return (
      <dl key={column.name} className="fields">
        <div>
          <dt>{name}</dt>
          <dd>
            <Value {...{ resource, column, row }} />
          </dd>
        </div>
      </dl>
    );
  };
  const isLong = ({ name }: Column) => Number(brief(row[name] ?? null).length > MAX_INLINE_LENGTH);
  const words = ["get", cliName(resource.singular)];
  return (
    <Panel title="Details" command={{ words, last: shortId(resource, id) }}>
      <div className="details">{columns.sort((a, b) => isLong(a) - isLong(b)).map(field)}</div>
    </Panel>
  );
}
