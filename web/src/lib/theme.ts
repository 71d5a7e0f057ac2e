import { remembered, Watched } from "./setting";

const chosen = remembered("theme");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Watched("light");

function apply() {
  const name = chosen.get() || (systemIsDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

chosen.watch(apply);
systemIsDark.addEventListener("change", apply);
apply();

export function switchTheme() {
  const wantsDark = theme.get() !== "dark";
  chosen.set(wantsDark === systemIsDark.matches ? "" : wantsDark ? "dark" : "light");
}

/** For canvases, which cannot read the style sheet. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
