import { randomUUID } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { connect, defaultPlatform, type Platform } from "../../client/node.ts";
import { Sealer } from "../../proto/channel.ts";
import { sodiumCipher } from "../../proto/ciphers/sodium.ts";
import { spaceFor } from "../../proto/gzip-size.ts";
import type { Game } from "../../sim/game.ts";
import { type Ledger, ledgerGame } from "../../testing/ledger-game.ts";
import { LedgerPlayer } from "../../testing/ledger-player.ts";
import { SharedUdp } from "./shared-udp.ts";
import { WheelRuntime } from "./wheel-runtime.ts";

/** Players that queue or leave at once. More would only measure how fast the generator can start them. */
const AT_ONCE = 128;
const MATCHING_MS = 60_000;
const CHECK_FRAMES = 30;

const sealer = new Sealer(sodiumCipher);
// A hand-over to the thread pool costs more than packing a small state does.
const gzip: Platform["gzip"] = async (bytes) => gzipSync(bytes, { level: 1 });
const gunzip: Platform["gunzip"] = async (bytes) => gunzipSync(bytes, { chunkSize: spaceFor(bytes) });

export interface SwarmOptions {
  readonly url: string;
  readonly queue: string;
  readonly stateBytes: number;
  readonly transport: "udp" | "websocket" | "auto";
  /** Players step their game and act once in this many ticks. */
  readonly stride?: number;
  /** How many UDP sockets the players share. */
  readonly sockets?: number;
  /** Changes the platform of all players. */
  readonly adapt?: (platform: Platform) => Platform;
}

/** Many players of the ledger game in one process, each a whole SDK client. */
export class Swarm {
  readonly players: LedgerPlayer[] = [];
  /** Times that a player's state differed from what any player of its match had at the same durable frame. */
  mismatches = 0;
  /** Hears how many frames after it was given a command landed, for a sample of each player's commands. */
  onLanding: ((player: LedgerPlayer, frames: number) => void) | undefined;
  readonly platform: Platform;
  private readonly options: SwarmOptions;
  private readonly udp: SharedUdp;
  private readonly runtime: WheelRuntime;
  readonly game: Game<Ledger>;
  private readonly runId = randomUUID().slice(0, 8);
  /** What was first seen, by match and frame. It outlasts a player's loss of state, so a wrong keyframe shows too. */
  private readonly seen = new Map<string, Map<number, number>>();
  private named = 0;

  private constructor(options: SwarmOptions, udp: SharedUdp) {
    this.runtime = new WheelRuntime(() => udp.poll());
    const platform = { ...defaultPlatform, runtime: this.runtime, openUdp: udp.openUdp, sealer, gzip, gunzip };
    this.options = options;
    this.udp = udp;
    this.platform = options.adapt?.(platform) ?? platform;
    // A build of its own keeps the swarm away from real players and from other runs.
    this.game = ledgerGame({ stateBytes: options.stateBytes, build: `loadtest-${this.runId}` });
  }

  static async start(options: SwarmOptions): Promise<Swarm> {
    return new Swarm(options, await SharedUdp.start(options.sockets ?? 1));
  }

  /** Adds players, who must fill whole matches. */
  async add(count: number, platformOf: (index: number) => Platform = () => this.platform): Promise<LedgerPlayer[]> {
    const added: LedgerPlayer[] = [];
    await inTurns(count, async (index) => {
      const player = await this.join(platformOf(index));
      added[index] = player;
      this.players.push(player);
    });
    return added;
  }

  /** These players lose all their state. They send no word of it, so their rooms go on sending to nobody. */
  crash(players: readonly LedgerPlayer[]): void {
    this.udp.muted = true;
    for (const player of players) player.quit();
    this.udp.muted = false;
  }

  /** Leaves every match, so that the cluster frees them. */
  async close(): Promise<void> {
    for (const player of this.players) player.quit();
    let reachable = true;
    await inTurns(this.players.length, async (index) => {
      if (reachable) await this.players[index]!.match.leave().catch(() => (reachable = false));
    });
    this.runtime.close();
    this.udp.close();
  }

  private async join(platform: Platform): Promise<LedgerPlayer> {
    const { url, queue, transport } = this.options;
    let seen: Map<number, number> | undefined;
    let player: LedgerPlayer | undefined;
    let [seat, mixFrame, mix] = [0, 0, 0];
    const game: Game<Ledger> = {
      ...this.game,
      step: (ledger, frame) => {
        this.game.step(ledger, frame);
        if (player?.timed && ledger.lastSerial[seat]! >= player.timed.serial) {
          this.onLanding?.(player, ledger.frames - player.timed.frame);
          player.timed = undefined;
        }
        if (ledger.frames % CHECK_FRAMES !== 0) return;
        [mixFrame, mix] = [ledger.frames, ledger.mix];
        if (seen && player && mixFrame <= player.match.durableFrames) this.compare(seen, mixFrame, mix);
      },
    };
    const client = await connect({ url, game, transport, platform, player: `load-${this.runId}-${this.named++}` });
    const match = await client.findMatch({ queue, signal: AbortSignal.timeout(MATCHING_MS) });
    seen = this.seen.get(match.id) ?? new Map();
    this.seen.set(match.id, seen);
    seat = match.seat;
    player = new LedgerPlayer(client, platform.runtime, Math.random, this.options.stride ?? 4);
    player.onChecksum = (frame, value) => {
      this.compare(seen, -frame, value);
      if (frame === mixFrame) this.compare(seen, frame, mix);
    };
    return player.play(match);
  }

  private compare(seen: Map<number, number>, key: number, value: number): void {
    const first = seen.get(key);
    if (first === undefined) {
      seen.set(key, value);
      // Further back than any tail that a run of ordinary length replays.
      if (seen.size > 256) seen.delete(seen.keys().next().value!);
      return;
    }
    if (first !== value) this.mismatches++;
  }
}

/** After a failure no more jobs start, and it is thrown once those under way have ended. */
export async function inTurns(count: number, job: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const failures: unknown[] = [];
  const lane = async (): Promise<void> => {
    while (next < count && failures.length === 0) await job(next++).catch((error) => failures.push(error));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  if (failures.length > 0) throw failures[0];
}
