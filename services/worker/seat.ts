import { type QueueRules, seatBudgetBytes, ticksIn } from "../../platform/queue-rules.ts";
import { copy, copyOf, Malformed } from "../../proto/bytes.ts";
import type { Run } from "../../proto/data-packet.ts";
import type { SeatDraft } from "../../proto/frame-codec.ts";
import { MAX_REFUSALS_RETOLD, MAX_WAITING_BYTES, MAX_WAITING_COMMANDS } from "../../proto/limits.ts";
import type { DeviceInfo, Health, Input } from "../../proto/messages.ts";
import type { Presence, SeatInput } from "../../sim/game.ts";
import { WaitingCommand } from "./waiting-command.ts";

/** A queue's rules in the units that a seat counts in. Time is in ticks, so a stalled worker sends nobody away. */
export class SeatRules {
  readonly heldBytes: number;
  /** Held bytes with nothing held, and then those that each seat's client last gave. */
  readonly held: Uint8Array;
  readonly strict: boolean;
  readonly inputDelayFrames: number;
  readonly maxCommandBytes: number;
  readonly budgetBytes: number;
  readonly commandLimitFrames: number;
  readonly predictFrames: number;
  readonly awayTicks: number;
  readonly leftTicks: number;

  constructor(rules: QueueRules, heldBytes: number, seats: number) {
    this.heldBytes = heldBytes;
    this.held = new Uint8Array((1 + seats) * heldBytes);
    this.strict = rules.mode === "strict";
    this.inputDelayFrames = rules.inputDelayFrames;
    this.maxCommandBytes = rules.maxCommandBytes;
    this.budgetBytes = seatBudgetBytes(rules);
    this.commandLimitFrames = ticksIn(rules.commandLimitMs, rules);
    this.predictFrames = rules.hz;
    // At a low rate, one late packet is not yet silence.
    this.awayTicks = Math.max(3, ticksIn(rules.awayAfterMs, rules));
    this.leftTicks = Math.max(this.awayTicks + 1, ticksIn(rules.leftAfterMs, rules));
  }
}

interface Stamped {
  readonly frame: number;
  readonly bytes: Uint8Array;
}

/** Where the held bytes with nothing held are. */
const RELEASED = 0;
const NONE: readonly never[] = [];

/** A player's place in a room: the inputs that wait for a frame, and the seat's part of the frame last closed. */
export class Seat implements SeatDraft {
  // What each tick reads comes first, to lie side by side in memory.
  readonly index: number;
  private readonly rules: SeatRules;
  readonly held: Uint8Array;
  /** It differs from `givenAt` only once prediction has run out. */
  heldAt = RELEASED;
  heldTouched = false;
  predicted = false;
  presence: Presence = "away";
  settling: WaitingCommand | undefined;
  silentTicks = 0;
  /** How many times it has been filled. */
  tenure = 0;
  ready = false;
  private givenChanged = false;
  private fresh = false;
  private missedFrames = 0;
  /** A command may take this below zero, so a large one lands whole and those behind it wait. */
  private creditBytes = 0;
  private firstWaiting: WaitingCommand | undefined;
  private lastWaiting: WaitingCommand | undefined;
  /** The number of the next command to arrive. */
  nextCommand = 0;
  /** The number of the first waiting command. */
  private settled = 0;
  private waitingBytes = 0;
  private stampFrame = 0;
  /** Strict mode: the seat's input is whole for every frame before this one. */
  private wholeBefore = 0;

  /** No player has had it yet. */
  vacant: boolean;
  device: DeviceInfo | undefined;
  health: Health | undefined;
  healthDueBeat = 0;
  rejoinDueBeat = 0;
  predictedFrames = 0;
  /** The latest runs of refused commands, for a client that skips those frames by loading a keyframe. */
  refused: readonly Run[] = NONE;
  /** Strict mode: it ran out the timeout, so nobody waits for it until it has caught up. */
  lagging = false;
  private leftTenure = -1;
  private readonly delayedHeld: Stamped[] = [];

  constructor(index: number, rules: SeatRules, vacant: boolean) {
    this.vacant = vacant;
    if (vacant) this.presence = "left";
    this.index = index;
    this.rules = rules;
    this.held = rules.held;
  }

  private get givenAt(): number {
    return (1 + this.index) * this.rules.heldBytes;
  }

  prefetch(): number {
    return this.index ^ this.silentTicks ^ this.creditBytes ^ this.stampFrame;
  }

  /** Goes on from the seat's part of the last durable frame. */
  resume({ held, presence }: SeatInput, settled: number, tenure: number): void {
    this.tenure = tenure;
    this.vacant &&= tenure === 0;
    this.held.set(held, this.givenAt);
    this.heldAt = this.givenAt;
    this.presence = presence;
    this.settled = settled;
    this.nextCommand = settled;
  }

  /** Notes a refusal for the seat's next connection. */
  noteRefused(number: number): void {
    const last = this.refused.at(-1);
    this.refused =
      last && last.first + last.count === number
        ? this.refused.with(-1, { first: last.first, count: last.count + 1 })
        : [...this.refused, { first: number, count: 1 }].slice(-MAX_REFUSALS_RETOLD);
  }

  /** A packet arrived. It is `whole` if none of the seat's input is known to be missing. */
  hear(whole: boolean): void {
    if (this.presence === "away") this.presence = "present";
    this.silentTicks = 0;
    if (whole) this.fresh = true;
  }

  stamp(frame: number, openFrame: number): void {
    this.stampFrame = Math.min(frame, openFrame + (this.rules.strict ? this.rules.inputDelayFrames : 0));
    this.wholeBefore = Math.max(this.wholeBefore, this.stampFrame);
  }

  hold({ bytes, start = 0, end = bytes.length }: Input): void {
    if (end - start !== this.rules.heldBytes) throw new Malformed("held input of the wrong length");
    if (this.rules.strict) {
      const { delayedHeld } = this;
      while ((delayedHeld.at(-1)?.frame ?? -1) >= this.stampFrame) delayedHeld.pop();
      delayedHeld.push({ frame: this.stampFrame, bytes: copyOf(bytes, start, end) });
    } else this.give(bytes, start);
  }

  /** Its age is judged as it arrives: a wait for the seat's budget does not count. With no bytes it is refused. */
  command(input: Input | undefined, openFrame: number): void {
    const { start = 0, end = input?.bytes.length ?? 0 } = input ?? {};
    if (end - start > this.rules.maxCommandBytes) throw new Malformed("a command over the queue's size limit");
    // Twice a client's own limit, since a restarted client does not know what its predecessor left waiting.
    if (this.nextCommand - this.settled >= 2 * MAX_WAITING_COMMANDS || this.waitingBytes >= 2 * MAX_WAITING_BYTES)
      throw new Malformed("too many commands are waiting");
    const timely = openFrame - this.stampFrame <= this.rules.commandLimitFrames;
    const waiting = WaitingCommand.of(this.stampFrame, timely ? input?.bytes : undefined, start, end);
    if (!waiting.bytes) this.noteRefused(this.nextCommand);
    if (this.lastWaiting) this.lastWaiting.next = waiting;
    else this.firstWaiting = waiting;
    this.lastWaiting = waiting;
    this.waitingBytes += waiting.length;
    this.nextCommand++;
  }

  /** An earlier player cannot leave for a later one, and a later one's leaving waits until it has the seat. */
  leave(tenure = this.tenure): void {
    this.leftTenure = Math.max(this.leftTenure, tenure);
    if (tenure === this.tenure) this.presence = "left";
  }

  /** What the last player left waiting is refused, so none of it passes for the new one's. */
  fill(tenure: number): void {
    this.tenure = tenure;
    this.vacant = false;
    this.presence = tenure > this.leftTenure ? "away" : "left";
    this.ready = false;
    this.device = undefined;
    this.silentTicks = 0;
    this.waitingBytes = 0;
    this.delayedHeld.length = 0;
    this.give(this.held, RELEASED);
    for (let waiting = this.firstWaiting; waiting; waiting = waiting.next) waiting.refuse();
  }

  /** Counts one tick of silence. A seat cannot time out of a match that has not begun, or is paused. */
  age(playing: boolean): void {
    if (this.silentTicks <= this.rules.awayTicks || playing) this.silentTicks++;
    if (this.silentTicks <= this.rules.awayTicks || this.presence === "left") return;
    this.presence = this.silentTicks > this.rules.leftTicks ? "left" : "away";
  }

  /** Strict mode: whether `frame` must wait for this seat. */
  holdsUp(frame: number): boolean {
    if (this.wholeBefore > frame) this.lagging = false;
    return this.presence === "present" && !this.lagging && this.wholeBefore <= frame;
  }

  /** Decides the seat's part of `frame`. */
  close(frame: number): void {
    const { rules } = this;
    if (rules.strict)
      while ((this.delayedHeld[0]?.frame ?? frame + 1) <= frame) this.give(this.delayedHeld.shift()!.bytes, 0);
    const gone = this.presence === "left";
    this.predicted = gone || !(rules.strict ? this.wholeBefore > frame : this.fresh);
    this.fresh = false;
    this.missedFrames = this.predicted ? this.missedFrames + 1 : 0;
    const heldAt = gone || this.missedFrames > rules.predictFrames ? RELEASED : this.givenAt;
    this.heldTouched = this.givenChanged || heldAt !== this.heldAt;
    this.givenChanged = false;
    this.heldAt = heldAt;
    this.creditBytes = Math.min(this.creditBytes + rules.budgetBytes, rules.budgetBytes);
    this.settling = this.firstWaiting && this.settle(frame);
  }

  /** The frame is written. */
  releaseSettled(): void {
    if (!this.settling) return;
    WaitingCommand.release(this.settling);
    this.settling = undefined;
  }

  private give(bytes: Uint8Array, start: number): void {
    copy(bytes, start, start + this.rules.heldBytes, this.held, this.givenAt);
    this.givenChanged = true;
  }

  /** Cuts the commands that land in `frame` off the front of the list. */
  private settle(frame: number): WaitingCommand | undefined {
    const first = this.firstWaiting;
    let last: WaitingCommand | undefined;
    for (let command = first; command && this.creditBytes > 0 && command.frame <= frame; command = command.next) {
      const { length } = command;
      this.settled++;
      this.creditBytes -= 1 + length;
      this.waitingBytes -= length;
      last = command;
    }
    if (!last) return undefined;
    this.firstWaiting = last.next;
    if (!last.next) this.lastWaiting = undefined;
    last.next = undefined;
    return first;
  }
}
