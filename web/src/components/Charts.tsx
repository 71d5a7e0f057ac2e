import type { Samples, Throughput } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { useCluster } from "../lib/cluster";
import { formatBytes, formatNumber } from "../lib/format";
import { withQuery } from "../lib/route";
import { Answered } from "./Answered";
import { Chart, type Line } from "./Chart";
import { FindingStrip } from "./FindingStrip";
import { Panel } from "./Panel";
import { sampledLine } from "./sampledLine";
import { usePeriod } from "./usePeriod";

export function formatPercent(value: number): string {
  return `${Math.round(value)}%`;
}

function ThroughputChart({ answer }: { answer: Throughput }) {
  // On a live cluster the last step is still filling, so drawing it would suggest a drop.
  const steps = useCluster().server.has_ended ? answer.points : answer.points.slice(0, -1);
  const line = (label: "finished" | "failed", tone: string): Line => ({
    label,
    tone,
    points: steps.map((step) => [
      Math.min(step.time_ms + answer.step_ms, answer.to_ms),
      step[label] / (answer.step_ms / 1000),
    ]),
  });
  return (
    <Chart
      title="Tasks a second"
      period={answer}
      format={formatNumber}
      lines={[line("finished", "done"), line("failed", "bad")]}
    />
  );
}

function SampleCharts({ answer, live }: { answer: Samples; live: boolean }) {
  const { nodes, resources } = answer;
  const sampling = { ...answer, live };
  const used = (label: string, tone: string, figure: keyof (typeof nodes)[number]) =>
    sampledLine(label, tone, nodes, (sample) => sample[figure], sampling);
  const held = (label: string, tone: string, kind: "cpu" | "gpu") => {
    const share = (sample: (typeof resources)[number]) => {
      const [part, whole] = [sample[`${kind}_held`], sample[`${kind}_total`]];
      return whole && part !== null ? (100 * part) / whole : null;
    };
    return sampledLine(label, tone, resources, share, sampling);
  };
  const cpu = [used("busy", "active", "cpu_percent"), held("held", "waiting", "cpu")];
  const hasGpu =
    resources.some((one) => one.gpu_total) || nodes.some((one) => one.gpu_memory_total);
  const gpu = [used("busy", "done", "gpu_percent"), held("held", "waiting", "gpu")];
  const gpuMemory = [
    used("used", "done", "gpu_memory_used"),
    used("total", "quiet", "gpu_memory_total"),
  ];
  const memory = [used("used", "active", "memory_used"), used("total", "quiet", "memory_total")];
  const store = [
    used("used", "active", "object_store_used"),
    used("spilled", "waiting", "spilled_bytes"),
  ];
  const bytes = { period: answer, format: formatBytes, inBytes: true, top: 2 ** 20 };
  return (
    <>
      <Chart title="CPU" period={answer} format={formatPercent} top={100} lines={cpu} />
      <Chart title="Memory" lines={memory} {...bytes} />
      <Chart title="Object store" lines={store} {...bytes} />
      {hasGpu && <Chart title="GPU" period={answer} format={formatPercent} top={100} lines={gpu} />}
      {hasGpu && <Chart title="GPU memory" lines={gpuMemory} {...bytes} />}
    </>
  );
}

/** The charts of the whole cluster, or of one node, below the findings of the whole cluster. */
export function Charts({ node, live = true }: { node?: string; live?: boolean }) {
  const { last, tabs } = usePeriod();
  const kept = { keepsPrevious: true };
  const filter = node && `node_id=${node}`;
  const throughput = useAnswer("throughput", { last, filter }, kept);
  const samples = useAnswer("samples", { last, node }, kept);
  return (
    <Panel
      title="Over time"
      actions={tabs}
      command={{ words: ["api", withQuery("samples", { last, node })] }}
    >
      <FindingStrip period={samples.answer ?? throughput.answer} />
      <div className="charts">
        <Answered request={throughput}>{(answer) => <ThroughputChart answer={answer} />}</Answered>
        <Answered request={samples}>{(answer) => <SampleCharts {...{ answer, live }} />}</Answered>
      </div>
    </Panel>
  );
}
