// Turns rows into the lines of a chart: one for each of the greatest few groups.
import { shown } from './json.js';

/** @import {Row} from './json.js' */

/**
 * @param {{row?: Row, number: number}[]} arrivals
 * @param {{value: string, over: string, groups: string[], most: number}} choice over is a TIMESTAMP column, or empty for the order of arrival
 */
export function toSeries(arrivals, { value, over, groups, most }) {
  /** @type {Map<string, {label: string, points: Map<number, string>}>} */
  const byGroup = new Map();
  for (const { row, number } of arrivals) {
    const text = shown(row?.get(value));
    const x = over ? Date.parse(shown(row?.get(over)) ?? '') : number;
    if (!row || text === null || !Number.isFinite(Number(text)) || Number.isNaN(x)) continue;
    const key = groups.map((name) => row.get(name) ?? 'null').join();
    const group = byGroup.get(key) ?? { label: groups.length ? groups.map((name) => shown(row.get(name)) ?? 'NULL').join(', ') : value, points: new Map() };
    byGroup.set(key, group);
    group.points.set(x, text);
  }
  const top = [...byGroup]
    .map(([key, group]) => ({ key, ...group, peak: Math.max(...[...group.points.values()].map((text) => Math.abs(Number(text)))) }))
    .sort((a, b) => b.peak - a.peak)
    .slice(0, most)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const xs = [...new Set(top.flatMap(({ points }) => [...points.keys()]))].sort((a, b) => a - b);
  const series = top.map(({ key, label, points }) => {
    const texts = xs.map((x) => points.get(x) ?? null);
    return { key, label, texts, values: texts.map((text) => (text === null ? null : Number(text))) };
  });
  return { xs, series, groups: byGroup.size };
}
