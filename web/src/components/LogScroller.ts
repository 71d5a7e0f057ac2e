import { flushSync } from "react-dom";
import { fetchAnswer } from "../api/client";
import type { LogWindow, Query } from "../api/types";
import { Observable } from "../lib/observable";
import { appended, type Piece, pieceOf, type Place } from "./LogPieces";

const KEPT_LENGTH = 200_000;
const KEPT_PIECES = 100;
const NEAR_EDGE_PX = 1200;
const AT_EDGE_PX = 4;
const CONTEXT_PX = 80;
const END_TRUSTED_MS = 1000;
// Hours of a progress bar fill no screen, so loading unasked has to stop somewhere.
const MOST_UNASKED_LOADS = 24;
// Following skips to the end if that is more than this many windows away.
const MOST_WINDOWS_BEHIND = 4;

/** "paused" was stopped by moving away from the end, and goes on upon a return. */
export type Following = "on" | "paused" | "off";

interface Shown {
  pieces: Piece[];
  following: Following;
  /** The latest answer, for the log's size and the notes on it. */
  latest?: LogWindow;
  error?: Error;
  /** Why the view is not where the user left it or asked for it. */
  displaced?: "rewritten" | "lost in a gap" | "uncounted" | "gone";
  /** Whether more would be loaded, but for MOST_UNASKED_LOADS. */
  hasStalled?: boolean;
}

/** Loads a log in pieces, and holds only the few that are on or near the screen. */
export class LogScroller {
  readonly shown: Observable<Shown>;
  element: HTMLElement | null = null;
  /** Repeats the latest request. */
  retry = (): void => this.jump();
  private request: { controller: AbortController; isFollowing: boolean } | undefined;
  private loadsLeft = MOST_UNASKED_LOADS;
  private hasStart = false;
  private hasEnd = false;
  private answeredAt = 0;
  private knownScrollTop = 0;

  constructor(
    private readonly source: Query<"logs/window">,
    following: Following,
  ) {
    this.shown = new Observable<Shown>({ pieces: [], following });
  }

  stop(): void {
    this.request?.controller.abort();
    this.request = undefined;
  }

  /** Goes to a byte or a line, or to the end if there is no `place`. */
  jump(place?: Place): void {
    if (place) this.pause();
    else this.resume();
    this.loadsLeft = MOST_UNASKED_LOADS;
    this.load(place ?? {}, (window) => {
      const isLink = (place?.line ?? place?.at) !== undefined;
      const atGap = place?.line === undefined ? "lost in a gap" : "uncounted";
      const displaced = !window.displaced ? undefined : window.gap ? atGap : "gone";
      this.replace(window, { displaced }, isLink && !displaced);
      this.scrollTo(place && !window.out_of_reach ? 0 : Infinity);
    });
  }

  setFollowing(follows: boolean): void {
    this.change({ following: follows ? "on" : "off" });
    if (follows) this.jump();
    else if (this.request?.isFollowing) this.stop();
  }

  /** For when the user moves away from the end. An answer that is on its way must not undo that. */
  pause(): void {
    if (this.shown.get().following === "on") this.change({ following: "paused" });
    if (this.request?.isFollowing) this.stop();
  }

  onScroll(): void {
    if (this.noticeScrolling()) this.loadMore();
  }

  loadMore(): void {
    this.loadsLeft = MOST_UNASKED_LOADS;
    this.fill();
  }

  /** Appends what has been written to the log since the last load. */
  follow(): void {
    const { pieces, latest, following } = this.shown.get();
    if (this.request || following !== "on") return;
    const last = latest?.out_of_reach ? undefined : pieces.at(-1);
    if (last) this.load(last.after, (later) => this.takeFollowed(later), true);
    else this.skipToEnd();
  }

  /** The byte of the log that the view is at, roughly. */
  position(): number {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = this.element ?? {};
    const { pieces } = this.shown.get();
    const [start, end] = [pieces[0]?.start ?? 0, pieces.at(-1)?.end ?? 0];
    const travel = scrollHeight - clientHeight;
    return travel > 0 ? start + ((end - start) * scrollTop) / travel : end;
  }

  private resume(): void {
    if (this.shown.get().following === "paused") this.change({ following: "on" });
  }

  /** Returns whether the view has been moved by anything but this class. */
  private noticeScrolling(): boolean {
    const moved = (this.element?.scrollTop ?? 0) - this.knownScrollTop;
    if (Math.abs(moved) < 1) return false;
    this.knownScrollTop += moved;
    const isAtBottom = this.distanceToBottom() <= AT_EDGE_PX;
    if (moved < 0 && !isAtBottom) this.pause();
    // If the log has grown, a reader who scrolls down wants its next lines and not its last.
    const mayHaveGrown = performance.now() - this.answeredAt > END_TRUSTED_MS;
    if (moved > 0 && mayHaveGrown && !this.shown.get().latest?.out_of_reach) this.hasEnd = false;
    if (moved > 0 && isAtBottom && this.hasEnd) this.resume();
    return true;
  }

  private takeFollowed(later: LogWindow): void {
    const behind = later.size - later.end;
    if (!later.last && behind > MOST_WINDOWS_BEHIND * (later.end - later.start) && !later.gap) {
      this.skipToEnd();
      return;
    }
    this.take(later, "after");
    this.scrollTo(Infinity);
    if (!later.last) this.follow();
  }

  private skipToEnd(): void {
    const take = (window: LogWindow) => {
      this.loadsLeft = MOST_UNASKED_LOADS;
      this.replace(window);
      this.scrollTo(Infinity);
    };
    this.load({}, take, true);
  }

  /** Loads the previous or next piece, if the view is near the edge of what is loaded. */
  private fill(): void {
    const { pieces, following, hasStalled = false } = this.shown.get();
    if (this.request || !this.element) return;
    const needsEarlier = !this.hasStart && this.element.scrollTop < NEAR_EDGE_PX;
    const needsLater = !this.hasEnd && following !== "on" && this.distanceToBottom() < NEAR_EDGE_PX;
    // Later lines come first, so that the place of a jump can stay at the top.
    const side =
      needsLater && (!needsEarlier || this.loadsLeft > MOST_UNASKED_LOADS / 2) ? "after" : "before";
    const edge = needsEarlier || needsLater ? pieces.at(side === "after" ? -1 : 0) : undefined;
    const stalls = edge !== undefined && this.loadsLeft === 0;
    if (stalls !== hasStalled) this.change({ hasStalled: stalls });
    if (!edge || stalls) return;
    this.loadsLeft--;
    this.load(edge[side], (window) => this.take(window, side));
  }

  private replace(window: LogWindow, changes: Partial<Shown> = {}, isMarked = false): void {
    this.hasStart = window.start === 0 || window.out_of_reach;
    this.hasEnd = window.last;
    const pieces = window.text || window.gap ? [pieceOf(window, isMarked)] : [];
    flushSync(() => this.change({ ...changes, pieces, latest: window, error: undefined }));
  }

  /** Adds a piece at one side, without moving the text on the screen. */
  private take(window: LogWindow, side: "before" | "after"): void {
    if (window.displaced || window.out_of_reach) {
      this.replace(window, window.displaced ? { displaced: "rewritten" } : {});
      this.scrollTo(Infinity);
      return;
    }
    const old = this.shown.get().pieces;
    const kept = this.withoutFarPieces(old, side);
    const isEmpty = window.end === window.start;
    if (side === "before") this.hasStart = window.start === 0 || isEmpty;
    else this.hasEnd = window.last || isEmpty;
    if (kept.length < old.length) this[side === "before" ? "hasEnd" : "hasStart"] = false;
    const piece = pieceOf(window);
    const pieces = isEmpty ? kept : side === "before" ? [piece, ...kept] : appended(kept, piece);

    const anchor = kept[0];
    const scrollTop = this.element?.scrollTop ?? 0;
    const needsContext =
      scrollTop === 0 && side === "before" && (anchor?.isMarked || anchor?.isGap);
    const offset = scrollTop - this.topOf(anchor) - (needsContext ? CONTEXT_PX : 0);
    flushSync(() => this.change({ pieces, latest: window, error: undefined }));
    // Setting the same position would still cut a smooth scroll short.
    const target = this.topOf(anchor) + offset;
    if (Math.abs(target - (this.element?.scrollTop ?? 0)) >= 1) this.scrollTo(target);
    if (isEmpty && side === "after" && this.distanceToBottom() <= AT_EDGE_PX) this.resume();
  }

  /** Makes room at the other side than the one that grows, but never near the screen. */
  private withoutFarPieces(pieces: Piece[], growing: "before" | "after"): Piece[] {
    const { scrollTop = 0, clientHeight = 0 } = this.element ?? {};
    const kept = [...pieces];
    const isTooMuch = () =>
      kept.length > KEPT_PIECES ||
      kept.reduce((sum, { text }) => sum + text.length, 0) > KEPT_LENGTH;
    while (kept.length > 1 && isTooMuch()) {
      const distance =
        growing === "after"
          ? scrollTop - this.topOf(kept[1])
          : this.topOf(kept.at(-1)) - scrollTop - clientHeight;
      if (distance < 2 * NEAR_EDGE_PX) break;
      if (growing === "after") kept.shift();
      else kept.pop();
    }
    return kept;
  }

  private topOf(piece: Piece | undefined): number {
    const index = this.shown.get().pieces.findIndex(({ key }) => key === piece?.key);
    return (this.element?.children[index] as HTMLElement | undefined)?.offsetTop ?? 0;
  }

  private distanceToBottom(): number {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = this.element ?? {};
    return scrollHeight - scrollTop - clientHeight;
  }

  private scrollTo(top: number): void {
    if (!this.element) return;
    this.element.scrollTop = Math.min(top, this.element.scrollHeight);
    this.knownScrollTop = this.element.scrollTop;
  }

  private change(changes: Partial<Shown>): void {
    this.shown.set({ ...this.shown.get(), ...changes });
  }

  private load(place: Place, take: (window: LogWindow) => void, isFollowing = false): void {
    this.stop();
    const controller = new AbortController();
    this.request = { controller, isFollowing };
    fetchAnswer("logs/window", { ...this.source, ...place }, controller.signal).then(
      (window) => {
        // The browser reports scrolling only at its next frame.
        this.noticeScrolling();
        if (!controller.signal.aborted) {
          this.request = undefined;
          this.answeredAt = performance.now();
          take(window);
        }
        if (!this.shown.get().error) this.fill();
      },
      (error: unknown) => {
        if (controller.signal.aborted) return;
        this.request = undefined;
        this.retry = () => (isFollowing ? this.jump() : this.load(place, take));
        this.change({ error: error as Error });
      },
    );
  }
}
