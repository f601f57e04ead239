import type { Context } from "../../platform/context.ts";
import type { WorkerMail, WorkerReply } from "../../platform/mail.ts";
import type { Setup } from "../../platform/records.ts";
import type { Chunk, Receipt } from "../../proto/gen/services.ts";
import type { Reason } from "../../proto/handshake.ts";
import { Actor } from "./actor.ts";
import type { Connection } from "./connection.ts";
import type { WorkerMetrics } from "./metrics.ts";
import { Room } from "./room.ts";
import { Scheduler } from "./scheduler.ts";

/** Creates, ticks and frees a worker's rooms. An exception in one ends that room alone. */
export class Supervisor {
  readonly actors = new Map<string, Actor>();
  readonly connections = new Map<number, Connection>();
  readonly scheduler: Scheduler<Actor>;
  readonly workerId: string;
  readonly capacity: number;
  seats = 0;
  private readonly context: Context;
  private readonly metrics: WorkerMetrics;

  constructor(context: Context, metrics: WorkerMetrics, workerId: string, capacity: number) {
    this.context = context;
    this.metrics = metrics;
    this.workerId = workerId;
    this.capacity = capacity;
    this.scheduler = new Scheduler(context.runtime.now());
  }

  handle(mail: WorkerMail): WorkerReply {
    if (mail.type === "create") return this.create(mail.setup, mail.epoch);
    const actor = this.actors.get(mail.matchId);
    if (!actor) return "no-room";
    return mail.type === "find" || actor.post(mail) ? "done" : "full";
  }

  tick(nowMs: number): void {
    this.scheduler.run(nowMs, this.tickActor);
  }

  chunkOf(actor: Actor): Chunk | undefined {
    try {
      return actor.journal.chunk();
    } catch (error) {
      this.fail(actor, error);
      return undefined;
    }
  }

  acknowledge(actor: Actor, chunk: Chunk, receipt: Receipt): void {
    if (this.actors.get(chunk.matchId) !== actor) return;
    try {
      const state = actor.journal.acknowledge(chunk, receipt);
      if (state === "lost")
        this.context.log.warn({ match: chunk.matchId }, "Stopped a room that no longer owns its match");
      if (state !== "live") this.free(actor, state === "ended" ? "ended" : "unknown-match");
    } catch (error) {
      this.fail(actor, error);
    }
  }

  /** The room stops at once, and stays until its outcome is stored. If that throws too, it is dropped. */
  fail(actor: Actor, error: unknown): void {
    this.context.log.error({ match: actor.room.setup.id, err: error }, "A room failed");
    if (actor.stopped) {
      this.free(actor);
      return;
    }
    this.metrics.roomFailures.inc();
    actor.stop();
    actor.room.abandon("room-failed");
  }

  private create(setup: Setup, epoch: number): WorkerReply {
    const existing = this.actors.get(setup.id);
    if (existing && existing.owner.epoch >= epoch) return "done";
    if (existing) this.free(existing);
    if (this.seats + setup.seats.length > this.capacity) return "full";
    const room = new Room(setup, (desync) => {
      this.metrics.desyncs.inc();
      this.context.log.warn({ match: setup.id, build: setup.build, ...desync }, "Desync");
    });
    const actor = new Actor(room, { epoch, worker: this.workerId }, this.connections);
    this.actors.set(setup.id, actor);
    this.scheduler.add(actor);
    this.count(room.seats.length);
    return "done";
  }

  private free(actor: Actor, reason?: Reason): void {
    if (!this.actors.delete(actor.room.setup.id)) return;
    actor.stop(reason);
    this.count(-actor.room.seats.length);
  }

  private count(seats: number): void {
    this.seats += seats;
    this.metrics.seats.set(this.seats);
    this.metrics.rooms.set(this.actors.size);
  }

  private readonly tickActor = (actor: Actor, dueMs: number): void => {
    const { log, seats } = actor.room;
    const before = log.nextFrame;
    const latenessMs = Math.max(0, this.context.runtime.now() - dueMs);
    this.metrics.lateness.observe(latenessMs / 1000);
    try {
      actor.tick(latenessMs);
    } catch (error) {
      this.fail(actor, error);
    }
    this.metrics.seatFrames += (log.nextFrame - before) * seats.length;
  };
}
