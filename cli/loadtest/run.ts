import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../client/node.ts";
import { seatCount } from "../../platform/queue-rules.ts";
import { StartError } from "../../platform/start-error.ts";
import { ledgerGame } from "../../testing/ledger-game.ts";
import { Distribution } from "./distribution.ts";
import { buildReport, type Report, type Sample, type Thresholds, total } from "./report.ts";
import type { ShardPlan, Status } from "./shard.ts";
import { ShardThread } from "./shard-thread.ts";

const SHARD_PLAYERS = 2500;
const SAMPLE_MS = 250;
/** A warm-up in which the slowest room gains no frame for this long has failed. */
const STUCK_MS = 15_000;
/** After a storm, for a few more checksums from everyone who came back. */
const AFTERMATH_MS = 4000;
/** Long enough for every command to land or be refused. */
const SETTLE_MS = 8000;

export interface LoadOptions extends Omit<ShardPlan, "role">, Thresholds {
  readonly onProgress?: (line: string) => void;
  /** Awaited just before the measuring begins. */
  readonly onStart?: () => unknown;
  readonly signal?: AbortSignal;
}

/** In a storm, a tenth as many rooms again are not hit. */
function plansFor(
  { url, queue, stateBytes, transport, adapter, scenario, players }: LoadOptions,
  seats: number,
): ShardPlan[] {
  const split = (role: ShardPlan["role"], rooms: number): ShardPlan[] => {
    const count = Math.ceil((rooms * seats) / SHARD_PLAYERS);
    const roomsOf = (shard: number): number => Math.floor((rooms + shard) / count);
    return Array.from({ length: count }, (_, shard) => ({
      url,
      queue,
      stateBytes,
      transport,
      adapter,
      role,
      players: seats * roomsOf(shard),
    }));
  };
  const rooms = players / seats;
  return scenario === "storm"
    ? [...split("hit", rooms), ...split("steady", Math.ceil(rooms / 10))]
    : split(scenario, rooms);
}

async function seatsOf({ url, queue, players }: LoadOptions): Promise<number> {
  const { queues } = await connect({ url, game: ledgerGame(), player: "loadtest" });
  const found = queues.find(({ name }) => name === queue);
  if (!found) throw new StartError(`There is no queue ${JSON.stringify(queue)} at ${url}`);
  const seats = seatCount(found);
  if (players % seats !== 0) throw new StartError(`--players must be a multiple of the queue's ${seats} seats`);
  return seats;
}

export async function runLoad(options: LoadOptions): Promise<Report> {
  const seats = await seatsOf(options);
  const plans = plansFor(options, seats);
  const run = new Run(options, plans);
  const progress = setInterval(() => options.onProgress?.(run.line), 1000);
  try {
    await run.warmUp();
    await options.onStart?.();
    return await run.measure(options.players / seats);
  } finally {
    await run.close();
    clearInterval(progress);
  }
}

class Run {
  line = "starting";
  private readonly options: LoadOptions;
  private readonly plans: readonly ShardPlan[];
  private readonly shards: readonly ShardThread[];

  constructor(options: LoadOptions, plans: readonly ShardPlan[]) {
    this.options = options;
    this.plans = plans;
    this.shards = plans.map((plan) => new ShardThread(plan));
  }

  async warmUp(): Promise<void> {
    let populated = false;
    let failure: unknown;
    let best = { frames: Number.POSITIVE_INFINITY, sinceMs: 0 };
    Promise.all(this.shards.map((shard) => shard.call("populate"))).then(
      () => (populated = true),
      (error) => (failure = error),
    );
    await this.poll(Number.POSITIVE_INFINITY, (all) => {
      if (failure) throw failure;
      const frames = Math.max(...all.map(({ framesToWarm }) => framesToWarm));
      this.line = populated ? `warming up: ${frames} frames to go` : `${total(all, "seated")} players are in matches`;
      if (!populated || frames < best.frames)
        best = { frames: populated ? frames : best.frames, sinceMs: performance.now() };
      if (performance.now() - best.sinceMs > STUCK_MS)
        throw new StartError(`The rooms at ${this.options.url} have stopped sending frames`);
      return populated && frames <= 0;
    });
  }

  async measure(rooms: number): Promise<Report> {
    const { options, shards, plans } = this;
    const storm = options.scenario === "storm";
    const [timeline, lateness, startMs] = [[] as Sample[], new Distribution(), performance.now()];
    const record = (all: Status[]): void => {
      const recent = Distribution.merge(all.map((status) => status.lateness));
      const { count, p99 } = recent.percentiles();
      const seconds = (performance.now() - startMs) / 1000;
      const playing = total(
        all.filter((_, i) => !storm || plans[i]!.role === "hit"),
        "playing",
      );
      const busy = Math.max(...all.map((status) => status.busy));
      lateness.include(recent.counts);
      timeline.push({
        seconds,
        playing,
        busy,
        latenessP99Ms: count > 0 ? p99 : null,
        servedBytes: total(all, "servedBytes"),
        shed: total(all, "shed"),
      });
      this.line = `${seconds.toFixed(0)} s: ${playing} of ${options.players} players are ${storm ? "back" : "connected"}`;
    };
    await Promise.all(shards.map((shard) => shard.call("start")));
    await this.poll(1000 * (storm ? 6 * options.seconds + 60 : options.seconds), (all) => {
      record(all);
      return storm && all.every(({ stormIsOver }) => stormIsOver);
    });
    const busySeconds = timeline.at(-1)?.seconds ?? 0;
    if (storm) await this.poll(AFTERMATH_MS, record);
    const measured = await Promise.all(shards.map((shard) => shard.call("stop")));
    this.line = "waiting for the last commands";
    const judge = () => Promise.all(shards.map((shard) => shard.call("verdict")));
    await this.poll(SETTLE_MS, async () => total(await judge(), "wrongCommands") === 0);
    return buildReport(options, { rooms, timeline, busySeconds, lateness, measured, verdicts: await judge() });
  }

  async close(): Promise<void> {
    this.line = "leaving the matches";
    await Promise.all(this.shards.map((shard) => shard.close()));
  }

  private async poll(limitMs: number, done: (all: Status[]) => unknown): Promise<void> {
    for (const endMs = performance.now() + limitMs; performance.now() < endMs; ) {
      await sleep(SAMPLE_MS);
      this.options.signal?.throwIfAborted();
      if (await done(await Promise.all(this.shards.map((shard) => shard.call("status"))))) return;
    }
  }
}
