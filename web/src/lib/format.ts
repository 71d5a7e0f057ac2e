import type { Counts } from "../api/types";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

export function formatNumber(value: number): string {
  return grouped.format(value);
}

export function countOf(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  if (power === 0) return `${Math.round(bytes)} B`;
  return `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT".charAt(power - 1)}iB`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** "2026-01-31 08:30:15.250", in the browser's time zone. */
function localTime(ms: number): string {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().replace("T", " ");
}

export function formatTime(ms: number): string {
  return localTime(ms).slice(0, 19);
}

export function formatClock(ms: number, withMillis = false): string {
  return localTime(ms).slice(11, withMillis ? 23 : 19);
}

/** Labels a tick on an axis whose ticks are `step` milliseconds apart. */
export function formatTick(ms: number, step: number): string {
  if (step >= 6 * 3_600_000) return localTime(ms).slice(5, 16);
  return step >= 60_000 ? formatClock(ms).slice(0, 5) : formatClock(ms, step < 1000);
}

/** Whether Ray counts this scheduling resource in bytes. */
export function isMemory(resource: string): boolean {
  return resource === "memory" || resource === "object_store_memory";
}

export function formatAmount(resource: string, amount: number): string {
  return isMemory(resource) ? formatBytes(amount) : formatNumber(amount);
}

export function formatAmounts(amounts: Counts): string {
  return Object.entries(amounts)
    .map(([name, amount]) => `${name} ${formatAmount(name, amount)}`)
    .join(", ");
}

export function textOf(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/* eslint-disable no-control-regex -- these two are about control characters */

export function withoutColors(text: string): string {
  return text.replace(/\x1b\[[0-9;]*[A-Za-z]/g, "");
}

/** Quotes a word for bash or zsh. Control characters are escaped, so pasting it is harmless. */
export function shellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (!/[\x00-\x09\x0b-\x1f\x7f]/.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const escape = (character: string) =>
    `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `$'${word.replace(/[\x00-\x1f\x7f'\\]/g, escape)}'`;
}
