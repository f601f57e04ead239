import { table } from "../table.ts";
import { Distribution, type Percentiles } from "./distribution.ts";
import type { Measured, Verdict } from "./shard.ts";

/** Past this share of its time, a thread of the generator holds its players up. */
const BUSY_SHARE = 0.9;

export interface Thresholds {
  readonly scenario: "steady" | "slow-player" | "storm";
  readonly players: number;
  /** How long a steady load is measured, or how long a storm may take. */
  readonly seconds: number;
  readonly maxLatenessMs: number;
}

export interface Sample {
  readonly seconds: number;
  readonly playing: number;
  /** `null` where no watched room ticked. */
  readonly latenessP99Ms: number | null;
  readonly servedBytes: number;
  readonly shed: number;
  /** The share of the time in which the generator's busiest thread was working, or waiting for a core. */
  readonly busy: number;
}

export interface Observations {
  readonly rooms: number;
  readonly timeline: readonly Sample[];
  /** The part of the timeline by which the generator is judged. */
  readonly busySeconds: number;
  readonly lateness: Distribution;
  readonly measured: readonly Measured[];
  readonly verdicts: readonly Verdict[];
}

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
export const total = <Key extends string>(parts: readonly Record<Key, number>[], key: Key): number =>
  parts.reduce((sum, part) => sum + part[key], 0);

export function buildReport(
  { scenario, players, seconds, maxLatenessMs }: Thresholds,
  observations: Observations,
): Report {
  const { rooms, timeline, busySeconds, measured, verdicts } = observations;
  const storm = scenario === "storm";
  const back = Distribution.of(measured.flatMap(({ backSeconds }) => backSeconds)).percentiles();
  const lateness = observations.lateness.percentiles();
  const errors = verdicts.flatMap((verdict) => verdict.errors);
  const check = (name: string, value: number, limit = 0): Check => ({ name, value, limit });
  const checks = [
    ...(storm
      ? [
          check("players who did not get back", players - back.count),
          check("until the last was back (s)", back.max, seconds),
          check("players who got no keyframe", total(verdicts, "withoutKeyframe")),
        ]
      : []),
    check(
      `frames lost by a ${storm ? "bystander" : "player on a clean link"}`,
      Math.max(...measured.map(({ framesLost }) => framesLost)),
    ),
    check("p99 tick lateness (ms)", lateness.p99, maxLatenessMs),
    check("wrong checksums", total(verdicts, "wrongChecksums")),
    check("commands lost, doubled or out of order", total(verdicts, "wrongCommands")),
    check("commands refused", total(verdicts, "refused")),
    check("players who failed", errors.length),
  ];
  const percentiles = Object.entries({
    "back and caught up (s)": back,
    "frames a second": Distribution.of(measured.flatMap(({ framesPerSecond }) => framesPerSecond)).percentiles(),
    "tick lateness (ms)": lateness,
    "command to frame (ms)": Distribution.merge(measured.map(({ landingMs }) => landingMs)).percentiles(),
    "the same, on the bad link": Distribution.merge(measured.map(({ slowLandingMs }) => slowLandingMs)).percentiles(),
  }).filter(([, { count }]) => count > 0);
  const busySpans = timeline.map((sample, i) =>
    sample.seconds > busySeconds ? 0 : sample.busy * (sample.seconds - (timeline[i - 1]?.seconds ?? 0)),
  );
  const busy = busySpans.reduce((sum, span) => sum + span, 0) / busySeconds;
  const { servedBytes = 0, shed = 0 } = timeline.at(-1) ?? {};
  return {
    ...{
      scenario,
      players,
      rooms,
      ok: checks.every(passes),
      checks,
      percentiles: Object.fromEntries(percentiles),
      servedBytes,
      shed,
    },
    ...{ generator: { busy, bottleneck: busy > BUSY_SHARE }, errors: [...new Set(errors)].slice(0, 5), timeline },
  };
}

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
      ? `${busy}, so it is the bottleneck: the cluster may do better. Give it more cores, or a machine of its own.`
      : `${busy}.`,
    ...errors.map((error) => `A player failed: ${error}`),
  ];
}

export function asText(report: Report): string {
  return [headline(report), ...tablesOf(report).map(table), notesOf(report).join("\n")].join("\n\n");
}
