import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { type Program, ROOT } from "../integration/support/processes.ts";

export { withCluster } from "../integration/support/local-cluster.ts";

export interface Outcome {
  /** Printed with `--json`. */
  readonly figures: object;
  readonly text: string;
  /** The targets that were missed. */
  readonly missed: readonly string[];
}

export const hardware = (): string => `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`;

export function chosen<Case extends { readonly name: string }>(
  cases: readonly Case[],
  only: string | undefined,
): Case[] {
  const found = cases.filter(({ name }) => only === undefined || name === only);
  if (found.length === 0)
    throw new Error(`There is no such case; there are: ${cases.map(({ name }) => name).join("; ")}`);
  return found;
}

export const onCore = (core: number): string[] => ["taskset", "-c", String(core)];

/**
 * Pinning keeps a server on core 0, but not the kernel's own threads off it, and they take it for 4 ms at a time when
 * the other is full. Real-time priority for the main thread does, which needs root. V8's other threads must then be on
 * another core: the main one would spin while it waits for them.
 */
export function giveCore({ child: { pid } }: Program): void {
  execFileSync("taskset", ["-acp", "1", String(pid)]);
  execFileSync("taskset", ["-cp", "0", String(pid)]);
  execFileSync("chrt", ["--reset-on-fork", "--fifo", "--pid", "1", String(pid)]);
}

export const forWorker =
  (launcher: string[]) =>
  (service: string): string[] =>
    service === "worker" ? launcher : [];

export const workerAlone = forWorker(onCore(0));

export const workerFirst = forWorker(["nice", "-n", "-15"]);

/** Colyseus needs Node 22, and so do the flags that a worker is deployed with. Under an older one, this starts the benchmark anew. */
export function needModernNode(): void {
  if (Number.parseInt(process.versions.node, 10) >= 22) return;
  const home = join(ROOT, "build/node24");
  const install = ["create", "--quiet", "--yes", "--prefix", home, "--channel", "conda-forge", "nodejs=24"];
  if (!existsSync(join(home, "bin/node")) && spawnSync("micromamba", install).status !== 0)
    throw new Error("Run this benchmark on Node 22 or later, or with micromamba on the PATH");
  const env = { ...process.env, PATH: `${home}/bin:${process.env.PATH}` };
  process.exit(spawnSync(join(home, "bin/node"), process.argv.slice(1), { env, stdio: "inherit" }).status ?? 1);
}

/** Moves this process, with its threads and the programs that it starts from now on. */
export function moveToCores(cores: string): void {
  execFileSync("taskset", ["-acp", cores, String(process.pid)]);
}

/** Time on a CPU so far, over all of a process's threads. */
export function cpuMs(program: Program): number {
  const tasks = `/proc/${program.child.pid}/task`;
  return readdirSync(tasks).reduce(
    (sum, task) => sum + Number.parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10) / 1e6,
    0,
  );
}
