import { capitalized } from "../lib/format";
import { type Params, withQuery } from "../lib/route";
import { remembered, Watched } from "../lib/setting";

// The server gives up after 30 s and says why, so silence beyond that is the network's.
const PATIENCE_MS = 45_000;

export const token = remembered("token");
export const tokenIsRefused = new Watched(false);

export class ApiError extends Error {
  constructor(
    /** The API's name for it, or "gone" if no answer came. */
    readonly kind: string,
    message: string,
  ) {
    super(message);
  }
}

async function errorIn(response: Response, sentToken: string): Promise<ApiError> {
  const text = await response.text();
  try {
    const { error } = JSON.parse(text) as { error: { kind: string; message: string } };
    return new ApiError(error.kind, capitalized(error.message));
  } catch {
    // It is from the server's front door, or from a proxy.
  }
  if (response.status === 401 || (response.status === 403 && text.startsWith("The token"))) {
    if (sentToken === token.get()) tokenIsRefused.set(true);
    return new ApiError("token", text);
  }
  if (response.status >= 502)
    return new ApiError("gone", `A proxy could not reach the server (${response.status}).`);
  return new ApiError("refused", `The server answered ${response.status}: ${text.slice(0, 300)}`);
}

export async function ask<T>(path: string, params?: Params, signal?: AbortSignal): Promise<T> {
  const sentToken = token.get();
  const patience = AbortSignal.timeout(PATIENCE_MS);
  try {
    const response = await fetch(withQuery(`api/v1/${path}`, params), {
      // Authorization is left to a proxy's own login.
      headers: sentToken ? { "X-Ray-Authorization": `Bearer ${sentToken}` } : {},
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, patience]) : patience,
    });
    if (!response.ok) throw await errorIn(response, sentToken);
    return (await response.json()) as T;
  } catch (error) {
    if (error instanceof ApiError || signal?.aborted) throw error;
    throw new ApiError("gone", "The server does not answer.");
  }
}

/**
 * Lets the browser stream an answer of any size to disk. A link cannot carry a header, so the token
 * goes in a cookie, for that path and a few seconds.
 */
export function download(path: string, params: Params, name: string): void {
  const link = document.createElement("a");
  link.href = withQuery(`api/v1/${path}`, params);
  link.download = name;
  if (token.get()) {
    const scope = `Path=${link.pathname}; Max-Age=10; SameSite=Strict`;
    document.cookie = `ray-authentication-token=${token.get()}; ${scope}`;
  }
  link.click();
}
