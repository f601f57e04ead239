// Players keep coming to one worker until it takes no more rooms. It runs with V8's optimizers off, as on a very slow
// core, or the players' own process would give out first.
import { setTimeout as sleep } from "node:timers/promises";
import { Swarm } from "../cli/loadtest/swarm.ts";
import { framesOf } from "../integration/support/crowd.ts";
import { LIGHT } from "./breadth.ts";
import { cpuMs, forWorker, moveToCores, needModernNode, type Outcome, owningCore, withCluster } from "./lab.ts";

const CAPACITY = 20_000;
const WAVE = 100;
/** A wave that is not seated by then has been refused. */
const REFUSED_MS = 15_000;
const MEASURE_MS = 10_000;
/** Below this, something other than the worker's limit of 70% ended the waves. */
const LEAST_BUSY = 0.55;
const MAX_LATENESS_MS = 10;

export function run(): Promise<Outcome> {
  needModernNode();
  moveToCores("1");
  const slowed = [...owningCore(0), "sh", "-c", 'exec "$0" --no-opt --no-maglev --no-sparkplug "$@"'];
  const launcher = forWorker(slowed);
  return withCluster({ workers: 1, env: { TICKMESH_CAPACITY: `${CAPACITY}` }, launcher }, async (cluster) => {
    const swarm = await Swarm.start({ ...LIGHT, url: cluster.url, queue: "5v5", stateBytes: 1024, transport: "udp" });
    const seatWave = (): Promise<boolean> => Promise.race([swarm.add(WAVE).then(Boolean), sleep(REFUSED_MS, false)]);
    while (await seatWave());
    const players = [...swarm.players];
    const read = async () => ({
      samples: await cluster.metrics("worker"),
      ms: performance.now(),
      cpu: cpuMs(cluster.all("worker")[0]!.program),
      frames: players.reduce((sum, player) => sum + framesOf(player), 0),
    });
    const before = await read();
    await sleep(MEASURE_MS);
    const after = await read();
    await swarm.close();
    const figures = {
      seats: after.samples.get("tickmesh_seats"),
      busy: (after.cpu - before.cpu) / (after.ms - before.ms),
      framesPerSecond: (1000 * (after.frames - before.frames)) / players.length / (after.ms - before.ms),
      latenessP99Ms: after.samples.since(before.samples).tickLatenessMs(0.99)!,
    };
    const { seats, busy, framesPerSecond, latenessP99Ms } = figures;
    return {
      figures,
      text:
        `A slow worker with space for ${CAPACITY} stopped at ${seats} seats, ${Math.round(100 * busy)}% busy. ` +
        `Its rooms had ${framesPerSecond.toFixed(2)} frames a second, with p99 lateness ≤ ${latenessP99Ms} ms.`,
      missed: [
        ...(framesPerSecond >= 14.85 && latenessP99Ms <= MAX_LATENESS_MS ? [] : ["its rooms ran late"]),
        ...(busy >= LEAST_BUSY ? [] : ["the worker was not what stopped the players"]),
      ],
    };
  });
}
