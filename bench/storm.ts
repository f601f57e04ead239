// Thousands of players lose their state at once. Beside the product run two baselines that each lack one defence. The
// services are plain processes; all but the worker yield the CPU to it, as they would on machines of their own.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { asHtml } from "../cli/loadtest/html.ts";
import { passes } from "../cli/loadtest/report.ts";
import { runLoad } from "../cli/loadtest/run.ts";
import { table } from "../cli/table.ts";
import type { Platform } from "../client/node.ts";
import { Samples } from "../integration/support/samples.ts";
import { cpuMs, type Outcome, withCluster } from "./lab.ts";

const PLAYERS = Number(process.env.PLAYERS ?? 5000);

async function measure(name: string, adapt?: (platform: Platform) => Platform) {
  return withCluster(
    { workers: 1, launcher: (service) => (service === "worker" ? ["nice", "-n", "-15"] : []) },
    async (cluster) => {
      let before = new Samples();
      const cpu: number[] = [];
      const report = await runLoad({
        ...{ url: cluster.url, queue: "5v5", transport: "udp", stateBytes: 32 * 1024, ...(adapt && { adapt }) },
        ...{ scenario: "storm", players: PLAYERS, seconds: 10, maxLatenessMs: 10 },
        onProgress: (line) => {
          console.error(
            `${name}: ${line}`,
            cluster.services
              .map(({ name, program }, i) => {
                const c = cpuMs(program);
                const d = c - (cpu[i] ?? 0);
                cpu[i] = c;
                return name + " " + d.toFixed(0);
              })
              .join(" "),
            (process.cpuUsage().user + process.cpuUsage().system) / 1e3,
          );
        },
        onStart: async () => {
          execFileSync("touch", ["/tmp/storm-start"]);
          before = await cluster.metrics("snapshot");
        },
      });
      const reads = (await cluster.metrics("snapshot")).since(before).get("tickmesh_rejoin_reads_total");
      writeFileSync("/tmp/storm.html", asHtml(report));
      return { name, report, readsPerRoom: reads / report.rooms };
    },
  );
}

export async function run(): Promise<Outcome> {
  const { report, readsPerRoom } = await measure("tickmesh");
  return {
    figures: {},
    text:
      table(report.checks.map((c) => [c.name, c.value])) +
      JSON.stringify([readsPerRoom, report.generator, report.shed, report.percentiles]),
    missed: report.checks.filter((c) => !passes(c)).map((c) => c.name),
  };
}
