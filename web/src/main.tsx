import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/components.css";
import "./styles/views.css";
import "./styles/charts.css";
import "./styles/logs.css";
import "./styles/timeline.css";
import "./styles/phone.css";
// After the shared styles, so that a view's own styles win.
import { queryClient } from "./api/useAnswer";
import { App } from "./App";

createRoot(document.getElementById("app") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
