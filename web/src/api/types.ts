// Short names for the types in schema.d.ts, which `make reference` generates from the server's
// OpenAPI document. Change a shape in src/api/schemas/, not here.

import type { Params } from "../lib/route";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type WithoutPrefix<Full> = Full extends `/api/v1/${infer Rest}` ? Rest : never;
type Operation<P extends Path> = paths[`/api/v1/${P}`]["get"];

/** A route, without its /api/v1/. */
export type Path = WithoutPrefix<keyof paths>;
export type JsonPath = Exclude<Path, "logs/read">;
export type Answer<P extends JsonPath> =
  Operation<P>["responses"][200]["content"]["application/json"];
/** The parameters that a route takes. withQuery() turns their values into text. */
export type Query<P extends Path> = Partial<
  Record<keyof NonNullable<Operation<P>["parameters"]["query"]>, Params[string]>
>;

export type BucketLane = Schemas["BucketLane"];
export type Column = Schemas["Column"];
export type ColumnName = Schemas["ColumnName"];
export type Diagnosis = Schemas["Diagnosis"];
export type ErrorAnswer = Schemas["Error"];
export type Finding = Schemas["Finding"];
export type Holder = Schemas["Holder"];
export type Lanes = Schemas["Lanes"];
export type LogFiles = Schemas["LogFiles"];
export type LogMatches = Schemas["LogMatches"];
export type LogWindow = Schemas["LogWindow"];
export type Notes = Schemas["Notes"];
export type Resource = Schemas["Resource"];
export type ResourceName = Schemas["ResourceName"];
export type ResourceUse = Schemas["ResourceUse"];
export type Samples = Schemas["Samples"];
export type Server = Schemas["Server"];
export type Span = Schemas["Span"];
export type SpanLane = Schemas["SpanLane"];
export type SqlRows = Schemas["SqlRows"];
export type Subject = Schemas["Subject"];
export type Throughput = Schemas["Throughput"];
export type Usage = Schemas["Usage"];

export type Page = Answer<ResourceName>;
export type Summary = Answer<`${ResourceName}/summary`>;
/** A summary that is grouped by a column, as opposed to the tasks' lineage tree. */
export type Grouped = Exclude<Summary["summary"], { summary_by: "lineage" }>;
export type Group = Grouped["summary"][string];
export type Counts = Group["state_counts"];
export type Period = Pick<Lanes, "from_ms" | "to_ms">;

type ValueIn<R, C> = R extends unknown ? (C extends keyof R ? R[C] : never) : never;
/** A row of any resource. A column has the types that it has in the resources that have it. */
export type Row = { [C in ColumnName]?: ValueIn<Page["rows"][number], C> };
