import type { Schemas } from "../../api/types";
import { Answered, Empty } from "../../components/Answered";
import { Panel } from "../../components/Panel";
import { Tabs } from "../../components/Tabs";
import { useCluster } from "../../lib/cluster";
import { countOf, formatClock, formatDuration, textOf } from "../../lib/format";
import { goInPlace, useRoute } from "../../lib/route";
import type { Choice } from "./choice";
import { FlameGraph } from "./FlameGraph";
import { useOnRequest } from "./useOnRequest";

// A longer profile would outlast the page's wait for an answer.
const DURATIONS = ["2s", "5s", "20s"];

/** A profile is kept nowhere, so the address has only how to take it and how to look at it. */
export function ProfilePanel({ choice }: { choice: Choice }) {
  const route = useRoute();
  const { history } = useCluster().server;
  const duration = DURATIONS.find((one) => one === route.get("profile")) ?? "5s";
  const idle = route.get("idle") === "true";
  const { request, ask, asked } = useOnRequest("flame_graph", { ...choice.query, duration, idle });
  if (history) {
    return (
      <Panel title="Flame graph">
        <Empty>A profile needs running processes, and a recording keeps none.</Empty>
      </Panel>
    );
  }
  const choices = DURATIONS.map((name) => {
    return { name, link: route.with({ profile: name }), isCurrent: name === duration };
  });
  const show = (profile: Schemas["FlameGraph"]) => (
    <>
      {profile.boxes.length > 0 ? (
        <FlameGraph profile={profile} />
      ) : (
        <Empty>No Python code ran. The threads that wait can be included.</Empty>
      )}
      <p className="muted">
        {countOf(profile.processes, "process", "processes")} for{" "}
        {formatDuration(profile.duration_ms)}, until {formatClock(profile.taken_ms)}.
      </p>
    </>
  );
  const options = ["--duration", duration, ...(idle ? ["--idle"] : [])];
  return (
    <Panel title="Flame graph" command={{ words: ["profile", ...choice.words, ...options] }}>
      <div className="toolbar">
        <button onClick={ask} disabled={request.isLoading}>
          {request.isLoading ? `Sampling for ${textOf(asked?.duration)}…` : "Take a profile"}
        </button>
        <Tabs label="Length of the profile" choices={choices} />
        <label>
          <input
            type="checkbox"
            checked={idle}
            onChange={() => goInPlace(route.with({ idle: !idle }))}
          />
          Include threads that wait
        </label>
      </div>
      {asked && <Answered request={request}>{show}</Answered>}
    </Panel>
  );
}
