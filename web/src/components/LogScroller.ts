import { flushSync } from "react-dom";
import { fetchAnswer } from "../api/client";
import type { LogWindow, Query } from "../api/types";
import { Observable } from "../lib/observable";

const MAX_CHUNKS = 6;
const CHUNK_LENGTH = 32_768;
const NEAR_EDGE_PX = 1200;
const CONTEXT_PX = 80;
// Ray's log service cannot seek past this byte, so a larger live file reports this as its size.
const SEEK_LIMIT = 2 ** 31 - 1;

export type Chunk = Pick<LogWindow, "start" | "end" | "text">;

interface Shown {
  chunks: Chunk[];
  latest?: LogWindow;
  error?: Error;
  /** The byte at which the highlighted line starts. */
  markedAt?: number;
  wasTruncated?: boolean;
}

function appended(chunks: Chunk[], next: Chunk): Chunk[] {
  const last = chunks.at(-1);
  if (!next.text) return chunks;
  // The rest of an unfinished line joins the chunk that has its start, if that is not too long.
  const room = last?.text.endsWith("\n") ? CHUNK_LENGTH / 2 : 2 * CHUNK_LENGTH;
  if (!last || last.text.length > room) return [...chunks, next].slice(-MAX_CHUNKS);
  return [...chunks.slice(0, -1), { ...last, end: next.end, text: last.text + next.text }];
}

/** Loads a log in chunks, and holds only the few that are on or near the screen. */
export class LogScroller {
  readonly shown = new Observable<Shown>({ chunks: [] });
  element: HTMLElement | null = null;
  private request: AbortController | undefined;

  constructor(private readonly source: Query<"logs/window">) {}

  stop(): void {
    this.request?.abort();
    this.request = undefined;
  }

  /** Jumps to a byte or a line, or to the end if `place` is empty. */
  jump(place: { near?: number; line?: number } = {}, wasTruncated = false): void {
    this.load(place, (latest, element) => {
      const markedAt = place.line === undefined ? undefined : latest.start;
      this.show({ chunks: latest.text ? [latest] : [], latest, markedAt, wasTruncated });
      element.scrollTop = (place.near ?? place.line) === undefined ? element.scrollHeight : 0;
    });
  }

  /** Loads the next or previous chunk if the user has scrolled near the edge of what is loaded. */
  fill(): void {
    const { chunks, latest, error } = this.shown.get();
    const [first, last, element] = [chunks[0], chunks.at(-1), this.element];
    if (this.request || error || !element || !first || !last || !latest || latest.out_of_reach)
      return;
    // With very long lines both edges can be near, and loading at one would evict the other.
    const hasRoom = chunks.length < MAX_CHUNKS;
    const reach = hasRoom || element.scrollHeight > 4 * NEAR_EDGE_PX ? NEAR_EDGE_PX : 1;
    if (element.scrollTop < reach && first.start > 0) {
      this.load({ end: first.start }, (earlier) => {
        if (earlier.end !== first.start) this.jump({}, true);
        else this.keepPlace(earlier, [earlier, ...chunks].slice(0, MAX_CHUNKS));
      });
    } else if (this.distanceToEnd() < reach && last.end < latest.size) {
      this.load({ start: last.end }, (later) => this.keepPlace(later, appended(chunks, later)));
    }
  }

  /** Appends what has been written to the log since the last load. */
  follow(): void {
    const { chunks, latest } = this.shown.get();
    const end = chunks.at(-1)?.end;
    if (this.request) return;
    if (end === undefined || latest?.out_of_reach) {
      this.jump();
      return;
    }
    this.load({ start: end }, (later, element) => {
      const isFarBehind = later.size - later.end > 4 * CHUNK_LENGTH || later.size === SEEK_LIMIT;
      if (later.size < end || isFarBehind) {
        this.jump({}, later.size < end);
        return;
      }
      const wasAtEnd = this.distanceToEnd() < CONTEXT_PX;
      this.keepPlace(later, appended(chunks, later));
      if (wasAtEnd) element.scrollTop = element.scrollHeight;
      if (wasAtEnd && later.end < later.size) this.follow();
    });
  }

  distanceToEnd(): number {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = this.element ?? {};
    return scrollHeight - scrollTop - clientHeight;
  }

  private show(shown: Shown): void {
    flushSync(() => this.shown.set(shown));
  }

  /** Replaces the chunks without moving the text on the screen. */
  private keepPlace(latest: LogWindow, chunks: Chunk[]): void {
    const before = this.shown.get();
    const anchor = before.chunks.find((old) => chunks.some(({ start }) => start === old.start));
    const topOfAnchor = () =>
      this.element?.querySelector<HTMLElement>(`[data-start="${anchor?.start ?? -1}"]`)
        ?.offsetTop ?? 0;
    const scrollTop = this.element?.scrollTop ?? 0;
    const offset = scrollTop - topOfAnchor();
    const showsContext = scrollTop === 0 && before.markedAt === anchor?.start;
    this.show({ ...before, chunks, latest, error: undefined });
    if (this.element && anchor)
      this.element.scrollTop = topOfAnchor() + offset - (showsContext ? CONTEXT_PX : 0);
  }

  private load(
    place: Query<"logs/window">,
    take: (window: LogWindow, element: HTMLElement) => void,
  ): void {
    this.stop();
    const request = (this.request = new AbortController());
    fetchAnswer("logs/window", { ...this.source, ...place }, request.signal).then(
      (window) => {
        if (request.signal.aborted || !this.element) return;
        this.request = undefined;
        take(window, this.element);
        this.fill();
      },
      (error: unknown) => {
        if (request.signal.aborted) return;
        this.request = undefined;
        this.shown.set({ ...this.shown.get(), error: error as Error });
      },
    );
  }
}
