// A worker's CPU per player-frame, as deployed: sealed packets, votes, flushes to Redis and metrics. The worker has core 0
// to itself. The other services and the players, each a whole SDK client, share core 1.
import { setTimeout as sleep } from "node:timers/promises";
import { Swarm } from "../cli/loadtest/swarm.ts";
import type { Platform } from "../client/platform.ts";
import { framesOf } from "../integration/support/crowd.ts";
import { cpuMs, forWorker, withCluster } from "./lab.ts";
import type { Cost, Shape } from "./peers.ts";

export interface Load extends Shape {
  readonly path: "batched" | "dgram" | "websocket";
  /** How many sockets the players share; one each by default. */
  readonly sockets?: number;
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

export function measureWorker(load: Load, warmUpMs: number, measureMs: number): Promise<WorkerCost> {
  const { players, seats, hz, path, sockets = players, stateBytes = 1024, pressRate, pressBytes, stride, loss } = load;
  const env = { TICKMESH_CAPACITY: "20000", ...(path === "dgram" && { TICKMESH_UDP_DRIVER: path }) };
  const config = { queues: { bench: { teams: [seats / 2, seats / 2], hz, keyframeInterval: load.keyframeInterval } } };
  return withCluster({ workers: 1, env, config, launcher: forWorker(load.pin(0)) }, async (cluster, redis) => {
    const transport = path === "websocket" ? path : "udp";
    const swarm = await Swarm.start({
      url: cluster.url,
      queue: "bench",
      stateBytes,
      transport,
      sockets,
      stride,
      adapt: loss ? lossy(loss) : undefined,
    });
    try {
      const allMs = (): number => cluster.services.reduce((sum, { program }) => sum + cpuMs(program), cpuMs(redis));
      const idleMs = allMs();
      for (const player of await swarm.add(players)) {
        player.pressRate = pressRate ?? player.pressRate;
        player.pressBytes = pressBytes ?? player.pressBytes;
      }
      const msPerMatch = ((allMs() - idleMs) * seats) / players;
      await sleep(warmUpMs);
      const programs = [
        ...(["worker", "snapshot", "gateway"] as const).map((name) => cluster.all(name)[0]!.program),
        redis,
      ];
      const read = () => ({
        ms: performance.now(),
        cpu: programs.map(cpuMs),
        frames: swarm.players.reduce((sum, player) => sum + framesOf(player), 0),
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
        framesPerSecond: (1000 * frames) / players / (after.ms - before.ms),
        latenessP99Ms: counts.tickLatenessMs(0.99),
        lateShare:
          1 -
          counts.get('tickmesh_tick_lateness_seconds_bucket{le="0.005"}') /
            counts.get("tickmesh_tick_lateness_seconds_count"),
        inputShare: counts.get("tickmesh_packets_received_total") / counts.get("tickmesh_seat_frames_total"),
        mismatches: swarm.mismatches,
      };
    } finally {
      await swarm.close();
    }
  });
}
