// The small pieces that the libraries' panels share.

import type { ReactNode } from "react";
import type { ResourceName } from "../../api/types";
import { Note } from "../../components/Answered";
import { Tabs } from "../../components/Tabs";
import { formatNumber, words } from "../../lib/format";
import { useRoute, viewLink } from "../../lib/route";

export interface Figure {
  label: string;
  value: string;
  /** Smaller words after the value. */
  more?: string;
  tone?: string;
}

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <dl className="key-figures">
      {figures.map(({ label, value, more, tone }) => (
        <div key={label} className={tone}>
          <dt title={label}>{label}</dt>
          <dd title={value}>
            <b>{value}</b> {more && <span>{more}</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A bar that is filled to a share from 0 to 1. It is hatched if the share is unknown. */
export function Share({ share, tone }: { share: number | undefined; tone: string }) {
  return (
    <span className={`share ${tone} ${share === undefined ? "unknown" : ""}`} aria-hidden>
      <i style={{ width: `${100 * Math.min(1, Math.max(0, share ?? 0))}%` }} />
    </span>
  );
}

/** A table's cell: a figure, and a bar that compares it with the rest of its column. */
export function Compared(props: { share: number | undefined; tone?: string; children: ReactNode }) {
  const { share, tone = "active", children } = props;
  return (
    <span className="compared">
      {children}
      {share === undefined ? <span className="share none" /> : <Share {...{ share, tone }} />}
    </span>
  );
}

interface CutProps {
  answer: { rows: unknown[]; matched: number };
  resource: ResourceName;
  filter: string[];
}

export function CutNote({ answer: { rows, matched }, resource, filter }: CutProps) {
  if (rows.length >= matched) return null;
  return (
    <Note mark="Partial">
      These are {formatNumber(rows.length)} of{" "}
      <a href={viewLink(resource, { filter })}>
        {formatNumber(matched)} {words(resource)}
      </a>
      .
    </Note>
  );
}

export function useScale() {
  return useRoute().get("scale") === "log" ? "log" : "fit";
}

/** A chart that has a value of zero or less stays linear. */
export function ScaleTabs() {
  const route = useRoute();
  const isLog = useScale() === "log";
  const choices = [
    { name: "linear", link: route.with({ scale: null }), isCurrent: !isLog },
    { name: "log", link: route.with({ scale: "log" }), isCurrent: isLog },
  ];
  return <Tabs label="Scale" choices={choices} />;
}
