import type { Column } from "../../api/types";
import { Panel } from "../../components/Panel";
import { brief, headingOf, isBlank, Value } from "../../components/Value";
import { cliName } from "../../lib/cluster";
import { shortId, textOf, withoutColors } from "../../lib/format";
import type { ThingProps } from "./subject";

const SHOWN_ELSEWHERE = ["entrypoint", "events", "error_message", "last_state", "live"];
const LONGEST_INLINE = 80;

export function Fields({ resource, id, row }: ThingProps) {
  const columns = resource.columns.filter(
    ({ name, refers_to }) => !isBlank(row[name]) && !refers_to && !SHOWN_ELSEWHERE.includes(name),
  );
  const field = (column: Column) => {
    const value = row[column.name] ?? null;
    const name = <span title={column.help}>{headingOf(column)}</span>;
    if (brief(value).length > LONGEST_INLINE) {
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
  const isLong = ({ name }: Column) => Number(brief(row[name] ?? null).length > LONGEST_INLINE);
  const words = ["get", cliName(resource.singular)];
  return (
    <Panel title="Details" command={{ words, last: shortId(resource.name, id) }}>
      <div className="details">{columns.sort((a, b) => isLong(a) - isLong(b)).map(field)}</div>
    </Panel>
  );
}
