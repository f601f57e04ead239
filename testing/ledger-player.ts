import type { Client, Ending, Match } from "../client/node.ts";
import { every, type Runtime } from "../proto/runtime.ts";
import { type Ledger, serialCommand } from "./ledger-game.ts";

/** The chance, each tick, of new held bytes, and of a command. */
export const HOLD_RATE = 0.25;
export const PRESS_RATE = 0.2;

/** Plays the ledger game, and keeps count of its commands across matches that it closes and rejoins. */
export class LedgerPlayer {
  readonly client: Client<Ledger>;
  match!: Match<Ledger>;
  pressRate = PRESS_RATE;
  pressBytes = 4;
  given = 0;
  refused = 0;
  ending: Ending | undefined;
  /** The first command given since this was last cleared, and the frame at which it was. */
  timed: { serial: number; frame: number } | undefined;
  /** Called each tick, after the frames are stepped. */
  onTick: ((match: Match<Ledger>) => void) | undefined;
  /** Called with the checksums that the client reports, once their frames are durable. */
  onChecksum: ((frame: number, value: number) => void) | undefined;
  /** It steps and acts once in this many ticks, which is cheaper. Its packets go on every tick all the same. */
  private readonly stride: number;
  private checkedFrame = 0;
  /** Commands that were not yet durable when it quit. Nobody is left to send them again. */
  doubtful = 0;
  private playing = false;
  private readonly runtime: Runtime;
  private readonly random: () => number;
  private stop = (): void => {};

  constructor(client: Client<Ledger>, runtime: Runtime, random: () => number, stride = 1) {
    this.stride = stride;
    this.client = client;
    this.runtime = runtime;
    this.random = random;
  }

  play(match: Match<Ledger>): this {
    this.stop();
    this.match = match;
    this.playing = true;
    this.ending = undefined;
    this.timed = undefined;
    match.on("refused", () => this.refused++);
    match.on("ended", (ending) => {
      this.ending = ending;
      this.stop();
    });
    this.stop = every(this.runtime, (1000 * this.stride) / match.header.hz, () => this.tick());
    return this;
  }

  press(length = this.pressBytes): number {
    this.timed ??= { serial: this.given, frame: this.match.frame };
    return this.match.command(serialCommand(this.given++, length));
  }

  /** Loses all its state, as a crash would. */
  quit(): void {
    if (this.playing) this.doubtful += this.match.stats.unstoredCommands;
    this.playing = false;
    this.stop();
    this.match.close();
  }

  /** How many of its commands are, in its own world, missing, doubled or out of order. */
  get faults(): number {
    const { state, seat } = this.match;
    const missing = this.given - this.refused - state.applied[seat]!;
    return Math.max(0, -missing, missing - this.doubtful) + state.disordered[seat]!;
  }

  async rejoin(): Promise<void> {
    this.quit();
    this.play(await this.client.rejoin());
  }

  private tick(): void {
    const { match, random, stride } = this;
    match.catchUp();
    this.onTick?.(match);
    const checksum = match.lastChecksum;
    if (checksum && checksum.frame !== this.checkedFrame && checksum.frame <= match.durableFrames) {
      this.checkedFrame = checksum.frame;
      this.onChecksum?.(checksum.frame, checksum.value);
    }
    if (match.frame === 0 || this.ending) return;
    if (random() < HOLD_RATE * stride) match.hold(Uint8Array.of(random() * 256, random() * 256));
    // Commands stop well before the end, so that all of them can land.
    if (random() < this.pressRate * stride && match.frame < match.state.endFrame - 4 * match.header.hz) this.press();
  }
}
