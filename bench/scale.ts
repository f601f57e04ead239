// Whether each feature's cost per unit holds between its usual size and ten times that.
import { table } from "../cli/table.ts";
import { chosen, moveToCores, needModernNode, type Outcome } from "./lab.ts";
import { type Load, measureWorker, type WorkerCost } from "./worker-cost.ts";

const MAX_GROWTH = 2;
const USUAL = { players: 600, seats: 10, hz: 15, path: "batched" } as const;
const KEYFRAME_FRAMES = 30;

interface Feature {
  readonly name: string;
  readonly unit: string;
  readonly usual: number;
  load(size: number): Load;
  costOf(cost: WorkerCost, size: number): number;
}

const allUs = ({ us, gatewayUs, snapshotUs, redisUs }: WorkerCost): number => us + gatewayUs + snapshotUs + redisUs;
const perFrame = { unit: "µs a player-frame", costOf: allUs };
// Ten times as often as usual, and without the worker, which never sees one, so that little else is in the figure.
const keyframes = (usual: number, players: number): Feature => ({
  name: `keyframes from ${usual} KB`,
  unit: "µs a KB",
  usual,
  load: (size) => ({ ...USUAL, players, seats: 2, keyframeInterval: KEYFRAME_FRAMES, stateBytes: 1024 * size }),
  costOf: (cost, size) => ((allUs(cost) - cost.us) * 2 * KEYFRAME_FRAMES) / size,
});

const FEATURES: readonly Feature[] = [
  { ...perFrame, name: "players", usual: 200, load: (players) => ({ ...USUAL, players }) },
  { ...perFrame, name: "WebSocket players", usual: 100, load: (players) => ({ ...USUAL, players, path: "websocket" }) },
  { ...perFrame, name: "seats in a room", usual: 6, load: (seats) => ({ ...USUAL, seats }) },
  {
    name: "command bytes a tick",
    unit: "ns a byte",
    usual: 18,
    load: (pressBytes) => ({ ...USUAL, stride: 1, pressRate: 1, pressBytes }),
    costOf: (cost, size) => (1000 * allUs(cost)) / size,
  },
  {
    name: "matches made, 64 at a time",
    unit: "ms a match",
    usual: 100,
    load: (matches) => ({ ...USUAL, seats: 2, players: 2 * matches }),
    costOf: ({ msPerMatch }) => msPerMatch,
  },
  keyframes(1, 200),
  keyframes(32, 100),
  keyframes(400, 10),
];

export async function run(only: string | undefined): Promise<Outcome> {
  needModernNode();
  moveToCores("1");
  const runs = [];
  for (const { name, unit, usual, load, costOf } of chosen(FEATURES, only)) {
    const measure = async (size: number) => costOf(await measureWorker(load(size), 2000, 6000), size);
    runs.push({ name, unit, usual, cost: await measure(usual), tenfoldCost: await measure(10 * usual) });
  }
  const rows = runs.map(({ name, unit, usual, cost, tenfoldCost }) => [
    name,
    `${usual} to ${10 * usual}`,
    unit,
    ...[cost, tenfoldCost, tenfoldCost / cost].map((value) => value.toFixed(2)),
  ]);
  return {
    figures: { runs },
    text: `CPU of the services and Redis\n${table([["", "size", "unit", "usual", "ten times", "ratio"], ...rows])}`,
    missed: runs.flatMap(({ name, cost, tenfoldCost }) =>
      tenfoldCost <= MAX_GROWTH * cost ? [] : `${name}: the cost per unit more than doubles`,
    ),
  };
}
