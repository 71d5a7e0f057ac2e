import { useSyncExternalStore } from "react";
import { rootPath } from "./site";

/** A value outside React. useObservable() renders a component again when it changes. */
export class Observable<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: T) {}

  get = (): T => this.value;

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };
}

export function useObservable<T>(observable: Observable<T>): T {
  return useSyncExternalStore(observable.subscribe, observable.get);
}

/** A setting in localStorage. Its key has the path, as several servers can share one origin. */
export function storedSetting(name: string): Observable<string> {
  const key = `rayscope ${rootPath} ${name}`;
  const setting = new Observable("");
  try {
    setting.set(localStorage.getItem(key) ?? "");
    // Only other tabs get this event.
    addEventListener("storage", () => {
      const stored = localStorage.getItem(key) ?? "";
      if (stored !== setting.get()) setting.set(stored);
    });
    setting.subscribe(() => {
      if (setting.get()) localStorage.setItem(key, setting.get());
      else localStorage.removeItem(key);
    });
  } catch {
    // If the browser refuses storage, the setting lasts until the page is closed.
  }
  return setting;
}
