import type { Config } from "../../platform/config.ts";
import type { Context } from "../../platform/context.ts";
import { censusTopic, loadTopic, type Mail, ticketTopic } from "../../platform/mail.ts";
import type { QueueRules } from "../../platform/queue-rules.ts";
import { Roster } from "../../platform/roster.ts";
import type { MatchmakerApi, SnapshotApi } from "../../platform/services.ts";
import type { Store } from "../../platform/store/store.ts";
import { Waiters } from "../../platform/waiters.ts";
import { TickmeshError } from "../../proto/errors.ts";
import { every } from "../../proto/runtime.ts";
import { formGroups } from "./matcher.ts";
import { Placer } from "./placer.ts";
import { Pool } from "./pool.ts";
import { SWEEP_INTERVAL_MS, Sweeper } from "./sweeper.ts";
import { createTickets } from "./tickets.ts";

const PASS_CHECK_MS = 25;
/** With no news of a ticket there is still a pass this often, since the news may have been lost. */
const IDLE_PASS_MS = 500;
const PLACEMENTS_AT_ONCE = 32;

export interface MatchmakerParts {
  readonly store: Store;
  readonly mail: Mail;
  readonly snapshots: SnapshotApi;
  readonly config: Config;
}

/** Joins the matchmaker's cores to the store, the bus and the snapshot service. */
export class Matchmaker {
  readonly api: MatchmakerApi;
  private readonly context: Context;
  private readonly queues: ReadonlyMap<string, QueueRules>;
  private readonly roster = new Roster();
  private readonly store: Store;
  private readonly pool: Pool;
  private readonly placer: Placer;
  private readonly stops: (() => void)[];
  private passDueMs = 0;
  private passing = false;

  constructor(context: Context, { store, mail, snapshots, config }: MatchmakerParts) {
    const { runtime } = context;
    const waiters = new Waiters(runtime);
    this.context = context;
    this.store = store;
    this.queues = new Map(Object.entries(config.queues));
    this.pool = new Pool(store, runtime);
    this.placer = new Placer(context, { store, mail, snapshots, pool: this.pool });
    const sweeper = new Sweeper(context, { store, mail, roster: this.roster });
    this.api = createTickets({
      runtime,
      store,
      mail,
      waiters,
      pool: this.pool,
      placer: this.placer,
      queues: this.queues,
    });
    this.stops = [
      mail.subscribe(loadTopic, (load) => this.roster.hear(load, runtime.now())),
      mail.subscribe(ticketTopic, ({ change, ids }) => {
        if (change === "added") this.passDueMs = 0;
        else for (const id of ids) waiters.wake(id);
      }),
      every(runtime, PASS_CHECK_MS, () => void this.passIfDue()),
      every(runtime, SWEEP_INTERVAL_MS, () => void sweeper.sweep().catch(this.report)),
      () => waiters.wakeAll(),
    ];
    mail.publish(censusTopic, null);
  }

  get hasWorkers(): boolean {
    return this.roster.live(this.context.runtime.now()).length > 0;
  }

  stop(): void {
    for (const stop of this.stops.splice(0)) stop();
  }

  private async passIfDue(): Promise<void> {
    const nowMs = this.context.runtime.now();
    if (this.passing || nowMs < this.passDueMs || this.store.nearlyFull) return;
    this.passing = true;
    this.passDueMs = nowMs + IDLE_PASS_MS;
    await this.pass().catch(this.report);
    this.passing = false;
  }

  /** Matches on a copy of the pool. Each ticket is checked again as it is taken. */
  private async pass(): Promise<void> {
    const groups = formGroups(await this.pool.read(), this.queues).values();
    const placeInTurn = async (): Promise<void> => {
      for (const group of groups) {
        const worker = this.roster.reserveNew(group.tickets.length, this.context.runtime.now());
        if (worker && (await this.placer.place(group, worker).catch(this.report)) === false) this.passDueMs = 0;
      }
    };
    await Promise.all(Array.from({ length: PLACEMENTS_AT_ONCE }, placeInTurn));
  }

  /** The adapters log an outage once, so only the unexpected is logged here. */
  private readonly report = (error: unknown): void => {
    if (!(error instanceof TickmeshError)) this.context.log.error({ err: error }, "A pass failed");
  };
}
