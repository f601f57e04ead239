import { table } from "../table.ts";
import type { Percentiles } from "./distribution.ts";
import type { Sample } from "./recorder.ts";

export interface Check {
  readonly name: string;
  readonly value: number;
  /** The most that passes. */
  readonly limit: number;
}

export interface Report {
  readonly scenario: string;
  readonly players: number;
  readonly rooms: number;
  readonly ok: boolean;
  readonly checks: readonly Check[];
  readonly percentiles: Readonly<Record<string, Percentiles>>;
  readonly servedBytes: number;
  readonly shed: number;
  readonly generator: { readonly busy: number; readonly bottleneck: boolean };
  /** The first few reasons for which players failed. */
  readonly errors: readonly string[];
  readonly timeline: readonly Sample[];
}

export const passes = ({ value, limit }: Check): boolean => value <= limit;
const figure = (value: number): string => String(Math.round(value * 100) / 100);

export const headline = ({ scenario, players, rooms, ok }: Report): string =>
  `${scenario}: ${players} players in ${rooms} rooms. ${ok ? "Every threshold was met." : "A THRESHOLD WAS MISSED."}`;

export function tablesOf({ checks, percentiles }: Report): string[][][] {
  return [
    [
      ["check", "value", "at most", ""],
      ...checks.map((c) => [c.name, figure(c.value), figure(c.limit), passes(c) ? "ok" : "MISSED"]),
    ],
    [
      ["", "min", "p50", "p90", "p99", "max"],
      ...Object.entries(percentiles).map(([name, { min, p50, p90, p99, max }]) => [
        name,
        ...[min, p50, p90, p99, max].map(figure),
      ]),
    ],
  ];
}

export function notesOf({ servedBytes, shed, generator, errors }: Report): string[] {
  const busy = `The generator was busy ${Math.round(100 * generator.busy)}% of the time`;
  return [
    `The gateway served ${figure(servedBytes / 1e6)} MB and shed ${shed} requests.`,
    generator.bottleneck
      ? `${busy}, so it is the bottleneck: the cluster may do better. Split the players over several generators.`
      : `${busy}.`,
    ...errors.map((error) => `A player failed: ${error}`),
  ];
}

export function asText(report: Report): string {
  return [headline(report), ...tablesOf(report).map(table), notesOf(report).join("\n")].join("\n\n");
}
