// The share of a worker's CPU that goes into keeping and serving metrics, from a profile under load.
import type { Profiler } from "node:inspector";
import { setTimeout as sleep } from "node:timers/promises";
import { Crowd } from "../integration/support/crowd.ts";
import { moveToCores, type Outcome, withCluster, workerAlone } from "./lab.ts";

const PLAYERS = 2000;
const SCRAPES = 3;
const SCRAPE_MS = 15_000;
/** With players on UDP, a worker's only HTTP/1 is the scrape. */
const OF_METRICS = /metrics\.js|plain-histogram|prom-client|wiring\/admin|node:_http_/;
const PROFILE = `import { Session } from "node:inspector";
const session = new Session();
session.connect();
process.once("SIGUSR2", () => {
  session.post("Profiler.enable");
  session.post("Profiler.start");
  process.once("SIGUSR2", () => session.post("Profiler.stop", (_, { profile }) => console.log(JSON.stringify(profile.nodes))));
});`;

function samplesIn(nodes: readonly Profiler.ProfileNode[]): { all: number; metrics: number } {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const samples = { all: 0, metrics: 0 };
  const count = ({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, isUnder: boolean): void => {
    const isOfMetrics = isUnder || OF_METRICS.test(callFrame.url);
    if (callFrame.functionName !== "(idle)") samples.all += hitCount;
    if (isOfMetrics) samples.metrics += hitCount;
    for (const id of children) count(byId.get(id)!, isOfMetrics);
  };
  count(nodes[0]!, false);
  return samples;
}

export function run(): Promise<Outcome> {
  moveToCores("1");
  const env = { NODE_OPTIONS: `--import "data:text/javascript,${encodeURIComponent(PROFILE)}"` };
  return withCluster({ workers: 1, env, launcher: workerAlone }, async (cluster) => {
    const { program } = cluster.all("worker")[0]!;
    const crowd = await Crowd.start(cluster.url, PLAYERS);
    await cluster.metrics("worker");
    await sleep(5000);
    program.child.kill("SIGUSR2");
    for (let i = 0; i < SCRAPES; i++) await Promise.all([cluster.metrics("worker"), sleep(SCRAPE_MS)]);
    program.child.kill("SIGUSR2");
    const samples = samplesIn(JSON.parse((await program.waitForOutput(/^(\[.+)\n/))[1]!));
    await crowd.swarm.close();
    const share = samples.metrics / samples.all;
    return {
      figures: { ...samples, share },
      text: `Metrics take ${(100 * share).toFixed(2)}% of a worker's CPU with ${PLAYERS} players, in ${samples.all} samples`,
      missed: share < 0.02 ? [] : ["metrics cost under 2% of a worker's CPU"],
    };
  });
}
