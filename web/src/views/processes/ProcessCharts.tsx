import type { Query, Schemas } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { Answered, Empty } from "../../components/Answered";
import { Chart } from "../../components/Chart";
import { formatPercent } from "../../components/Charts";
import { Panel } from "../../components/Panel";
import { sampledLine } from "../../components/sampledLine";
import { usePeriod } from "../../components/usePeriod";
import { countOf, formatBytes, formatTime } from "../../lib/format";
import { withQuery } from "../../lib/route";

type ProcessSamples = Schemas["ProcessSamples"];
type Figure = Exclude<keyof ProcessSamples["points"][number], "time_ms">;

function FigureChart({
  title,
  figure,
  answer,
}: {
  title: string;
  figure: Figure;
  answer: ProcessSamples;
}) {
  const inBytes = figure.endsWith("memory");
  const label = inBytes ? "used" : "busy";
  const tone = figure.startsWith("gpu") ? "done" : "active";
  return (
    <Chart
      {...{ title, inBytes }}
      period={answer}
      format={inBytes ? formatBytes : formatPercent}
      top={inBytes ? 2 ** 20 : 100}
      lines={[sampledLine(label, tone, answer.points, (point) => point[figure], answer)]}
    />
  );
}

function GpuCharts({ answer }: { answer: ProcessSamples }) {
  return (
    <>
      <FigureChart title="GPU" figure="gpu_percent" answer={answer} />
      <FigureChart title="GPU memory" figure="gpu_memory" answer={answer} />
    </>
  );
}

function usesGpu({ points }: ProcessSamples): boolean {
  return points.some(({ gpu_percent, gpu_memory }) => !!gpu_percent || !!gpu_memory);
}

/** `holdsGpu` shows the GPU's charts even if they are flat or empty, which is then the news. */
export function ProcessCharts({
  of,
  holdsGpu,
}: {
  of: Query<"process_samples">;
  holdsGpu: boolean;
}) {
  const { last, tabs } = usePeriod();
  const query = { ...of, last };
  const request = useAnswer("process_samples", query, { keepsPrevious: true });
  const command = { words: ["api", withQuery("process_samples", query)] };
  const show = (answer: ProcessSamples) => {
    const { points, restarts_ms, live } = answer;
    const lastRestart = restarts_ms.at(-1);
    if (points.length === 0) {
      return (
        <Empty>
          There are no samples{live && " yet"}. A server takes one of each process about every 10 s.
        </Empty>
      );
    }
    return (
      <>
        <div className="charts">
          <FigureChart title="CPU" figure="cpu_percent" answer={answer} />
          <FigureChart title="Memory" figure="memory" answer={answer} />
          {(holdsGpu || usesGpu(answer)) && <GpuCharts answer={answer} />}
        </div>
        <p className="muted">
          100% is one core{(holdsGpu || usesGpu(answer)) && " or GPU"}.
          {!of.process && " Child processes are included."}
          {lastRestart &&
            ` The lines break at ${countOf(restarts_ms.length, "restart")}, last at ${formatTime(lastRestart)}.`}
        </p>
      </>
    );
  };
  return (
    <Panel title="Use over time" actions={tabs} command={command}>
      <Answered request={request}>{show}</Answered>
    </Panel>
  );
}
