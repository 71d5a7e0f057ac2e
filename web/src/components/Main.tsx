import { type ReactNode, useEffect, useRef } from "react";
import { useRoute } from "../lib/route";
import { useScrollPlace } from "../lib/useScrollPlace";
import { Empty } from "./Answered";
import { ErrorBoundary } from "./ErrorBoundary";
import { titleOf } from "./Navigation";

/** Holds the view. `subject` is what the view is about, for the title of the tab. */
export function Main({ subject, children }: { subject: string; children: ReactNode }) {
  const { view, id } = useRoute();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [subject, titleOf(view), "rayscope"].filter(Boolean).join(" · ");
  }, [view, subject]);
  // Move the keyboard's focus to the top of the new view, as a page load would.
  useEffect(() => main.current?.focus({ preventScroll: true }), [view, id]);
  useScrollPlace();
  return (
    <main ref={main} tabIndex={-1}>
      <ErrorBoundary key={`${view}/${id}`}>{children}</ErrorBoundary>
    </main>
  );
}

export function NoSuchView() {
  return (
    <Empty>
      There is no view named “{useRoute().view}”.{" "}
      <a href="#/">Go to the {titleOf("").toLowerCase()}</a>
    </Empty>
  );
}
