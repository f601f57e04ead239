import { ticksIn } from "../../platform/queue-rules.ts";
import type { Setup } from "../../platform/records.ts";
import { Malformed, Writer } from "../../proto/bytes.ts";
import { FrameEncoder } from "../../proto/frame-codec.ts";
import type { FrameLog } from "../../proto/frame-log.ts";
import { baseOf, FrameReader } from "../../proto/frame-reader.ts";
import { MAX_LOG_BYTES } from "../../proto/limits.ts";
import type { Outcome } from "../../proto/match.ts";
import type { Message, Report } from "../../proto/messages.ts";
import type { ServerEvent } from "../../sim/game.ts";
import { KeyframeUpload, UPLOAD_PATIENCE_MS } from "./keyframe-upload.ts";
import { type Decision, ResultVote } from "./result-vote.ts";
import { Seat, SeatRules } from "./seat.ts";
import { type Desync, StateVotes } from "./state-votes.ts";

/** A room keeps this much of its durable log in memory, and all that is not yet durable. */
const KEEP_MS = 120_000;
/** After this many reloads a seat is left with the state that it has, so a broken game cannot loop. */
export const MAX_RELOADS = 5;

/** The rules of a match, as a state machine: inputs and ticks go in; frames, orders and an outcome come out. */
export class Room {
  readonly setup: Setup;
  readonly seats: readonly Seat[];
  readonly log: FrameLog;
  /** Frames before this one are in the store. */
  durableFrames: number;
  /** The agreed keyframe that is not yet in the store. */
  upload: KeyframeUpload | undefined;
  /** Seats that must load the last keyframe before their reports count again. */
  readonly reloading = new Set<number>();
  outcome: Outcome | undefined;

  private playing: boolean;
  private ticks: number;
  private waitedTicks = 0;
  private lastUpload: KeyframeUpload | undefined;
  private events: ServerEvent[] = [];
  private readonly reloads: number[];
  private readonly encoder: FrameEncoder;
  private readonly draft = new Writer();
  private readonly stateVotes: StateVotes;
  private readonly resultVote: ResultVote;

  /** `log` holds the match's durable frames from a base frame on, and none for a match that has not begun. */
  constructor(setup: Setup, log: FrameLog, onDesync: (desync: Desync) => void) {
    const { rules, heldBytes } = setup;
    const seatRules = new SeatRules(rules, heldBytes);
    this.setup = setup;
    this.log = log;
    this.durableFrames = log.nextFrame;
    this.ticks = log.nextFrame;
    this.playing = log.nextFrame > 0;
    this.seats = setup.seats.map((_, index) => new Seat(index, seatRules));
    this.reloads = this.seats.map(() => 0);
    this.encoder = new FrameEncoder(this.seats.length, heldBytes);
    this.resultVote = new ResultVote(rules, this.seats, log.nextFrame);
    this.stateVotes = new StateVotes(rules, this.seats, {
      agreed: (frame) => this.orderReloads(this.resultVote.claimantsBefore(frame)),
      keyframeAgreed: (frame, hash, holders) => this.fetchKeyframe(frame, hash, holders),
      desync: (desync) => {
        if (desync.outvoted.some((seat) => this.reloads[seat]! <= MAX_RELOADS)) onDesync(desync);
        this.orderReloads(desync.outvoted);
      },
    });
    if (log.nextFrame > log.firstFrame) this.resume();
  }

  /** Throws Malformed for what no correct client sends. */
  receive(seat: Seat, message: Message): void {
    if ("value" in message) this.report(seat.index, message);
    else if (message.type === "stamp") seat.stamp(message.frame, this.log.nextFrame);
    else if (message.type === "held") seat.hold(message.bytes);
    else seat.command(message.type === "void" ? undefined : message.bytes, this.log.nextFrame);
  }

  /** Puts an event into the next frame. */
  announce(event: ServerEvent): void {
    this.events.push(event);
  }

  tick(): void {
    if (this.outcome) return;
    this.ticks++;
    for (const seat of this.seats) seat.age(this.playing);
    if (!this.playing) this.considerStart();
    if (!this.playing) return;
    if (this.setup.rules.mode === "optimistic" || this.inputsAreIn()) this.closeFrame();
    this.stateVotes.tick(this.ticks, this.durableFrames);
    this.upload?.tick(this.seats, ticksIn(UPLOAD_PATIENCE_MS, this.setup.rules));
    this.considerEnd();
  }

  abandon(reason: NonNullable<Outcome["reason"]>): void {
    this.end({ verdict: "abandoned", frame: this.log.nextFrame, reason });
  }

  /** The store has lost writes, and may have lost the newest keyframe with them. */
  reuploadKeyframe(): void {
    if (!this.outcome && this.lastUpload && this.log.has(this.lastUpload.mark.frame))
      this.upload = this.lastUpload.again();
  }

  /** All that a room needs to go on is in its frames. What was not durable, its clients send again. */
  private resume(): void {
    const { log, seats } = this;
    const { heldBytes, rules } = this.setup;
    const reader = new FrameReader(
      log,
      { ...rules, heldBytes, seats: seats.length },
      baseOf(log.nextFrame - 1, rules.keyframeInterval),
    );
    const next = () => reader.next((seat, command) => seats[seat]!.noteRefused(command));
    let last = next();
    while (reader.frame < log.nextFrame) last = next();
    this.encoder.follow(reader);
    for (const seat of seats) seat.resume(last.seats[seat.index]!, reader.seats[seat.index]!.settled);
  }

  private considerStart(): void {
    const { rules } = this.setup;
    const late = this.ticks >= ticksIn(rules.readyTimeoutMs, rules);
    if (!late && this.seats.some(({ ready, presence }) => !ready && presence !== "left")) return;
    const ready = this.seats.filter((seat) => seat.ready && seat.presence !== "left").length;
    if (ready === 0 || (ready < this.seats.length && rules.noShow === "cancel")) {
      this.abandon("no-show");
      return;
    }
    this.playing = true;
    this.ticks = 0;
    // The time that a seat has to come back starts with the match.
    for (const seat of this.seats) if (seat.presence === "away") seat.silentTicks = 0;
  }

  private inputsAreIn(): boolean {
    const late = this.seats.filter((seat) => seat.holdsUp(this.log.nextFrame));
    const { rules } = this.setup;
    if (late.length > 0 && ++this.waitedTicks <= ticksIn(rules.strictTimeoutMs, rules)) return false;
    for (const seat of late) seat.lagging = true;
    this.waitedTicks = 0;
    return true;
  }

  private closeFrame(): void {
    const { log, draft } = this;
    const { rules } = this.setup;
    const frame = log.nextFrame;
    const base = frame % rules.keyframeInterval === 0;
    for (const seat of this.seats) seat.close(frame);
    draft.at = 0;
    this.encoder.write(draft, this.seats, this.events, base);
    log.add(draft.bytes, 0, draft.at);
    if (this.events.length > 0) this.events = [];
    if (!base) return;
    const keepFrames = Math.max(ticksIn(KEEP_MS, rules), this.stateVotes.rememberFrames);
    log.dropBefore(baseOf(Math.max(0, Math.min(this.durableFrames, frame) - keepFrames), rules.keyframeInterval));
  }

  private report(seat: number, report: Report): void {
    if (report.frame > this.log.nextFrame)
      throw new Malformed(`a report on frame ${report.frame}, which is yet to come`);
    if (this.reloading.has(seat)) return;
    this.resultVote.reach(seat, report.frame);
    if (report.type === "result") this.resultVote.claim(seat, report.frame, report.value);
    else this.stateVotes.report(seat, report, this.log.nextFrame);
  }

  private orderReloads(seats: readonly number[]): void {
    for (const seat of seats) {
      if (this.reloading.has(seat) || ++this.reloads[seat]! > MAX_RELOADS) continue;
      this.reloading.add(seat);
      this.stateVotes.withdraw(seat);
      this.resultVote.withdraw(seat);
    }
  }

  private fetchKeyframe(frame: number, hash: string, holders: (seat: number) => boolean): void {
    if (frame <= (this.lastUpload?.mark.frame ?? 0) || !this.log.has(frame)) return;
    this.upload = new KeyframeUpload(this.log.markAt(frame), hash, holders);
    this.lastUpload = this.upload;
  }

  private considerEnd(): void {
    const { rules } = this.setup;
    const { pending } = this.resultVote;
    const decision = pending ? this.resultVote.decide(this.ticks, this.durableFrames, this.log.nextFrame) : undefined;
    if (decision) this.end(decision);
    else if (this.ticks >= ticksIn(rules.maxMatchMs, rules) || this.log.queue.end > MAX_LOG_BYTES)
      this.end({
        frame: this.log.nextFrame,
        ...(pending ? { verdict: "disputed" } : { verdict: "abandoned", reason: "too-long" }),
      });
    // A claim that is pending in an empty room is decided as soon as its frame is durable.
    else if (!pending && this.seats.every(hasLeft)) this.abandon("empty");
  }

  private end(decision: Decision): void {
    this.outcome ??= {
      ...decision,
      hash: this.log.markAt(decision.frame).hash,
      left: this.seats.filter(hasLeft).map(({ index }) => index),
    };
    this.upload = undefined;
  }
}

const hasLeft = ({ presence }: Seat): boolean => presence === "left";
