// Tickmesh beside Colyseus and a bare C relay, in turns within one run.
import { table } from "../cli/table.ts";
import { chosen, moveToCores, needModernNode, type Outcome } from "./lab.ts";
import { type Cost, measurePeer, preparePeers } from "./peers.ts";
import { measureWorker, type WorkerCost } from "./worker-cost.ts";

const ROUNDS = 3;
/** Past the first keyframe, which is the last thing that V8 compiles anew for. */
const WARM_UP_MS = 22_000;
/** One keyframe interval, so that every room stores one. */
const MEASURE_MS = 20_000;
const SHAPE = { players: 2000, seats: 10, hz: 15 };

/** The machine's speed drifts, so a worker on UDP runs between the two that it is compared with. */
const SIDES = [
  { name: "floor", measure: () => measurePeer("floor", SHAPE, 2000, MEASURE_MS) },
  { name: "udp", measure: () => measureWorker({ ...SHAPE, path: "batched" }, WARM_UP_MS, MEASURE_MS) },
  { name: "colyseus", measure: () => measurePeer("colyseus", SHAPE, WARM_UP_MS, MEASURE_MS / 2) },
  // The gateway shares a core with the players, and both together cannot carry more.
  {
    name: "websocket",
    measure: () => measureWorker({ ...SHAPE, players: 1000, path: "websocket" }, WARM_UP_MS, MEASURE_MS),
  },
] as const;

type Round = Partial<Record<(typeof SIDES)[number]["name"], Cost & Partial<WorkerCost>>>;

const median = (values: readonly (number | undefined)[]): number | undefined => {
  const sorted = values.filter((value) => value !== undefined && Number.isFinite(value)).sort((a, b) => a! - b!);
  return sorted.length > 0 ? (sorted[sorted.length >> 1]! + sorted[(sorted.length - 1) >> 1]!) / 2 : undefined;
};

export async function run(only: string | undefined): Promise<Outcome> {
  needModernNode();
  preparePeers();
  moveToCores("1");
  const sides = chosen(SIDES, only);
  const rounds: Round[] = [];
  const discarded: string[] = [];
  for (let i = 0; i < (only ? 1 : ROUNDS); i++) {
    const round: Round = {};
    for (const { name, measure } of i % 2 ? sides.toReversed() : sides) {
      const cost = await measure();
      if (cost.framesPerSecond >= 0.99 * SHAPE.hz) round[name] = cost;
      else discarded.push(`${name} at ${cost.framesPerSecond.toFixed(2)} frames a second`);
    }
    rounds.push(round);
  }
  const ratio = (over: keyof Round, under: keyof Round): number | undefined =>
    median(rounds.map((round) => round[over] && round[under] && round[over].us / round[under].us));
  const [colyseusRatio, floorRatio, webSocketRatio] = [
    ratio("colyseus", "udp"),
    ratio("udp", "floor"),
    ratio("colyseus", "websocket"),
  ];
  const shown = (value: number | undefined): string => value?.toFixed(2) ?? "-";
  const fields = ["us", "snapshotUs", "redisUs", "gatewayUs", "latenessP99Ms"] as const;
  const rows = sides.map(({ name }) => [
    name,
    ...fields.map((field) => shown(median(rounds.map((round) => round[name]?.[field])))),
  ]);
  const targets = {
    "Colyseus costs 2.5 times what a worker does on UDP": (colyseusRatio ?? 0) >= 2.5,
    "a worker costs at most 1.8 times the floor": (floorRatio ?? 2) <= 1.8,
    "Colyseus costs 1.2 times what a worker does on WebSocket": (webSocketRatio ?? 0) >= 1.2,
  };
  return {
    figures: { colyseusRatio, floorRatio, webSocketRatio, rounds, discarded },
    text: [
      `CPU per player-frame, in ten-seat rooms at 15 Hz: the median of ${rounds.length}`,
      table([["", "server µs", "snapshot µs", "Redis µs", "gateway µs", "p99 late ≤ ms"], ...rows]),
      `Colyseus over UDP ${shown(colyseusRatio)}, and over WebSocket ${shown(webSocketRatio)}; UDP over the floor ${shown(floorRatio)}`,
      ...discarded.map((what) => `Discarded: ${what}`),
    ].join("\n"),
    missed: [
      ...Object.entries(targets).flatMap(([target, met]) => (met || only ? [] : target)),
      ...(rounds.some((round) => Object.values(round).some(({ mismatches }) => mismatches)) ? ["no desync"] : []),
    ],
  };
}
