// A worker's CPU per player-frame, as deployed: sealed UDP, votes, flushes to Redis and metrics. The worker has core 0
// to itself. The other services and the players, each a whole SDK client with its own socket, share core 1.
import { setTimeout as sleep } from "node:timers/promises";
import { Swarm } from "../cli/loadtest/swarm.ts";
import { table } from "../cli/table.ts";
import { chosen, cpuMs, moveToCores, type Outcome, onCore, withCluster } from "./lab.ts";

const WARM_UP_MS = 12_000;
/** One keyframe interval, so that every room stores one. */
const MEASURE_MS = 20_000;

const CASES = [
  { name: "batched-200", players: 200, path: "batched" },
  { name: "batched-2000", players: 2000, path: "batched" },
  { name: "dgram-2000", players: 2000, path: "dgram" },
  { name: "websocket-1000", players: 1000, path: "websocket" },
] as const;

function measure({ players, path }: (typeof CASES)[number]) {
  const env = path === "dgram" ? { TICKMESH_UDP_DRIVER: path } : {};
  return withCluster(
    { workers: 1, env, launcher: (name) => (name === "worker" ? onCore(0) : []) },
    async (cluster, redis) => {
      const transport = path === "websocket" ? path : "udp";
      const swarm = await Swarm.start({
        url: cluster.url,
        queue: "5v5",
        stateBytes: 1024,
        transport,
        sockets: players,
      });
      try {
        await swarm.add(players);
        await sleep(WARM_UP_MS);
        const programs = [cluster.all("worker")[0]!.program, cluster.all("snapshot")[0]!.program, redis];
        const total = (field: "steps" | "bytesUp" | "bytesDown" | "packetsUp" | "packetsDown"): number =>
          swarm.players.reduce((sum, { match }) => sum + match.stats[field], 0);
        const read = () => ({ ms: performance.now(), cpu: programs.map(cpuMs), steps: total("steps") });
        const samples = await cluster.metrics("worker");
        const before = read();
        await sleep(MEASURE_MS);
        const after = read();
        const lateness = (await cluster.metrics("worker")).since(samples);
        const steps = after.steps - before.steps;
        const [workerUs = 0, snapshotUs = 0, redisUs = 0] = after.cpu.map(
          (ms, i) => (1000 * (ms - before.cpu[i]!)) / steps,
        );
        return {
          ...{ players, path, workerUs, snapshotUs, redisUs },
          framesPerSecond: (1000 * steps) / players / (after.ms - before.ms),
          latenessP50Ms: lateness.tickLatenessMs(0.5),
          latenessP99Ms: lateness.tickLatenessMs(0.99),
          bytesUp: total("bytesUp") / total("packetsUp"),
          bytesDown: total("bytesDown") / total("packetsDown"),
          mismatches: swarm.mismatches,
        };
      } finally {
        await swarm.close();
      }
    },
  );
}

export async function run(only: string | undefined): Promise<Outcome> {
  moveToCores("1");
  const runs = [];
  for (const given of chosen(CASES, only)) runs.push(await measure(given));
  const rows = runs.map((r) => [
    r.path,
    r.players,
    ...[r.workerUs, r.snapshotUs, r.redisUs, r.framesPerSecond].map((value) => value.toFixed(2)),
    `≤ ${r.latenessP50Ms}`,
    `≤ ${r.latenessP99Ms}`,
    `${r.bytesUp.toFixed(0)} / ${r.bytesDown.toFixed(0)}`,
  ]);
  const head = [
    "path",
    "players",
    "worker µs",
    "snapshot µs",
    "Redis µs",
    "frames/s",
    "p50 late ms",
    "p99 late ms",
    "B up / down",
  ];
  return {
    figures: { runs },
    text: `CPU per player-frame, in ten-seat rooms at 15 Hz\n${table([head, ...rows])}`,
    missed: runs.flatMap(({ path, players, framesPerSecond, mismatches }) => [
      ...(framesPerSecond >= 14.9 ? [] : [`${path} at ${players} players did not deliver every frame`]),
      ...(mismatches === 0 ? [] : [`${path} at ${players} players had a desync`]),
    ]),
  };
}
