import type { Samples, Throughput } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { useCluster } from "../lib/cluster";
import { formatBytes, formatNumber } from "../lib/format";
import { useRoute, withQuery } from "../lib/route";
import { Answered } from "./Answered";
import { Chart, type Line } from "./Chart";
import { Panel } from "./Panel";
import { Tabs } from "./Tabs";

const PERIODS = ["5m", "1h", "6h", "all"];

function line<T extends { time_ms: number }>(
  label: string,
  tone: string,
  samples: T[],
  read: (sample: T) => number | null,
): Line {
  return { label, tone, points: samples.map((sample) => [sample.time_ms, read(sample)]) };
}

function ThroughputChart({ answer }: { answer: Throughput }) {
  // On a live cluster the last step is still filling, so drawing it would suggest a drop.
  const steps = useCluster().server.has_ended ? answer.points : answer.points.slice(0, -1);
  const points = steps.map((point) => {
    return { ...point, time_ms: Math.min(point.time_ms + answer.step_ms, answer.to_ms) };
  });
  const seconds = answer.step_ms / 1000;
  return (
    <Chart
      title="Tasks a second"
      period={answer}
      format={formatNumber}
      lines={[
        line("finished", "done", points, ({ finished }) => finished / seconds),
        line("failed", "bad", points, ({ failed }) => failed / seconds),
      ]}
    />
  );
}

function SampleCharts({ answer }: { answer: Samples }) {
  const { nodes, resources } = answer;
  const share = (part: number | null, whole: number | null) =>
    whole ? (100 * (part ?? 0)) / whole : null;
  const cpu = [
    line("busy", "active", nodes, (sample) => sample.cpu_percent),
    line("held", "waiting", resources, (sample) => share(sample.cpu_held, sample.cpu_total)),
  ];
  const gpu = resources.some((sample) => sample.gpu_total)
    ? [line("GPU held", "done", resources, (sample) => share(sample.gpu_held, sample.gpu_total))]
    : [];
  const memory = [
    line("used", "active", nodes, (sample) => sample.memory_used),
    line("total", "quiet", nodes, (sample) => sample.memory_total),
  ];
  const store = [
    line("used", "active", nodes, (sample) => sample.object_store_used),
    line("spilled", "waiting", nodes, (sample) => sample.spilled_bytes),
  ];
  const percent = (value: number) => `${Math.round(value)}%`;
  const bytes = { period: answer, format: formatBytes, inBytes: true, top: 2 ** 20 };
  return (
    <>
      <Chart title="CPU" period={answer} format={percent} top={100} lines={[...cpu, ...gpu]} />
      <Chart title="Memory" lines={memory} {...bytes} />
      <Chart title="Object store" lines={store} {...bytes} />
    </>
  );
}

/** The charts of the whole cluster, or of one node. */
export function Charts({ node }: { node?: string }) {
  const route = useRoute();
  const chosen = route.get("last") || "1h";
  const last = chosen === "all" ? undefined : chosen;
  const kept = { keepsPrevious: true };
  const filter = node && `node_id=${node}`;
  const throughput = useAnswer("throughput", { last, filter }, kept);
  const samples = useAnswer("samples", { last, node }, kept);
  const choices = PERIODS.map((name) => {
    return { name, link: route.with({ last: name }), isCurrent: name === chosen };
  });
  return (
    <Panel
      title="Over time"
      actions={<Tabs label="Period" choices={choices} />}
      command={{ words: ["api", withQuery("samples", { last, node })] }}
    >
      <div className="charts">
        <Answered request={throughput}>{(answer) => <ThroughputChart answer={answer} />}</Answered>
        <Answered request={samples}>{(answer) => <SampleCharts answer={answer} />}</Answered>
      </div>
    </Panel>
  );
}
