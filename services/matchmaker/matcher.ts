import type { Ticket } from "../../platform/claims.ts";
import { type QueueRules, seatCount } from "../../platform/queue-rules.ts";

export interface Group {
  readonly rules: QueueRules;
  /** In seat order. */
  readonly tickets: readonly Ticket[];
}

/** First come, first served, among tickets of one queue and one build. */
export function formGroups(pool: readonly Ticket[], queues: ReadonlyMap<string, QueueRules>): Group[] {
  const groups: Group[] = [];
  const filling = new Map<string, Ticket[]>();
  const newest = new Map<string, Ticket>();
  const byAge = pool.toSorted((a, b) => a.createdMs - b.createdMs || (a.id < b.id ? -1 : 1));
  for (const ticket of byAge) newest.set(ticket.account, ticket);
  for (const ticket of byAge) {
    const rules = queues.get(ticket.queue);
    if (!rules || newest.get(ticket.account) !== ticket) continue;
    const kind = JSON.stringify([ticket.queue, ticket.build, ticket.heldBytes]);
    const tickets = filling.get(kind) ?? [];
    filling.set(kind, tickets);
    if (tickets.push(ticket) < seatCount(rules)) continue;
    groups.push({ rules, tickets });
    filling.delete(kind);
  }
  return groups;
}
