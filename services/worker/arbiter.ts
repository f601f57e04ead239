import { type QueueRules, ticksIn } from "../../platform/queue-rules.ts";
import { readOutcome } from "../../platform/records.ts";
import { Malformed } from "../../proto/bytes.ts";
import type { FrameLog } from "../../proto/frame-log.ts";
import { baseOf } from "../../proto/frame-reader.ts";
import type { Checksum, Ruling } from "../../proto/gen/services.ts";
import type { Report } from "../../proto/messages.ts";
import { type Appeal, Appeals } from "./appeals.ts";
import { INQUIRY_MS, Inquiry } from "./inquiry.ts";
import { KeyframeUpload, UPLOAD_PATIENCE_MS } from "./keyframe-upload.ts";
import { type Decision, ResultVote } from "./result-vote.ts";
import type { Seat } from "./seat.ts";
import { type Desync, StateVotes } from "./state-votes.ts";

/** After this many reloads a seat is left with the state that it has, so a broken game cannot loop. */
export const MAX_RELOADS = 5;
const MAX_INQUIRIES = 5;
/** A claim that not all seats have made by then goes to the referee. */
const UNANIMITY_MS = 1000;
/** After this many keyframes on which not all seats agreed, the referee supplies one. */
const MISSED_KEYFRAMES = 4;

export interface ArbiterParts {
  readonly rules: QueueRules;
  readonly seats: readonly Seat[];
  readonly log: FrameLog;
  /** A referee can play this build. */
  readonly refereed: boolean;
  onDesync(desync: Desync): void;
  /** The seat's state has been judged wrong. */
  onWrong(seat: Seat): void;
}

/** Decides what is true in a room: by the seats' votes, and where they differ by the referee, if the build has one. */
export class Arbiter {
  /** The agreed keyframe that is not yet in the store. */
  upload: KeyframeUpload | undefined;
  /** Seats that must load the last keyframe before their reports count again. */
  readonly reloading = new Set<number>();
  inquiry: Inquiry | undefined;
  /** Absent where there is no referee, or it has failed this match. */
  appeals: Appeals | undefined;
  /** Those that were agreed, and are not yet in the store. */
  readonly checksums: Checksum[] = [];
  readonly stateVotes: StateVotes;
  readonly resultVote: ResultVote;

  private readonly parts: ArbiterParts;
  private readonly reloads: number[];
  /** By seat: how many frames there were when it was last told to reload. Its ballots on those are outdated. */
  private readonly reloadedAt: number[];
  private lastUpload: KeyframeUpload | undefined;
  /** The newest keyframe that most seats agree on, until it is asked for. */
  private agreed: { readonly frame: number; readonly hash: string; holders(seat: number): boolean } | undefined;
  /** The newest that the store has or is about to get. */
  private keyframe: number;
  private inquiries = 0;
  private inquiredFrame = 0;
  private toldFrame = 0;
  /** The referee has found a majority wrong, so nobody reloads on the seats' word alone. */
  private distrusted = false;
  private claimTicks = 0;
  private verified: Decision | undefined;

  constructor(parts: ArbiterParts) {
    const { rules, seats, log } = parts;
    this.parts = parts;
    this.keyframe = Math.max(0, baseOf(log.nextFrame, rules.keyframeInterval) - rules.keyframeInterval);
    this.reloads = seats.map(() => 0);
    this.reloadedAt = seats.map(() => 0);
    this.appeals = parts.refereed ? new Appeals(rules) : undefined;
    this.resultVote = new ResultVote(rules, seats, log.nextFrame);
    this.stateVotes = new StateVotes(rules, seats, {
      agreed: (frame, value) => {
        if (typeof value === "number") this.checksums.push({ frame, value });
        if (!this.appeals) this.orderReloads(this.resultVote.claimantsBefore(frame));
      },
      keyframeAgreed: (frame, hash, holders) => {
        if (frame > (this.agreed?.frame ?? 0)) this.agreed = { frame, hash, holders };
      },
      desync: (desync) => this.meet(desync),
    });
  }

  prefetch(): number {
    const { reloading, resultVote, stateVotes, parts } = this;
    return reloading.size ^ Number(resultVote.pending) ^ stateVotes.open.length ^ Number(parts.refereed);
  }

  report(seat: number, report: Report): void {
    const { log } = this.parts;
    const { nextFrame } = log;
    if (report.frame > nextFrame) throw new Malformed(`a report on frame ${report.frame}, which is yet to come`);
    if (report.frame === 0) throw new Malformed("a report on no frames");
    // A seat that the referee has corrected so often would only cause more appeals.
    if (this.reloading.has(seat) || (this.appeals && this.reloads[seat]! > MAX_RELOADS)) return;
    this.resultVote.reach(seat, report.frame);
    if (report.type === "result") this.resultVote.claim(seat, log.markAt(report.frame), report.value);
    else this.stateVotes.report(seat, report, nextFrame);
  }

  /** Returns the match's end, once that is decided. */
  tick(tick: number, durableFrames: number): Decision | undefined {
    const { rules, seats, log } = this.parts;
    const { inquiry, resultVote } = this;
    this.stateVotes.tick(tick, durableFrames);
    if (this.agreed) this.fetchKeyframe(this.agreed);
    this.upload?.tick(seats, ticksIn(UPLOAD_PATIENCE_MS, rules));
    if (inquiry && --inquiry.ticksLeft < 0 && inquiry.news === undefined) this.inquiry = undefined;
    const votesDecide = !this.appeals || this.consultReferee(this.appeals, durableFrames);
    if (this.verified || !resultVote.pending) return this.verified;
    const decision = resultVote.decide(tick, durableFrames, log.nextFrame);
    return votesDecide || (decision?.verdict === "agreed" && resultVote.unanimous) ? decision : undefined;
  }

  rule({ frame, checksum, sha256, outcome }: Ruling): void {
    const appeal = this.appeals?.answer(frame);
    if (!appeal) return;
    if (outcome !== undefined) this.verified = readOutcome(outcome);
    else if (checksum === undefined || sha256 === undefined) {
      // The game's own code has failed there, so from now on the seats' votes decide.
      this.appeals = undefined;
      this.orderReloads([...appeal.outvoted], frame);
    } else {
      this.keyframe = Math.max(this.keyframe, baseOf(frame, this.parts.rules.keyframeInterval));
      const upheld = this.stateVotes.rule(frame, { checksum, hash: sha256 }, this.parts.log.nextFrame);
      const wronged = [...appeal.outvoted].filter((seat) => upheld.has(seat));
      for (const seat of appeal.hastened && !this.distrusted ? wronged : [])
        this.reloads[seat] = Math.max(0, this.reloads[seat]! - 1);
      this.distrusted ||= wronged.length > 0;
      this.orderReloads(this.resultVote.claimantsBefore(frame + 1));
    }
  }

  /** The seat has a new player. */
  forget(seat: number): void {
    const { nextFrame } = this.parts.log;
    this.reloading.delete(seat);
    this.reloads[seat] = 0;
    this.reloadedAt[seat] = nextFrame;
    this.stateVotes.withdraw(seat);
    this.resultVote.renew(seat, nextFrame);
  }

  /** The store has lost writes, and may have lost the newest keyframe with them. */
  reuploadKeyframe(): void {
    this.keyframe = 0;
    if (this.lastUpload && this.parts.log.has(this.lastUpload.mark.frame)) this.upload = this.lastUpload.again();
  }

  /** Returns whether a claim has waited so long for a ruling that the seats' votes must decide it. */
  private consultReferee(appeals: Appeals, durableFrames: number): boolean {
    const { rules } = this.parts;
    appeals.tick(this.hasten);
    const claimed = this.resultVote.pending && this.resultVote.claimantsBefore(durableFrames + 1).length > 0;
    this.claimTicks = claimed ? this.claimTicks + 1 : 0;
    if (!appeals.current) {
      const keyframe = baseOf(durableFrames, rules.keyframeInterval);
      if (this.claimTicks > ticksIn(UNANIMITY_MS, rules)) appeals.file(durableFrames);
      else if (keyframe - this.keyframe >= MISSED_KEYFRAMES * rules.keyframeInterval) appeals.file(keyframe);
    }
    return this.claimTicks > appeals.patienceTicks(durableFrames);
  }

  private readonly hasten = ({ outvoted, frame }: Appeal): void => {
    if (!this.distrusted) this.orderReloads([...outvoted], frame);
  };

  private meet(desync: Desync): void {
    const { frame, ruled } = desync;
    const { rules, seats, onDesync } = this.parts;
    const outvoted = desync.outvoted.filter(
      (seat) => this.reloads[seat]! <= MAX_RELOADS && frame > this.reloadedAt[seat]!,
    );
    if (outvoted.length === 0) return;
    if (!this.inquiry && frame > this.inquiredFrame && this.inquiries++ < MAX_INQUIRIES) {
      this.inquiry = new Inquiry(desync, seats, ticksIn(INQUIRY_MS, rules));
      this.inquiredFrame = frame;
    }
    if (this.inquiry?.frame === frame && this.inquiry.ticksLeft > 0) this.inquiry.add(desync);
    if (frame !== this.toldFrame) onDesync(desync);
    this.toldFrame = frame;
    if (this.appeals && !ruled && (this.appeals.file(frame, outvoted) || this.distrusted)) return;
    this.orderReloads(outvoted, frame);
  }

  /** Passes over a seat that has been told to reload since `frame`. */
  private orderReloads(seats: readonly number[], frame = Number.POSITIVE_INFINITY): void {
    for (const seat of seats) {
      if (this.reloading.has(seat) || frame <= this.reloadedAt[seat]!) continue;
      if (this.reloads[seat]! <= MAX_RELOADS) this.parts.onWrong(this.parts.seats[seat]!);
      const reloads = ++this.reloads[seat]! <= MAX_RELOADS;
      if (reloads || this.appeals) this.resultVote.withdraw(seat);
      if (!reloads) continue;
      this.reloading.add(seat);
      this.reloadedAt[seat] = this.parts.log.nextFrame;
      this.stateVotes.withdraw(seat);
    }
  }

  /** Where there is a referee, all seats must agree: one that is away would otherwise come back to a majority's lie. */
  private fetchKeyframe({ frame, hash, holders }: NonNullable<Arbiter["agreed"]>): void {
    const { log, seats } = this.parts;
    if (this.appeals && !seats.every(({ index, presence }) => presence === "left" || holders(index))) return;
    this.agreed = undefined;
    if (frame <= this.keyframe || !log.has(frame)) return;
    this.keyframe = frame;
    this.upload = new KeyframeUpload(log.markAt(frame), hash, holders);
    this.lastUpload = this.upload;
  }
}
