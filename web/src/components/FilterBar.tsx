import { type KeyboardEvent, useId, useState } from "react";
import type { Resource } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { useCluster } from "../lib/cluster";
import { columnToList, suggest, type Suggestion } from "../lib/filters";
import { go, useRoute } from "../lib/route";
import { largestFirst } from "./Groups";

const MAX_SUGGESTED = 10;

function useSuggestions(resource: Resource, typed: string): Suggestion[] {
  const { has_ended, time_ms } = useCluster().server;
  const by = columnToList(resource, typed);
  const { answer } = useAnswer(
    `${resource.name}/summary`,
    { by },
    { enabled: by !== undefined, refresh: "once" },
  );
  const seen = answer && by ? largestFirst(answer).map(([key]) => key) : [];
  return suggest(resource, typed, seen, has_ended ? time_ms : undefined).slice(0, MAX_SUGGESTED);
}

/** Edits the URL's `filter` parameters, which have the CLI's filter syntax. */
export function FilterBar({ resource }: { resource: Resource }) {
  const route = useRoute();
  // A filter stays in force while it is edited, so that Escape has nothing to undo but the text.
  const [edited, setEdited] = useState<string>();
  const filters = route.all("filter").filter((filter) => filter !== edited);
  const [typed, setTyped] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const listId = useId();
  const all = useSuggestions(resource, typed);
  const suggestions = isOpen ? all : [];

  const apply = (next: string[]) => go(route.with({ filter: [...new Set(next)], page: null }));
  const type = (text: string, opens = true) => {
    setTyped(text);
    setActive(-1);
    setOpen(opens);
  };
  const stopEditing = () => {
    setEdited(undefined);
    type("", false);
  };
  const add = (filter: string) => {
    if (filter.trim() || edited) apply([...filters, filter.trim()]);
    stopEditing();
  };
  const take = ({ text, isComplete }: Suggestion) => (isComplete ? add(text) : type(text));
  const remove = (filter: string) => apply(route.all("filter").filter((other) => other !== filter));
  const edit = (filter: string) => {
    setEdited(filter);
    type(filter, false);
    document.getElementById(`${listId}-input`)?.focus();
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const chosen = suggestions[active];
    const completion = chosen ?? (typed ? suggestions[0] : undefined);
    const latest = filters.at(-1);
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) + all.length - 1;
      setOpen(true);
      setActive(all.length > 0 ? next % all.length : -1);
    } else if (event.key === "Enter") {
      if (chosen) take(chosen);
      else add(typed);
    } else if (event.key === "Tab" && !event.shiftKey && completion) {
      type(completion.text, !completion.isComplete);
    } else if (event.key === "Escape") {
      if (suggestions.length > 0 && !edited) setOpen(false);
      else stopEditing();
    } else if (event.key === "Backspace" && !typed && (edited ?? latest) && !event.repeat) {
      if (edited) add("");
      else if (latest) edit(latest);
    } else {
      return;
    }
    event.preventDefault();
  };

  return (
    <div className="filters grow" role="search">
      {filters.map((filter) => (
        <span key={filter} className="chip">
          <button title="Edit this filter" onClick={() => edit(filter)}>
            {filter}
          </button>
          <button aria-label={`Remove ${filter}`} onClick={() => remove(filter)}>
            ×
          </button>
        </span>
      ))}
      <input
        id={`${listId}-input`}
        type="text"
        role="combobox"
        aria-label="Filter"
        aria-autocomplete="list"
        aria-controls={listId}
        aria-expanded={suggestions.length > 0}
        aria-activedescendant={suggestions[active] && `${listId}-${active}`}
        placeholder="Filter: a column, one of = != < > ~, and a value"
        autoComplete="off"
        spellCheck={false}
        value={typed}
        onChange={(event) => type(event.target.value)}
        onClick={() => setOpen(true)}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
      />
      <ul id={listId} className="popup" role="listbox" hidden={suggestions.length === 0}>
        {suggestions.map((suggestion, index) => (
          <li
            key={suggestion.text}
            id={`${listId}-${index}`}
            role="option"
            aria-selected={index === active}
            onMouseDown={(event) => {
              event.preventDefault();
              take(suggestion);
            }}
          >
            <code>{suggestion.label}</code> <span className="muted">{suggestion.help}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
