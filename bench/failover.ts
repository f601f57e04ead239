// A worker with 100 live rooms is killed, or drained, beside one that has 20 rooms of its own.
import { setTimeout as sleep } from "node:timers/promises";
import { Distribution } from "../cli/loadtest/distribution.ts";
import { table } from "../cli/table.ts";
import { Crowd, framesOf } from "../integration/support/crowd.ts";
import type { ProcessCluster } from "../integration/support/processes.ts";
import type { LedgerPlayer } from "../testing/ledger-player.ts";
import { chosen, type Outcome, withCluster, workerFirst } from "./lab.ts";

const ROOMS = 100;
const OWN_ROOMS = 20;
const SAMPLE_MS = 8;

const CASES = [
  { name: "kill on udp", signal: "SIGKILL", transport: "udp", limitMs: 3000 },
  { name: "kill on websocket", signal: "SIGKILL", transport: "websocket", limitMs: 3000 },
  { name: "drain on udp", signal: "SIGTERM", transport: "udp", limitMs: 300 },
  { name: "drain on websocket", signal: "SIGTERM", transport: "websocket", limitMs: 300 },
] as const;

/** Returns a function that stops the watch, and gives each player's longest time with no new frame. */
function watchPauses(players: readonly LedgerPlayer[]): () => number[] {
  const watched = players.map((player) => ({
    player,
    frames: framesOf(player),
    sinceMs: performance.now(),
    longestMs: 0,
  }));
  const timer = setInterval(() => {
    const nowMs = performance.now();
    for (const entry of watched) {
      const frames = framesOf(entry.player);
      entry.longestMs = Math.max(entry.longestMs, nowMs - entry.sinceMs);
      if (frames > entry.frames) entry.sinceMs = nowMs;
      entry.frames = frames;
    }
  }, SAMPLE_MS);
  return () => {
    clearInterval(timer);
    return watched.map(({ longestMs }) => Math.round(longestMs));
  };
}

async function measure({ name, signal, transport, limitMs }: (typeof CASES)[number], cluster: ProcessCluster) {
  const [doomed] = cluster.all("worker");
  const crowd = await Crowd.start(cluster.url, 10 * ROOMS, { transport });
  try {
    const moving = [...crowd.players];
    await cluster.add("worker");
    await sleep(1000);
    const staying = await crowd.swarm.add(10 * OWN_ROOMS);
    await sleep(8000);
    const [stopWatching, before, startMs] = [watchPauses(moving), staying.map(framesOf), performance.now()];
    await doomed!.program.stop(signal);
    await crowd.untilPlaying();
    const pauseMs = Distribution.of(stopWatching()).percentiles();
    // One frame may be on its way.
    const due = Math.floor(((performance.now() - startMs) * 15) / 1000) - 1;
    const framesLost = Math.max(0, ...staying.map((player, i) => due - (framesOf(player) - before[i]!)));
    const refused = crowd.players.reduce((sum, player) => sum + player.refused, 0);
    const { commands, checksums, failed } = await crowd.faults();
    return {
      name,
      signal,
      limitMs,
      pauseMs,
      framesLost,
      rewinds: crowd.total("rewinds"),
      faults: commands + checksums + failed + refused,
    };
  } finally {
    await crowd.swarm.close();
  }
}

export async function run(only: string | undefined): Promise<Outcome> {
  const runs = [];
  for (const given of chosen(CASES, only))
    runs.push(await withCluster({ workers: 1, launcher: workerFirst }, (cluster) => measure(given, cluster)));
  const head = [
    "",
    "p50 pause ms",
    "longest ms",
    "rewinds",
    "frames lost by the survivor's own",
    "commands or checksums wrong",
  ];
  const rows = runs.map(({ name, pauseMs, rewinds, framesLost, faults }) => [
    name,
    pauseMs.p50,
    pauseMs.max,
    rewinds,
    framesLost,
    faults,
  ]);
  return {
    figures: { runs },
    text: `${ROOMS} rooms of ten move to a worker that has ${OWN_ROOMS}\n${table([head, ...rows])}`,
    missed: runs.flatMap(({ name, signal, limitMs, pauseMs, rewinds, framesLost, faults }) => [
      ...(pauseMs.max > limitMs ? [`${name}: a pause of ${pauseMs.max} ms`] : []),
      ...(framesLost + faults > 0 ? [`${name}: frames, commands or checksums were lost`] : []),
      ...(signal === "SIGTERM" && rewinds > 0 ? [`${name}: a rewind`] : []),
    ]),
  };
}
