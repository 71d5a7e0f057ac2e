import "../../styles/libraries.css";
import type { DetailProps } from "../detail/props";
import { DatasetPanels } from "./Dataset";
import { JobLibraries } from "./JobLibraries";
import { SeriesPanel } from "./MetricPlot";
import { ServePanels } from "./Serve";
import { SweepPanels } from "./Sweep";
import { TrainPanels } from "./Train";

/** What a detail page shows of Ray Data, Serve, Train and Tune, and of a recorded metric. */
export function LibraryPanels(detail: DetailProps) {
  switch (detail.resource.name) {
    case "datasets":
    case "operators":
      return <DatasetPanels {...detail} />;
    case "applications":
    case "deployments":
    case "replicas":
      return <ServePanels {...detail} />;
    case "train_runs":
    case "ranks":
      return <TrainPanels {...detail} />;
    case "trials":
      return <SweepPanels {...detail} />;
    case "metrics":
      return <SeriesPanel {...detail} />;
    case "jobs":
      return detail.row.job_id ? <JobLibraries jobId={detail.row.job_id} /> : null;
    default:
      return null;
  }
}
