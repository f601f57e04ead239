import { FrameDecoder } from "../proto/frame-codec.ts";
import { FrameLog } from "../proto/frame-log.ts";
import { MAX_RESULT_BYTES } from "../proto/limits.ts";
import type { MatchInfo } from "../proto/match.ts";
import { checksum } from "../sim/checksum.ts";
import type { Game } from "../sim/game.ts";
import { type SavedState, Simulation } from "../sim/simulation.ts";
import type { Outbox } from "./outbox.ts";

/** A vote on a keyframe may be decided after the next one has been saved. */
const KEYFRAMES_KEPT = 2;

export interface WorldParts<State, View, Effect> {
  readonly game: Game<State, View, Effect>;
  readonly match: MatchInfo;
  readonly seat: number;
  readonly outbox: Outbox;
  sha256(bytes: Uint8Array): Uint8Array;
}

/** A seat's copy of the match: the frames that have arrived, the state that they lead to, and the reports on it. */
export class World<State, View, Effect> {
  readonly simulation: Simulation<State, View, Effect>;
  /** Frames that are yet to be stepped. */
  readonly log: FrameLog;
  /** The newest checksum, and how many frames had been stepped. */
  lastChecksum: { readonly frame: number; readonly value: number } | undefined;
  private readonly parts: WorldParts<State, View, Effect>;
  private readonly decoder: FrameDecoder;
  private keyframes: SavedState[] = [];

  constructor(parts: WorldParts<State, View, Effect>, keyframe: SavedState | undefined, tail: Uint8Array) {
    const { game, match } = parts;
    this.parts = parts;
    this.simulation = new Simulation(game, match.header, keyframe);
    this.log = FrameLog.fromTail(this.simulation.frame, tail);
    this.decoder = new FrameDecoder(match.header.seats.length, match.rules.heldBytes);
    parts.outbox.forgetReports();
    this.reportResult();
  }

  /** Frames that wait to be stepped. */
  get backlog(): number {
    return this.simulation.result === undefined ? this.log.nextFrame - this.simulation.frame : 0;
  }

  keyframe(frame: number): Uint8Array | undefined {
    return this.keyframes.find((saved) => saved.frame === frame)?.bytes;
  }

  step(emit: (effect: Effect) => void): void {
    const { simulation, decoder } = this;
    const { outbox, seat } = this.parts;
    simulation.step(decoder.read(this.log.shift(), simulation.frame, this.onRefused), emit);
    outbox.settle(decoder.seats[seat]!.settled);
    this.reportState();
    this.reportResult();
  }

  private readonly onRefused = (seat: number, command: number): void => {
    if (seat === this.parts.seat) this.parts.outbox.refuse(command);
  };

  private reportState(): void {
    const { frame } = this.simulation;
    const { match, outbox, sha256 } = this.parts;
    const { checksumInterval, keyframeInterval } = match.rules;
    // Saving costs time that catching up needs, and a later report will say more.
    const checks = frame % checksumInterval === 0 && this.backlog < Math.max(checksumInterval, 3 * match.header.hz);
    const keys = frame % keyframeInterval === 0 && this.backlog < keyframeInterval;
    if (!checks && !keys) return;
    const bytes = this.simulation.save();
    if (checks) {
      this.lastChecksum = { frame, value: checksum(bytes) };
      outbox.report({ type: "checksum", ...this.lastChecksum });
    }
    if (!keys) return;
    this.keyframes = [{ frame, bytes: new Uint8Array(bytes) }, ...this.keyframes].slice(0, KEYFRAMES_KEPT);
    outbox.report({ type: "hash", frame, value: sha256(bytes) });
  }

  private reportResult(): void {
    const { result, frame } = this.simulation;
    if (result === undefined) return;
    const value: string | undefined = JSON.stringify(result);
    if (value === undefined || new TextEncoder().encode(value).length > MAX_RESULT_BYTES)
      throw new TypeError(`A game's result must be JSON of at most ${MAX_RESULT_BYTES} bytes`);
    this.parts.outbox.report({ type: "result", frame, value });
  }
}
