import { useRoute } from "../lib/route";
import { Tabs } from "./Tabs";

const PERIODS = ["5m", "1h", "6h", "all"];

/**
 * The period that the address asks for, as the routes take it, and the tabs that change it.
 * `zoom` is a period that was dragged out, for charts that offer that.
 */
export function usePeriod({ byDefault = "1h", zooms = false } = {}) {
  const route = useRoute();
  const [from, to] = [route.integer("from"), route.integer("to")];
  const zoom = zooms && (from ?? to) ? { from, to } : undefined;
  const chosen = route.get("last") || byDefault;
  const choices = [...new Set([...PERIODS, chosen])].map((name) => {
    const link = route.with({ last: name, from: null, to: null });
    return { name, link, isCurrent: !zoom && name === chosen };
  });
  return {
    last: chosen === "all" ? undefined : chosen,
    zoom,
    tabs: <Tabs label="Period" choices={choices} />,
  };
}
