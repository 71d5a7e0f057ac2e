import { useSyncExternalStore } from "react";

/** A value that components can watch. */
export class Watched<T> {
  private readonly watchers = new Set<() => void>();

  constructor(private value: T) {}

  get = (): T => this.value;

  set(value: T): void {
    this.value = value;
    for (const watcher of this.watchers) watcher();
  }

  watch = (watcher: () => void): (() => void) => {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  };
}

export function useWatched<T>(watched: Watched<T>): T {
  return useSyncExternalStore(watched.watch, watched.get);
}

/** A text that the browser keeps. Servers behind one proxy differ only in their paths. */
export function remembered(name: string): Watched<string> {
  const key = `rayscope ${new URL(".", location.href).pathname} ${name}`;
  const setting = new Watched("");
  try {
    setting.set(localStorage.getItem(key) ?? "");
    setting.watch(() => {
      if (setting.get()) localStorage.setItem(key, setting.get());
      else localStorage.removeItem(key);
    });
  } catch {
    // With storage turned off, it lasts as long as the page.
  }
  return setting;
}
