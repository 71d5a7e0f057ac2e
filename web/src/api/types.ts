// The shapes of /api/v1's answers, as far as the UI reads them.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Row = Record<string, Json>;
export type Counts = Record<string, number>;

export interface Notes {
  age_ms: number;
  partial: boolean;
  warnings: string[];
  lost: Counts;
}

export interface Server {
  rayscope_version: string;
  ray_version: string;
  session_name: string;
  time_ms: number;
  has_ended: boolean;
  history: string | null;
}

export interface Column {
  name: string;
  type:
    "text" | "id" | "enum" | "bool" | "int" | "bytes" | "time" | "duration" | "object" | "array";
  help: string;
  values: string[];
  refers_to: string | null;
}

export interface Resource {
  name: string;
  singular: string;
  help: string;
  id_column: string;
  state_column: string;
  table_columns: string[];
  aliases: Record<string, string>;
  columns: Column[];
}

export interface Page extends Notes {
  rows: Row[];
  matched: number;
  total: number;
  next_cursor: string | null;
}

export interface Group {
  count: number;
  state_counts: Counts;
  total_size_bytes?: number;
}

export interface Summary extends Notes {
  summary: Group & { summary: Record<string, Group>; summary_by: string };
}

export interface Subject {
  kind: string;
  id: string;
  name: string;
}

export interface Finding {
  code: string;
  severity: "error" | "warning" | "info";
  summary: string;
  subjects: Subject[];
  evidence: string[];
  remedy: string;
}

export interface Diagnosis {
  findings: Finding[];
  unchecked: { code: string; reason: string }[];
  harmless: { reason: string; tasks: number }[];
}

export interface Explanation {
  subject: Subject;
  reason: string;
  details: string[];
  findings: Finding[];
}

export interface ResourceUse {
  total: number;
  used: number;
  idle: number;
}

export interface Uses {
  resources: Record<string, ResourceUse>;
  object_store: { used_bytes: number; capacity_bytes: number; spilled_bytes: number };
}

export interface Holder {
  name: string;
  kind: "actor" | "task";
  count: number;
  resources: Counts;
}

export interface Usage extends Notes, Uses {
  nodes: (Uses & { node_id: string })[];
  holders: Holder[];
  demand: { resources: Counts; count: number; infeasible: boolean }[];
  pending_placement_groups: { placement_group_id: string; name: string; bundles: Counts[] }[];
}

export interface Period {
  from_ms: number;
  to_ms: number;
}

export interface Throughput extends Notes, Period {
  step_ms: number;
  estimated: boolean;
  points: { time_ms: number; finished: number; failed: number }[];
}

type Sample<Name extends string> = { time_ms: number } & Record<Name, number | null>;

export interface Samples extends Notes, Period {
  nodes: Sample<
    "cpu_percent" | "memory_used" | "memory_total" | "object_store_used" | "spilled_bytes"
  >[];
  resources: Sample<"cpu_held" | "cpu_total" | "gpu_held" | "gpu_total">[];
}

export interface Span {
  task_id: string;
  attempt_number: number;
  name: string;
  state: string;
  start_ms: number;
  end_ms: number;
}

export interface Lane {
  worker_id: string;
  node_id: string;
  tasks: number;
  spans?: Span[];
  running?: number[];
  ended?: number[];
  failed?: number[];
}

export interface Lanes extends Notes, Period {
  tasks: number;
  workers: number;
  aggregated: boolean;
  estimated: boolean;
  lanes: Lane[];
}

export interface LogFiles extends Notes {
  nodes: { node_id: string; node_ip: string; recorded: boolean; files: Record<string, string[]> }[];
}

export interface LogWindow extends Notes {
  text: string;
  start: number;
  end: number;
  size: number;
  out_of_reach: boolean;
}

export interface LogMatches extends Notes {
  matches: { node_id: string; file: string; line_number: number; text: string }[];
}

export interface SqlRows extends Notes {
  columns: string[];
  rows: Json[][];
}
