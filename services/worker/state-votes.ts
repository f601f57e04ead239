import { type QueueRules, ticksIn } from "../../platform/queue-rules.ts";
import { Malformed } from "../../proto/bytes.ts";
import type { Report } from "../../proto/messages.ts";
import { Question, Questions } from "./questions.ts";
import type { Ballot, Voters } from "./vote.ts";

export const STRAGGLER_MS = 2000;
/** Reports on frames older than this, and than two keyframes, are ignored. */
const REMEMBER_MS = 30_000;

export interface Desync {
  readonly frame: number;
  /** It stays current: it gains the seats that report late. */
  readonly ballots: readonly (Ballot | undefined)[];
  /** The referee has said what is true at this frame. */
  readonly ruled: boolean;
  /** The seats whose state is wrong, or in a tie may be. */
  readonly outvoted: readonly number[];
}

export interface StateVoteEffects {
  /** Most seats have the same state at `frame`. */
  agreed(frame: number, ballot: Ballot): void;
  /** `holders` stays current: it gains the seats that report late. */
  keyframeAgreed(frame: number, hash: string, holders: (seat: number) => boolean): void;
  desync(desync: Desync): void;
}

/** A room's votes on its state: checksums, and the hashes that make keyframes. */
export class StateVotes {
  readonly rememberFrames: number;
  private readonly questions: Record<Question["kind"], Questions>;
  open: Question[] = [];
  private readonly rules: QueueRules;
  private readonly voters: Voters;
  private readonly effects: StateVoteEffects;

  constructor(rules: QueueRules, voters: Voters, effects: StateVoteEffects) {
    this.rules = rules;
    this.voters = voters;
    this.effects = effects;
    this.rememberFrames = Math.max(2 * rules.keyframeInterval, ticksIn(REMEMBER_MS, rules));
    this.questions = {
      checksum: new Questions(rules.checksumInterval, this.rememberFrames),
      hash: new Questions(rules.keyframeInterval, this.rememberFrames),
    };
  }

  report(seat: number, { type, frame, value }: Exclude<Report, { type: "result" }>, openFrame: number): void {
    const questions = this.questions[type];
    if (frame % questions.interval !== 0) throw new Malformed(`a ${type} is not due at frame ${frame}`);
    if (frame <= openFrame - this.rememberFrames) return;
    const question = questions.get(frame) ?? this.ask(type, frame, openFrame);
    if (!(question instanceof Question)) return;
    const ballot = typeof value === "number" ? value : Buffer.from(value).toString("hex");
    if (!question.vote.cast(seat, ballot) || question.tally.state === "open") return;
    if (question.tally.state === "split" || question.tally.value !== ballot)
      this.effects.desync({ frame, ballots: question.vote.ballots, ruled: question.ruled, outvoted: [seat] });
    else this.condense(question);
  }

  /** The referee's word settles both questions on a frame, whatever the seats have said or will say. Returns those it upholds. */
  rule(frame: number, truth: Record<Question["kind"], Ballot>, openFrame: number): Set<number> {
    const upheld = new Set<number>();
    for (const kind of ["checksum", "hash"] as const) {
      if (frame % this.questions[kind].interval !== 0) continue;
      const kept = this.questions[kind].get(frame);
      const question = kept instanceof Question ? kept : this.ask(kind, frame, openFrame);
      if (question !== kept) question.vote.ballots.fill(kept as Ballot | undefined);
      question.tally = { state: "agreed", value: truth[kind] };
      question.ruled = true;
      this.open = this.open.filter((other) => other !== question);
      this.findOutvoted(question, truth[kind]);
      for (const [seat, ballot] of question.vote.ballots.entries()) if (ballot === truth[kind]) upheld.add(seat);
    }
    return upheld;
  }

  /** Takes back what a seat said in the votes that are still open. */
  withdraw(seat: number): void {
    for (const { vote } of this.open) vote.ballots[seat] = undefined;
  }

  /** Only durable frames are voted on: a failover could undo any other. */
  tick(tick: number, durableFrames: number): void {
    for (let i = 0; i < this.open.length; i++) {
      const question = this.open[i]!;
      if (question.frame > durableFrames) continue;
      question.tally = question.vote.tally(this.voters, tick, ticksIn(STRAGGLER_MS, this.rules));
      if (question.tally.state === "open") continue;
      this.open.splice(i--, 1);
      this.conclude(question);
    }
  }

  private ask(kind: Question["kind"], frame: number, openFrame: number): Question {
    if (this.open.length > 0) this.open = this.open.filter((other) => other.frame > openFrame - this.rememberFrames);
    const question = new Question(kind, frame, this.voters.length);
    this.questions[kind].set(frame, question);
    this.open.push(question);
    return question;
  }

  private condense({ kind, frame, vote, tally, ruled }: Question): void {
    if (tally.state === "agreed" && !ruled && vote.ballots.every((value) => value === tally.value))
      this.questions[kind].set(frame, tally.value);
  }

  private conclude(question: Question): void {
    const { kind, frame, vote, tally } = question;
    const agreed = tally.state === "agreed" ? tally.value : undefined;
    this.findOutvoted(question, agreed);
    if (agreed === undefined) return;
    this.condense(question);
    this.effects.agreed(frame, agreed);
    if (kind === "hash") this.effects.keyframeAgreed(frame, String(agreed), (seat) => vote.ballots[seat] === agreed);
  }

  private findOutvoted({ frame, vote: { ballots }, ruled }: Question, agreed: Ballot | undefined): void {
    if (ballots.every((value) => value === undefined || value === agreed)) return;
    const outvoted = ballots.flatMap((value, seat) => (value !== undefined && value !== agreed ? [seat] : []));
    this.effects.desync({ frame, ballots, outvoted, ruled });
  }
}
