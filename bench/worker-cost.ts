// A worker's CPU per player-frame, as deployed: sealed packets, votes, flushes to Redis and metrics. The worker has core 0
// to itself. The other services and the players, each a whole SDK client, share core 1.
import { setTimeout as sleep } from "node:timers/promises";
import { Swarm } from "../cli/loadtest/swarm.ts";
import type { Platform } from "../client/platform.ts";
import { framesOf } from "../integration/support/crowd.ts";
import { cpuMs, giveCore, withCluster, workerAlone } from "./lab.ts";
import type { Cost, Shape } from "./peers.ts";
import { ThinCrowd } from "./thin-crowd.ts";

export interface Load extends Shape {
  readonly path: "batched" | "dgram" | "websocket";
  /** How many sockets the players share; one each by default. */
  readonly sockets?: number;
  /** They are not SDK clients, and the fields below do not apply. */
  readonly thin?: boolean;
  readonly stateBytes?: number;
  /** Commands per player and tick. */
  readonly pressRate?: number;
  readonly pressBytes?: number;
  readonly keyframeInterval?: number;
  readonly stride?: number;
  /** The share of the players' packets that is lost, each way. */
  readonly loss?: number;
}

export interface WorkerCost extends Cost {
  readonly seated: number;
  readonly snapshotUs: number;
  readonly redisUs: number;
  readonly gatewayUs: number;
  /** Of all services and Redis, while the players were logged in, matched and seated. */
  readonly msPerMatch: number;
  readonly latenessP99Ms: number | undefined;
  /** Packets that reached the worker, per player-frame. Under 1, the players were too busy to send on every tick. */
  readonly inputShare: number;
  readonly mismatches: number;
}

const lossy =
  (loss: number) =>
  (platform: Platform): Platform => ({
    ...platform,
    openUdp(endpoint, onPacket) {
      const socket = platform.openUdp!(endpoint, (...packet) => Math.random() < loss || onPacket(...packet));
      return { send: (packet) => Math.random() < loss || socket.send(packet), close: () => socket.close() };
    },
  });

interface Players {
  add(count: number): Promise<unknown>;
  readonly count: number;
  readonly frames: number;
  readonly mismatches?: number;
  close(): unknown;
}

async function startPlayers(url: string, load: Load): Promise<Players> {
  const { path, sockets = load.players, stateBytes = 1024, pressRate, pressBytes, stride, loss } = load;
  if (load.thin) return ThinCrowd.start(url, "bench", sockets);
  const transport = path === "websocket" ? path : "udp";
  const adapt = loss ? lossy(loss) : undefined;
  const swarm = await Swarm.start({ url, queue: "bench", stateBytes, transport, sockets, stride, adapt });
  return {
    async add(count) {
      for (const player of await swarm.add(count)) {
        player.pressRate = pressRate ?? player.pressRate;
        player.pressBytes = pressBytes ?? player.pressBytes;
      }
    },
    count: load.players,
    get frames() {
      return swarm.players.reduce((sum, player) => sum + framesOf(player), 0);
    },
    get mismatches() {
      return swarm.mismatches;
    },
    close: () => swarm.close(),
  };
}

export function measureWorker(load: Load, warmUpMs: number, measureMs: number): Promise<WorkerCost> {
  const { players, seats, hz, path } = load;
  const env = { TICKMESH_CAPACITY: "20000", ...(path === "dgram" && { TICKMESH_UDP_DRIVER: path }) };
  const config = { queues: { bench: { teams: [seats / 2, seats / 2], hz, keyframeInterval: load.keyframeInterval } } };
  return withCluster({ workers: 1, env, config, launcher: workerAlone }, async (cluster, redis) => {
    if (load.priority) giveCore(cluster.all("worker")[0]!.program);
    const crowd = await startPlayers(cluster.url, load);
    try {
      const allMs = (): number => cluster.services.reduce((sum, { program }) => sum + cpuMs(program), cpuMs(redis));
      const idleMs = allMs();
      await crowd.add(players);
      const msPerMatch = ((allMs() - idleMs) * seats) / players;
      await sleep(warmUpMs);
      const programs = [
        ...(["worker", "snapshot", "gateway"] as const).map((name) => cluster.all(name)[0]!.program),
        redis,
      ];
      const read = () => ({
        ms: performance.now(),
        cpu: programs.map(cpuMs),
        frames: crowd.frames,
      });
      const samples = await cluster.metrics("worker");
      const before = read();
      await sleep(measureMs);
      const counts = (await cluster.metrics("worker")).since(samples);
      const after = read();
      const frames = after.frames - before.frames;
      const [us = 0, snapshotUs = 0, gatewayUs = 0, redisUs = 0] = after.cpu.map(
        (ms, i) => (1000 * (ms - before.cpu[i]!)) / frames,
      );
      return {
        ...{ us, snapshotUs, gatewayUs, redisUs, msPerMatch },
        seated: crowd.count,
        framesPerSecond: (1000 * frames) / crowd.count / (after.ms - before.ms),
        latenessP99Ms: counts.tickLatenessMs(0.99),
        lateShare:
          1 -
          counts.get('tickmesh_tick_lateness_seconds_bucket{le="0.005"}') /
            counts.get("tickmesh_tick_lateness_seconds_count"),
        inputShare: counts.get("tickmesh_packets_received_total") / counts.get("tickmesh_seat_frames_total"),
        mismatches: (crowd.mismatches ?? 0) + counts.get("tickmesh_desyncs_total"),
      };
    } finally {
      await crowd.close();
    }
  });
}
