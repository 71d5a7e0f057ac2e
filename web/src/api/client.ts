import { capitalized } from "../lib/format";
import { withQuery } from "../lib/route";
import { storedSetting, Observable } from "../lib/observable";
import { inTurn } from "./turns";
import type { Answer, ErrorAnswer, JsonPath, Path, Query } from "./types";

// The server answers with its own timeout error after 30 s, so a longer wait is a network fault.
const TIMEOUT_MS = 45_000;

export const token = storedSetting("token");
export const tokenIsRefused = new Observable(false);

/** The API's kinds, and three for failures that happen before a request reaches the API. */
export type ErrorKind = ErrorAnswer["error"]["kind"] | "gone" | "token" | "refused";

export class ApiError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

async function errorIn(response: Response, sentToken: string): Promise<ApiError> {
  const text = await response.text();
  try {
    const { error } = JSON.parse(text) as ErrorAnswer;
    return new ApiError(error.kind, capitalized(error.message));
  } catch {
    // The server's access checks, and proxies, answer in plain text.
  }
  if (response.status === 401 || (response.status === 403 && text.startsWith("The token"))) {
    if (sentToken === token.get()) tokenIsRefused.set(true);
    return new ApiError("token", text);
  }
  if (response.status >= 502)
    return new ApiError("gone", `A proxy could not reach the server (${response.status}).`);
  return new ApiError("refused", `The server answered ${response.status}: ${text.slice(0, 300)}`);
}

/** `schedule` decides when the request is sent. */
export async function fetchJson<T>(
  url: string,
  signal: AbortSignal | undefined,
  schedule: (ask: () => Promise<T>) => Promise<T>,
): Promise<T> {
  const sentToken = token.get();
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const ask = async () => {
    const response = await fetch(url, {
      // The standard Authorization header stays free for a proxy's own login.
      headers: sentToken ? { "X-Ray-Authorization": `Bearer ${sentToken}` } : {},
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    if (!response.ok) throw await errorIn(response, sentToken);
    return (await response.json()) as T;
  };
  try {
    return await schedule(ask);
  } catch (error) {
    if (error instanceof ApiError || signal?.aborted) throw error;
    throw new ApiError("gone", "The server does not answer.");
  }
}

/** For a path with {id}, pass the id as the parameter name_or_id, which can hold any text. */
export function fetchAnswer<P extends JsonPath>(
  path: P,
  params?: Query<P>,
  signal?: AbortSignal,
): Promise<Answer<P>> {
  const url = withQuery(`api/v1/${path.replace("{id}", "-")}`, params);
  return fetchJson<Answer<P>>(url, signal, path === "server" ? (ask) => ask() : inTurn);
}

/**
 * Lets the browser stream an answer of any size to disk. A link cannot carry a header, so the token
 * goes in a cookie, which is limited to that path and a few seconds.
 */
export function download<P extends Path>(path: P, params: Query<P>, name: string): void {
  const link = document.createElement("a");
  link.href = withQuery(`api/v1/${path}`, params);
  link.download = name;
  if (token.get()) {
    const scope = `Path=${link.pathname}; Max-Age=10; SameSite=Strict`;
    document.cookie = `ray-authentication-token=${token.get()}; ${scope}`;
  }
  link.click();
}
