// Runs the programs in bench/peers/: the server on core 0, and its load on core 1.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, Program, ROOT } from "../integration/support/processes.ts";
import { cpuMs, giveCore, onCore } from "./lab.ts";

const PEERS = join(ROOT, "bench/peers");
const FLOOR = join(ROOT, "build/floor");

export interface Shape {
  readonly players: number;
  readonly seats: number;
  readonly hz: number;
  /** The server has real-time priority. */
  readonly priority?: boolean;
}

export interface Cost {
  /** Of the server, per player-frame that arrived. */
  readonly us: number;
  readonly framesPerSecond: number;
  /** The share of ticks that began over 5 ms late. Colyseus does not say. */
  readonly lateShare: number;
}

export function preparePeers(): void {
  execFileSync("cc", ["-O2", "-o", FLOOR, join(PEERS, "floor.c")]);
  if (!existsSync(join(PEERS, "node_modules")))
    execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: PEERS, stdio: "ignore" });
}

const COMMANDS = {
  floor: (role: string) => [FLOOR, role],
  colyseus: (role: string) => [process.execPath, join(PEERS, `colyseus-${role === "serve" ? "server" : role}.js`)],
};

const latestNumbers = ({ stdout }: Program): number[] => stdout.trim().split("\n").at(-1)!.split(" ").map(Number);

export async function measurePeer(
  peer: keyof typeof COMMANDS,
  { players, seats, hz, priority }: Shape,
  warmUpMs: number,
  measureMs: number,
): Promise<Cost> {
  const values = [await freePort(), seats, hz, players].map(String);
  const server = new Program([...onCore(0), ...COMMANDS[peer]("serve"), ...values], {
    env: { NODE_ENV: "production" },
  });
  let load: Program | undefined;
  try {
    await server.waitForOutput(/ready/);
    if (priority) giveCore(server);
    const running = new Program([...onCore(1), ...COMMANDS[peer]("load"), ...values]);
    load = running;
    await running.waitForOutput(/^[\d.]+ \d+$/m);
    const read = async () => {
      await once(running.child.stdout!, "data");
      const [ms = 0, frames = 0] = latestNumbers(running);
      const [ticks = 0, late = 0] = latestNumbers(server);
      return { ms, frames, ticks, late, cpu: cpuMs(server) };
    };
    await sleep(warmUpMs);
    const before = await read();
    await sleep(measureMs);
    const after = await read();
    const frames = after.frames - before.frames;
    return {
      us: (1000 * (after.cpu - before.cpu)) / frames,
      framesPerSecond: (1000 * frames) / players / (after.ms - before.ms),
      lateShare: (after.late - before.late) / (after.ticks - before.ticks),
    };
  } finally {
    await Promise.all([server.stop(), load?.stop()]);
  }
}
