// Whether the services let go of everything: live memory when idle, under load, and after each of two waves of matches.
import { setTimeout as sleep } from "node:timers/promises";
import { runLoad } from "../cli/loadtest/run.ts";
import { table } from "../cli/table.ts";
import type { ProcessCluster } from "../integration/support/processes.ts";
import { type Outcome, withCluster } from "./lab.ts";

const PLAYERS = 2000;
/** A worker remembers an ended room for a minute, and a gateway whom it shed. */
const FORGETTING_MS = 75_000;
/** The first wave leaves compiled code behind, so the second is held against it. */
const MAX_GROWTH = 1.1;
const REPORT = `process.on("SIGUSR2", () => { gc(); gc(); const m = process.memoryUsage(); console.log("live", m.heapUsed + m.arrayBuffers); })`;

function liveMegabytes({ services }: ProcessCluster): Promise<number[]> {
  return Promise.all(
    services.map(async ({ program }) => {
      program.stdout = "";
      program.child.kill("SIGUSR2");
      return Number((await program.waitForOutput(/^live (\d+)\n/))[1]) / 1e6;
    }),
  );
}

export function run(): Promise<Outcome> {
  const env = { NODE_OPTIONS: `--expose-gc --import data:text/javascript,${encodeURIComponent(REPORT)}` };
  return withCluster({ workers: 1, env }, async (cluster) => {
    const readings = [await liveMegabytes(cluster)];
    for (let wave = 0; wave < 2; wave++) {
      const onStart = async () => wave === 0 && readings.push(await liveMegabytes(cluster));
      const load = { url: cluster.url, queue: "5v5", transport: "udp", stateBytes: 32 * 1024, onStart } as const;
      await runLoad({ ...load, scenario: "storm", players: PLAYERS, seconds: 10, maxLatenessMs: 10 });
      await sleep(FORGETTING_MS);
      readings.push(await liveMegabytes(cluster));
    }
    const runs = cluster.services.map(({ name }, i) => ({ name, megabytes: readings.map((reading) => reading[i]!) }));
    const rows = runs.map(({ name, megabytes }) => [name, ...megabytes.map((value) => value.toFixed(1))]);
    return {
      figures: { runs },
      text: `Live megabytes, around storms of ${PLAYERS} players\n${table([["", "idle", "playing", "after one", "after two"], ...rows])}`,
      missed: runs
        .filter(({ megabytes }) => megabytes[3]! > MAX_GROWTH * megabytes[2]!)
        .map(({ name }) => `the ${name} grows`),
    };
  });
}
