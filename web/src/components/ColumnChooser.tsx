import { useEffect, useRef } from "react";
import type { Resource } from "../api/types";
import { goInPlace, useRoute } from "../lib/route";

export function ColumnChooser({ resource, shown }: { resource: Resource; shown: string[] }) {
  const route = useRoute();
  const menu = useRef<HTMLDetailsElement>(null);
  useEffect(() => {
    const closeIfOutside = ({ target }: Event) => {
      if (menu.current && !menu.current.contains(target as Node)) menu.current.open = false;
    };
    addEventListener("pointerdown", closeIfOutside);
    return () => removeEventListener("pointerdown", closeIfOutside);
  }, []);
  const show = (names: string[]) => goInPlace(route.with({ columns: names.join(",") }));
  const toggle = (name: string) =>
    show(shown.includes(name) ? shown.filter((other) => other !== name) : [...shown, name]);
  return (
    <details
      className="menu"
      ref={menu}
      onKeyDown={({ key, currentTarget }) => {
        if (key !== "Escape") return;
        currentTarget.open = false;
        currentTarget.querySelector("summary")?.focus();
      }}
    >
      <summary>Columns</summary>
      <div className="popup">
        {resource.columns.map(({ name, help }) => (
          <label key={name} title={help}>
            <input type="checkbox" checked={shown.includes(name)} onChange={() => toggle(name)} />
            {name}
          </label>
        ))}
        <button onClick={() => show([])}>Reset</button>
      </div>
    </details>
  );
}
