import { digestOf, type Ticket, ticketRecord } from "../../platform/claims.ts";
import type { Store } from "../../platform/store/store.ts";
import type { Runtime } from "../../proto/runtime.ts";

/** A ticket lapses when its owner has not asked after it for this long. */
export const TICKET_TTL_MS = 10_000;
const POOL_KEY = "tickmesh:{pool}";

const fieldOf = ({ account, id }: Ticket): string => `${digestOf(account)}:${id}`;

/** The list of waiting tickets. It is only an index: a player's claim is the truth, and each poll puts its entry back. */
export class Pool {
  private readonly store: Store;
  private readonly runtime: Runtime;

  constructor(store: Store, runtime: Runtime) {
    this.store = store;
    this.runtime = runtime;
  }

  async put(ticket: Ticket): Promise<void> {
    const entry = JSON.stringify({ v: 1, ticket, seenMs: this.runtime.wallMs() });
    await this.store.update(POOL_KEY, { set: { [fieldOf(ticket)]: entry }, ttlMs: TICKET_TTL_MS });
  }

  async remove(tickets: readonly Ticket[]): Promise<void> {
    if (tickets.length > 0)
      await this.store.update(POOL_KEY, { set: Object.fromEntries(tickets.map((t) => [fieldOf(t), null])) });
  }

  async read(): Promise<Ticket[]> {
    const live: Ticket[] = [];
    const lapsed: Ticket[] = [];
    for (const entry of (await this.store.readAll(POOL_KEY)).values()) {
      const { ticket, seenMs } = JSON.parse(entry.toString());
      (this.runtime.wallMs() - seenMs < TICKET_TTL_MS ? live : lapsed).push(ticketRecord.parse(ticket));
    }
    await this.remove(lapsed);
    return live;
  }
}
