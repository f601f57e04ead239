// A worker's memory and collection pauses, while matches start and end all the time.
import { setTimeout as sleep } from "node:timers/promises";
import { Swarm } from "../cli/loadtest/swarm.ts";
import { table } from "../cli/table.ts";
import type { Samples } from "../integration/support/samples.ts";
import { giveCore, moveToCores, needModernNode, type Outcome, withCluster, workerAlone } from "./lab.ts";

const PLAYERS = 3000;
const SEATS = 10;
/** Longer than a room keeps its frames, so that each reaches its full size. */
const MATCH_SECONDS = 300;
const MAX_BYTES_PER_PLAYER = 15_000;
const MAX_GROWTH = 1.05;
const PAUSE_EDGES_MS = [1, 2, 3, 4, 5, 10, 25, 100];
const MAX_PAUSE_MS = 5;
const MINUTES = 30;

const residentMb = (samples: Samples): number => samples.get("process_resident_memory_bytes") / 1e6;

function pausesOver(samples: Samples, edgeMs: number): number {
  const count = (edge: number | string): number =>
    ["minor", "major", "incremental", "weakcb"].reduce(
      (sum, kind) => sum + samples.get(`nodejs_gc_duration_seconds_bucket{le="${edge}",kind="${kind}"}`),
      0,
    );
  return count("+Inf") - count(edgeMs / 1000);
}

/** Starts rooms at an even pace until told to stop, and lets go of the players whose match has ended. */
function keepPlaying(swarm: Swarm) {
  const counts = { agreed: 0, failed: 0 };
  const timer = setInterval(
    () => {
      swarm.add(SEATS).catch(() => (counts.failed += SEATS));
      for (const player of swarm.players.splice(0)) {
        if (!player.ending) swarm.players.push(player);
        else counts[player.ending.verdict === "agreed" && player.faults === 0 ? "agreed" : "failed"]++;
      }
    },
    (1000 * MATCH_SECONDS * SEATS) / PLAYERS,
  );
  return { counts, stop: () => clearInterval(timer) };
}

export async function run(): Promise<Outcome> {
  needModernNode();
  moveToCores("1");
  const config = { queues: { soak: { teams: [SEATS / 2, SEATS / 2], settings: { frames: 15 * MATCH_SECONDS } } } };
  return withCluster({ workers: 1, config, launcher: workerAlone }, async (cluster) => {
    giveCore(cluster.all("worker")[0]!.program);
    await sleep(3000);
    const idle = await cluster.metrics("worker");
    const options = { url: cluster.url, queue: "soak", stateBytes: 1024, sockets: 16, stride: 10 };
    const swarm = await Swarm.start({ ...options, transport: "udp" });
    const { counts, stop } = keepPlaying(swarm);
    const readings: Samples[] = [];
    while (readings.length < MINUTES) {
      await sleep(60_000);
      readings.push(await cluster.metrics("worker"));
      console.error(`${readings.length} min: ${residentMb(readings.at(-1)!).toFixed(0)} MB`);
    }
    stop();
    await swarm.close();
    return report(idle, readings, { ...counts, mismatches: swarm.mismatches });
  });
}

function report(
  idle: Samples,
  readings: Samples[],
  players: Record<"agreed" | "failed" | "mismatches", number>,
): Outcome {
  const all = readings.at(-1)!.since(idle);
  const megabytes = readings.map(residentMb);
  const third = readings.length / 3;
  const [middleMb, lastMb] = [Math.max(...megabytes.slice(third, 2 * third)), Math.max(...megabytes.slice(2 * third))];
  const seats = readings.at(-1)!.get("tickmesh_seats");
  const bytesPerPlayer = (1e6 * (Math.max(...megabytes) - residentMb(idle))) / seats;
  const pauses = PAUSE_EDGES_MS.map((edgeMs) => ({ edgeMs, over: pausesOver(all, edgeMs) }));
  const desyncs = players.mismatches + all.get("tickmesh_desyncs_total");
  const targets = {
    "at most 15 KB a player": bytesPerPlayer <= MAX_BYTES_PER_PLAYER,
    "memory is level": lastMb <= MAX_GROWTH * middleMb,
    "no collection takes over 5 ms": pausesOver(all, MAX_PAUSE_MS) === 0,
    "every match ends agreed, with no desync": desyncs + players.failed === 0 && players.agreed > 0,
  };
  const figures = { idleMb: residentMb(idle), megabytes, seats, bytesPerPlayer, pauses, desyncs, ...players };
  const rows = [
    ["resident MB: idle, middle third, last third", [figures.idleMb, middleMb, lastMb].map(Math.round).join(", ")],
    [`KB for each of ${seats} players`, (bytesPerPlayer / 1000).toFixed(1)],
    ["collections", pausesOver(all, 0)],
    ...pauses.slice(2).map(({ edgeMs, over }) => [`  over ${edgeMs} ms`, over]),
    ["p99 tick lateness ≤ ms", all.tickLatenessMs(0.99)!],
    ["matches that ended agreed", players.agreed / SEATS],
    ["desyncs, and players who failed", desyncs + players.failed],
  ];
  return {
    figures,
    text: table(rows),
    missed: Object.entries(targets).flatMap(([target, met]) => (met ? [] : target)),
  };
}
