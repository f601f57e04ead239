// Turns a group of tickets into a match with a room. The steps, any of which may be the last:
//
//   1. each player's claim becomes a seat that is being placed
//   2. the match's record is created
//   3. a worker creates the room
//   4. each claim is confirmed, and its player is told
//
// A claim that is left between 1 and 4 is finished or undone by whoever next looks at it; the record decides which.
import { bytesToHex } from "@noble/hashes/utils.js";
import { dropClaim, readClaim, type StoredClaim, swapClaim, type Ticket } from "../../platform/claims.ts";
import type { Context } from "../../platform/context.ts";
import { type Mail, ticketTopic, type WorkerLoad } from "../../platform/mail.ts";
import { fenceOf, type Match, type Placement, readMatch, type Setup } from "../../platform/records.ts";
import { leaseKey, type SnapshotApi } from "../../platform/services.ts";
import { readText, type Store } from "../../platform/store/store.ts";
import { hasCode } from "../../proto/errors.ts";
import { randomUint32 } from "../../proto/runtime.ts";
import type { Group } from "./matcher.ts";
import { type Pool, TICKET_TTL_MS } from "./pool.ts";
import type { Roster } from "./roster.ts";

/** A placement that has taken longer has lost its matchmaker. */
const PLACEMENT_MS = 5000;
const MAX_WORKERS_TRIED = 3;
/** Records outlive the longest match by this much. */
const EXPIRY_SLACK_MS = 60 * 60_000;

export interface PlacerParts {
  readonly store: Store;
  readonly mail: Mail;
  readonly snapshots: SnapshotApi;
  readonly pool: Pool;
  readonly roster: Roster;
}

export class Placer {
  private readonly context: Context;
  private readonly parts: PlacerParts;

  constructor(context: Context, parts: PlacerParts) {
    this.context = context;
    this.parts = parts;
  }

  /** Returns false if a ticket turned out to be gone, so that the others should be matched again. */
  async place(group: Group, worker: WorkerLoad): Promise<boolean> {
    const setup = this.setupOf(group);
    // The first ticket serves as a lock: matchmakers that formed the same group do not each take a part of it.
    const [first, ...others] = group.tickets;
    if (!(await this.take(first!, setup, 0))) return false;
    const taken = await Promise.all(others.map((ticket, i) => this.take(ticket, setup, i + 1)));
    if (taken.includes(false)) {
      await this.settle(setup, false);
      return false;
    }
    const placement = placementOn(worker, 1);
    await this.parts.snapshots.createMatch({ setup: JSON.stringify(setup), placement: JSON.stringify(placement) });
    await this.settle(setup, await this.createRoom(setup, placement));
    return true;
  }

  /** Reads a player's claim, first finishing or undoing a placement that was left half done. */
  async claimOf(account: string): Promise<StoredClaim | undefined> {
    const { store, snapshots } = this.parts;
    const claim = await readClaim(store, account);
    const { seat, placingSinceMs = Number.POSITIVE_INFINITY } = claim ?? {};
    if (!seat || this.context.runtime.wallMs() - placingSinceMs < PLACEMENT_MS) return claim;
    // If the record does not exist yet, this makes sure that it never will.
    await snapshots.abandonMatch({ matchId: seat.matchId, owner: "", reason: "not-placed" });
    const match = await this.find(seat.matchId);
    if (!match) await this.settleClaim(account, seat.matchId, false);
    else if (match.outcome) await this.settle(match.setup, match.outcome.reason !== "not-placed");
    else await this.settle(match.setup, await this.createRoom(match.setup, match.placement));
    return readClaim(store, account);
  }

  /** Frees a seat whose match is over, or whose worker has neither a lease nor an answer. Returns whether it did. */
  async releaseIfOver(claim: StoredClaim, matchId: string): Promise<boolean> {
    const { store, mail, snapshots } = this.parts;
    const match = await this.find(matchId);
    if (match && !match.outcome) {
      const { owner } = match.placement;
      if (!mail.connected || (await readText(store, leaseKey(owner.worker), ["v"]))[0]) return false;
      if ((await mail.askWorker(owner.worker, { type: "find", matchId }).catch(() => undefined)) === "done")
        return false;
      await snapshots.abandonMatch({ matchId, owner: fenceOf(owner), reason: "worker-lost" });
    }
    await dropClaim(store, claim);
    return true;
  }

  private async find(matchId: string): Promise<Match | undefined> {
    try {
      return readMatch(await this.parts.snapshots.readMatch({ matchId }));
    } catch (error) {
      if (hasCode(error, "unknown-match")) return undefined;
      throw error;
    }
  }

  private setupOf({ rules, tickets }: Group): Setup {
    const { runtime } = this.context;
    const { queue, build, heldBytes } = tickets[0]!;
    const teams = rules.teams.flatMap((size, team) => Array.from({ length: size }, () => team));
    return {
      v: 1,
      id: bytesToHex(runtime.randomBytes(16)),
      queue,
      build,
      heldBytes,
      seed: randomUint32(runtime),
      rules,
      seats: tickets.map(({ account, player, data }, seat) => ({
        account,
        player,
        team: teams[seat]!,
        data: JSON.parse(data),
      })),
      expiresMs: Math.round(runtime.wallMs()) + rules.readyTimeoutMs + rules.maxMatchMs + EXPIRY_SLACK_MS,
    };
  }

  private async take(ticket: Ticket, { id: matchId, expiresMs }: Setup, seat: number): Promise<boolean> {
    const { store, pool } = this.parts;
    const nowMs = this.context.runtime.wallMs();
    const claim = await readClaim(store, ticket.account);
    if (claim?.ticket.id !== ticket.id || claim.seat) {
      await pool.remove([ticket]);
      return false;
    }
    const placing = { ...claim, seat: { matchId, seat, expiresMs }, placingSinceMs: nowMs };
    return (await swapClaim(store, claim, placing, expiresMs - nowMs)) !== undefined;
  }

  /** A retry keeps the match's id and takes a new epoch, so a room that answered too late is fenced out. */
  private async createRoom(setup: Setup, first: Placement): Promise<boolean> {
    const { mail, snapshots, roster } = this.parts;
    for (let placement = first, tries = 1; ; tries++) {
      const { owner } = placement;
      const reply = await mail
        .askWorker(owner.worker, { type: "create", setup, epoch: owner.epoch })
        .catch(() => undefined);
      if (reply === "done") return true;
      roster.forget(owner.worker);
      const next =
        tries < MAX_WORKERS_TRIED ? roster.reserve(setup.seats.length, this.context.runtime.now()) : undefined;
      if (!next) {
        await snapshots.abandonMatch({ matchId: setup.id, owner: fenceOf(owner), reason: "not-placed" });
        return (await this.find(setup.id))?.outcome?.reason !== "not-placed";
      }
      placement = placementOn(next, owner.epoch + 1);
      await snapshots.moveMatch({ matchId: setup.id, fromOwner: fenceOf(owner), placement: JSON.stringify(placement) });
    }
  }

  private async settle({ id, seats }: Setup, placed: boolean): Promise<void> {
    const settled = await Promise.all(seats.map(({ account }) => this.settleClaim(account, id, placed)));
    const tickets = settled.filter((ticket) => ticket !== undefined);
    this.parts.mail.publish(ticketTopic, { change: "settled", ids: tickets.map((ticket) => ticket.id) });
    if (placed) await this.parts.pool.remove(tickets);
  }

  /** Confirms the seat, or puts the ticket back in its old place. */
  private async settleClaim(account: string, matchId: string, placed: boolean): Promise<Ticket | undefined> {
    const { store, pool } = this.parts;
    const claim = await readClaim(store, account);
    if (claim?.seat?.matchId !== matchId || claim.placingSinceMs === undefined) return undefined;
    const { v, ticket, seat } = claim;
    if (placed) await swapClaim(store, claim, { v, ticket, seat }, seat.expiresMs - this.context.runtime.wallMs());
    else if (await swapClaim(store, claim, { v, ticket }, TICKET_TTL_MS)) await pool.put(ticket);
    return ticket;
  }
}

function placementOn({ id, udp, socket }: WorkerLoad, epoch: number): Placement {
  return { v: 1, owner: { epoch, worker: id }, udp, socket };
}
