import type { Presence } from "../../sim/game.ts";

export type Ballot = string | number;
export type Voters = readonly { readonly presence: Presence; readonly vacant?: boolean }[];

export type Tally =
  { readonly state: "open" } | { readonly state: "split" } | { readonly state: "agreed"; readonly value: Ballot };

const OPEN: Tally = { state: "open" };

/** One question put to a room's seats. Those present may vote, and whoever has voted counts as present. */
export class Vote {
  readonly ballots: (Ballot | undefined)[];
  /** The tick at which most had voted. Stragglers are waited for from then, so a few early voters force nothing. */
  private turnoutTick: number | undefined;

  constructor(seats: number) {
    this.ballots = new Array(seats).fill(undefined);
  }

  /** A seat's first ballot stands. Returns whether this was it. */
  cast(seat: number, value: Ballot): boolean {
    if (this.ballots[seat] !== undefined) return false;
    // Equal ballots share their memory.
    this.ballots[seat] = this.ballots[this.ballots.indexOf(value)] ?? value;
    return true;
  }

  tally(voters: Voters, tick: number, stragglerTicks: number): Tally {
    const { ballots } = this;
    let voted = 0;
    let electorate = 0;
    let seated = 0;
    let lead = 0;
    let leader: Ballot | undefined;
    for (let seat = 0; seat < ballots.length; seat++) {
      const value = ballots[seat];
      if (!voters[seat]?.vacant) seated++;
      if (value !== undefined || voters[seat]?.presence === "present") electorate++;
      if (value === undefined) continue;
      voted++;
      // A ballot that has a majority is in the lead at the end.
      if (lead === 0) leader = value;
      lead += value === leader ? 1 : -1;
    }
    let count = 0;
    for (let seat = 0; seat < ballots.length; seat++) if (ballots[seat] === leader) count++;
    if (leader !== undefined && count * 2 > electorate && count >= Math.min(2, seated))
      return { state: "agreed", value: leader };
    this.turnoutTick = voted * 2 > electorate ? (this.turnoutTick ?? tick) : undefined;
    if (this.turnoutTick === undefined) return OPEN;
    const over = voted === electorate || tick - this.turnoutTick >= stragglerTicks;
    return over && count < voted ? { state: "split" } : OPEN;
  }
}
