import { setTimeout as sleep } from "node:timers/promises";
import { StartError } from "../../platform/start-error.ts";
import { messageOf } from "../../proto/errors.ts";
import type { LedgerPlayer } from "../../testing/ledger-player.ts";
import { BAD_LINK, CLEAN_LINK } from "../../testing/link-model.ts";
import { withLink } from "./bad-link.ts";
import { Distribution } from "./distribution.ts";
import { Recorder } from "./recorder.ts";
import { type Check, passes, type Report } from "./report.ts";
import { Storm } from "./storm.ts";
import { Swarm, type SwarmOptions } from "./swarm.ts";

/** How far a player's count of frames may trail the clock at one instant with none lost. */
const IN_FLIGHT_MS = 250;
/** Long enough for every command to land or be refused. */
const SETTLE_MS = 8000;

export interface LoadOptions extends SwarmOptions {
  readonly scenario: "steady" | "slow-player" | "storm";
  readonly players: number;
  /** How long a steady load is measured, or how long a storm may take. */
  readonly seconds: number;
  readonly maxLatenessMs: number;
  readonly onProgress?: (line: string) => void;
  /** Awaited just before the measuring begins. */
  readonly onStart?: (swarm: Swarm) => unknown;
  readonly signal?: AbortSignal;
}

const receivedBy = ({ match }: LedgerPlayer): number => match.frame + match.backlog;

export async function runLoad(options: LoadOptions): Promise<Report> {
  const recorder = new Recorder();
  const swarm = await Swarm.start({
    ...options,
    adapt: (platform) => recorder.counting(options.adapt?.(platform) ?? platform),
  });
  const run = new Run(options, swarm, recorder);
  const progress = setInterval(() => options.onProgress?.(run.status()), 1000);
  try {
    return await run.play();
  } finally {
    recorder.stop();
    run.status = () => "leaving the matches";
    await swarm.close();
    clearInterval(progress);
  }
}

class Run {
  status = (): string => `${this.swarm.players.length} players are in matches`;
  private readonly options: LoadOptions;
  private readonly swarm: Swarm;
  private readonly recorder: Recorder;
  private readonly slow = new Set<LedgerPlayer>();

  constructor(options: LoadOptions, swarm: Swarm, recorder: Recorder) {
    this.options = options;
    this.swarm = swarm;
    this.recorder = recorder;
  }

  async play(): Promise<Report> {
    const { options, swarm, recorder } = this;
    const { watched, storm } = await this.populate();
    const { header } = swarm.players[0]!.match;
    const { hz } = header;
    await this.warmUp(storm !== undefined);
    await options.onStart?.(swarm);
    const landings = { clean: new Distribution(), slow: new Distribution() };
    swarm.onLanding = (player, frames) =>
      landings[this.slow.has(player) ? "slow" : "clean"].add(Math.round((1000 * frames) / hz));
    const before = watched.map(receivedBy);
    const startMs = performance.now();
    const seconds = (): number => (performance.now() - startMs) / 1000;
    const playing = (): number => storm?.back ?? swarm.players.filter(({ match }) => match.connected).length;
    storm?.begin(swarm);
    recorder.start(playing);
    this.status = () =>
      `${seconds().toFixed(0)} s: ${playing()} of ${options.players} players are ${storm ? "back" : "connected"}`;
    await this.until(
      () => (storm ? storm.over : seconds() >= options.seconds),
      1000 * (storm ? 6 * options.seconds + 60 : options.seconds),
    );
    const generator = recorder.generator(seconds());
    // A few more checksums from everyone who came back.
    if (storm) await this.until(() => false, 4000);
    recorder.stop();
    swarm.onLanding = undefined;
    const frames = watched.map((player, i) => receivedBy(player) - before[i]!);
    const elapsed = seconds();
    const lost = frames.reduce(
      (most, count) => Math.max(most, Math.floor((elapsed - IN_FLIGHT_MS / 1000) * hz) - 1 - count),
      0,
    );
    const lateness = recorder.lateness.percentiles();
    const checks: Check[] = [
      ...(storm?.checks(options.seconds) ?? []),
      { name: `frames lost by a ${storm ? "bystander" : "player on a clean link"}`, value: lost, limit: 0 },
      { name: "p99 tick lateness (ms)", value: lateness.p99, limit: options.maxLatenessMs },
      ...(await this.checkWorlds(storm)),
    ];
    const errors = [
      ...(storm?.errors ?? []),
      ...swarm.players.flatMap(({ ending }) => (ending ? [ending.error ?? `its match ended: ${ending.reason}`] : [])),
    ];
    checks.push({ name: "players who failed", value: errors.length, limit: 0 });
    const percentiles = {
      ...(storm && { "back and caught up (s)": Distribution.of(storm.seconds).percentiles() }),
      "frames a second": Distribution.of(frames.map((count) => count / elapsed)).percentiles(),
      "tick lateness (ms)": lateness,
      "command to frame (ms)": landings.clean.percentiles(),
      ...(this.slow.size > 0 && { "the same, on the bad link": landings.slow.percentiles() }),
    };
    const { scenario, players } = options;
    const { servedBytes, shed, samples: timeline } = recorder;
    const [rooms, ok] = [players / header.seats.length, checks.every(passes)];
    return {
      scenario,
      players,
      rooms,
      ok,
      checks,
      percentiles,
      servedBytes,
      shed,
      generator,
      errors: [...new Set(errors.map(messageOf))].slice(0, 5),
      timeline,
    };
  }

  /** `watched` are the players who should notice nothing. In a storm they are extra rooms, a tenth as many. */
  private async populate(): Promise<{ watched: LedgerPlayer[]; storm?: Storm }> {
    const { options, swarm, recorder } = this;
    const watching = recorder.watching(swarm.platform);
    const seats = await swarm.seats();
    if (options.players % seats !== 0)
      throw new StartError(`--players must be a multiple of the queue's ${seats} seats`);
    if (options.scenario === "storm") {
      const hit = await swarm.add(options.players);
      const watched = await swarm.add(seats * Math.ceil(options.players / seats / 10), () => watching);
      return { watched, storm: new Storm(hit) };
    }
    if (options.scenario === "steady") return { watched: await swarm.add(options.players, () => watching) };
    const links = Array.from({ length: options.players }, () => ({ ...CLEAN_LINK }));
    const players = await swarm.add(options.players, (index) => withLink(watching, links[index]!));
    for (const [index, player] of players.entries()) {
      if (player.match.seat !== 0) continue;
      Object.assign(links[index]!, BAD_LINK);
      this.slow.add(player);
    }
    return { watched: players.filter((player) => !this.slow.has(player)) };
  }

  /** A storm waits until each room has had time to store a keyframe. */
  private async warmUp(forKeyframe: boolean): Promise<void> {
    const { players } = this.swarm;
    const { header, rules } = players[0]!.match;
    const frame = 3 * header.hz + (forKeyframe ? rules.keyframeInterval : 0);
    const least = (): number =>
      players.reduce((low, { match, ending }) => (ending ? low : Math.min(low, match.frame)), frame);
    this.status = () => `warming up: frame ${least()} of ${frame}`;
    await this.until(() => least() >= frame, 60_000 + (1000 * frame) / header.hz);
  }

  private async checkWorlds(storm: Storm | undefined): Promise<Check[]> {
    const { swarm } = this;
    const sum = (count: (player: LedgerPlayer) => number): number =>
      swarm.players.reduce((total, player) => total + count(player), 0);
    for (const player of swarm.players) player.pressRate = 0;
    this.status = () => "waiting for the last commands";
    await this.until(() => sum(({ faults }) => faults) === 0, SETTLE_MS);
    return [
      { name: "wrong checksums", value: swarm.mismatches + sum(({ match }) => match.stats.resyncs), limit: 0 },
      { name: "commands lost, doubled or out of order", value: sum(({ faults }) => faults), limit: 0 },
      ...(storm ? [] : [{ name: "commands refused", value: sum(({ refused }) => refused), limit: 0 }]),
    ];
  }

  private async until(done: () => boolean, limitMs: number): Promise<void> {
    for (const endMs = performance.now() + limitMs; !done() && performance.now() < endMs; await sleep(100))
      this.options.signal?.throwIfAborted();
  }
}
