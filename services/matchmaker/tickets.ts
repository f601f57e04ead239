import { dropClaim, type StoredClaim, swapClaim } from "../../platform/claims.ts";
import { type Mail, ticketTopic } from "../../platform/mail.ts";
import type { QueueRules } from "../../platform/queue-rules.ts";
import type { MatchmakerApi } from "../../platform/services.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Waiters } from "../../platform/waiters.ts";
import { TickmeshError } from "../../proto/errors.ts";
import type { TicketState } from "../../proto/gen/services.ts";
import type { Runtime } from "../../proto/runtime.ts";
import type { Placer } from "./placer.ts";
import { type Pool, TICKET_TTL_MS } from "./pool.ts";

const HOLD_MS = 4000;

export interface TicketParts {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly mail: Mail;
  readonly pool: Pool;
  readonly placer: Placer;
  readonly waiters: Waiters;
  readonly queues: ReadonlyMap<string, QueueRules>;
}

const isPlacing = (claim: StoredClaim | undefined): boolean => claim?.placingSinceMs !== undefined;
const stateOf = (claim: StoredClaim): TicketState => ({ seat: isPlacing(claim) ? undefined : claim.seat });
const stillPlacing = (): TickmeshError => new TickmeshError("busy", "The player's match is being made; try again");

/** What players do with their tickets. Each loop goes round only when another writer has changed the claim. */
export function createTickets({ runtime, store, mail, pool, placer, waiters, queues }: TicketParts): MatchmakerApi {
  const retire = async ({ ticket }: StoredClaim): Promise<void> => {
    mail.publish(ticketTopic, { change: "settled", ids: [ticket.id] });
    await pool.remove([ticket]);
  };

  return {
    async createTicket({ ticketId: id, ...request }) {
      if (!queues.has(request.queue)) {
        const known = [...queues.keys()].slice(0, 20).join(", ");
        throw new TickmeshError(
          "unknown-queue",
          `There is no queue ${JSON.stringify(request.queue)}; there are: ${known}`,
        );
      }
      if (!mail.connected) throw new TickmeshError("unavailable", "The matchmaker cannot reach its workers; try again");
      if (store.nearlyFull) throw new TickmeshError("busy", "The store is nearly full, so no match can be made now");
      for (;;) {
        const old = await placer.claimOf(request.account);
        if (old?.ticket.id === id) return stateOf(old);
        if (isPlacing(old)) throw stillPlacing();
        if (old?.seat) {
          if (await placer.releaseIfOver(old, old.seat.matchId)) continue;
          throw new TickmeshError("already-seated", "The player has a seat in a match: rejoin it, or leave it first");
        }
        const ticket = { ...request, id, createdMs: runtime.wallMs() };
        if (!(await swapClaim(store, old, { v: 1, ticket }, TICKET_TTL_MS))) continue;
        if (old) await retire(old);
        await pool.put(ticket);
        mail.publish(ticketTopic, { change: "added", ids: [id] });
        return { seat: undefined };
      }
    },

    awaitTicket({ account, ticketId }) {
      let renewed = false;
      const read = async (): Promise<TicketState> => {
        const claim = await placer.claimOf(account);
        if (!claim) throw new TickmeshError("unknown-ticket", "The ticket has lapsed or was cancelled");
        if (claim.ticket.id !== ticketId)
          throw new TickmeshError("ticket-replaced", "The player has made a newer ticket");
        // Only on arrival: by the end of the hold, the player may have gone.
        if (!renewed && !claim.seat && (await swapClaim(store, claim, claim, TICKET_TTL_MS)))
          await pool.put(claim.ticket);
        renewed = true;
        return stateOf(claim);
      };
      return waiters.hold(ticketId, HOLD_MS, read, ({ seat }) => seat !== undefined);
    },

    async cancelTicket({ account, ticketId }) {
      for (;;) {
        const claim = await waiters.hold(
          ticketId,
          HOLD_MS,
          () => placer.claimOf(account),
          (read) => !isPlacing(read),
        );
        if (claim?.ticket.id !== ticketId) return { seat: undefined };
        if (isPlacing(claim)) throw stillPlacing();
        if (claim.seat) return stateOf(claim);
        if (!(await dropClaim(store, claim))) continue;
        await retire(claim);
        return { seat: undefined };
      }
    },

    async findSeat({ account }) {
      const claim = await placer.claimOf(account);
      if (isPlacing(claim)) throw stillPlacing();
      if (!claim?.seat) throw new TickmeshError("no-seat", "The player has no seat in any match");
      return claim.seat;
    },
  };
}
