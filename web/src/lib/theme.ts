import { storedSetting, Observable } from "./observable";

const chosen = storedSetting("theme");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Observable("light");

function apply() {
  const name = chosen.get() || (systemIsDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

chosen.subscribe(apply);
systemIsDark.addEventListener("change", apply);
apply();

export function switchTheme() {
  const wantsDark = theme.get() !== "dark";
  chosen.set(wantsDark === systemIsDark.matches ? "" : wantsDark ? "dark" : "light");
}

/** Reads a CSS variable of the theme, for drawing on a canvas. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
