import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";
import { queryClient } from "./api/useAnswer";
import { App } from "./App";
import "./styles/base.css";
import "./styles/components.css";
import "./styles/views.css";

createRoot(document.getElementById("app") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
