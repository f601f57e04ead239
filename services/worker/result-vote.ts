import { type QueueRules, ticksIn } from "../../platform/queue-rules.ts";
import type { Outcome } from "../../proto/match.ts";
import type { Seat } from "./seat.ts";
import { STRAGGLER_MS } from "./state-votes.ts";
import { Vote } from "./vote.ts";

/** A lone claim ends a match only once every other seat has left, or has been silent this long. */
const LONE_CLAIM_MS = 10_000;

interface Claim {
  readonly frame: number;
  readonly json: string;
}

export type Decision = Omit<Outcome, "left">;

export class ResultVote {
  private readonly claims = new Map<number, Claim>();
  /** The last frame of which each seat reported anything. A seat that played on past a claim contradicts it. */
  private readonly reached: number[];
  private readonly vote: Vote;
  private readonly rules: QueueRules;
  private readonly seats: readonly Seat[];

  constructor(rules: QueueRules, seats: readonly Seat[]) {
    this.rules = rules;
    this.seats = seats;
    this.reached = seats.map(() => 0);
    this.vote = new Vote(seats.length);
  }

  get pending(): boolean {
    return this.claims.size > 0;
  }

  reach(seat: number, frame: number): void {
    this.reached[seat] = Math.max(this.reached[seat]!, frame);
  }

  claim(seat: number, frame: number, json: string): void {
    if (!this.claims.has(seat)) this.claims.set(seat, { frame, json });
  }

  withdraw(seat: number): void {
    this.claims.delete(seat);
    this.vote.ballots[seat] = undefined;
    this.reached[seat] = 0;
  }

  /** The seats that say the match was over before `frame`. */
  claimantsBefore(frame: number): number[] {
    return [...this.claims].filter(([, claim]) => claim.frame < frame).map(([seat]) => seat);
  }

  decide(tick: number, durableFrames: number): Decision | undefined {
    const cast = [...this.claims].filter(([, { frame }]) => frame <= durableFrames);
    for (const [seat, { frame, json }] of cast) this.vote.cast(seat, `${frame}:${json}`);
    const tally = this.vote.tally(this.seats, tick, ticksIn(STRAGGLER_MS, this.rules));
    if (tally.state === "split") return { verdict: "disputed", frame: Math.max(...cast.map(([, { frame }]) => frame)) };
    if (tally.state === "agreed" && cast.length > 1)
      return decision("agreed", this.claims.get(this.vote.ballots.indexOf(tally.value))!);
    const [lone] = cast;
    if (!lone || this.claims.size > 1) return undefined;
    const [claimant, claim] = lone;
    const others = this.seats.filter(({ index }) => index !== claimant);
    const silentTicks = ticksIn(LONE_CLAIM_MS, this.rules);
    const gone = (seat: Seat): boolean =>
      seat.presence === "left" || (seat.presence === "away" && seat.silentTicks >= silentTicks);
    if (!others.every(gone)) return undefined;
    if (others.some(({ index }) => this.reached[index]! > claim.frame))
      return { verdict: "disputed", frame: claim.frame };
    return decision("unconfirmed", claim);
  }
}

function decision(verdict: Outcome["verdict"], { frame, json }: Claim): Decision {
  return { verdict, frame, result: JSON.parse(json) };
}
