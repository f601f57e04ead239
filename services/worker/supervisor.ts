import type { Context } from "../../platform/context.ts";
import { ENDED_TTL_MS, type Fill, type Placement, type Setup } from "../../platform/records.ts";
import type { Close } from "../../proto/close.ts";
import { FrameLog } from "../../proto/frame-log.ts";
import {
  type Chunk,
  type Mark,
  type Occupant,
  type Receipt,
  Receipt_Status as Status,
} from "../../proto/gen/services.ts";
import { Actor } from "./actor.ts";
import type { Connection } from "./connection.ts";
import { ConnectionTable } from "./connection-table.ts";
import type { WorkerMetrics } from "./metrics.ts";
import { Room } from "./room.ts";
import { Scheduler } from "./scheduler.ts";
import type { Seat } from "./seat.ts";
import type { Desync } from "./state-votes.ts";

/** A room that has ended is remembered for this long, in case the store loses its outcome in a failover of its own. */
const REMEMBER_MS = 60_000;

/** A match that this worker has been made the owner of, with its durable frames from a base frame on. */
export interface Inheritance {
  readonly setup: Setup;
  readonly placement: Placement;
  readonly from: Mark;
  readonly frames: Uint8Array;
  readonly leftSeats: readonly Occupant[];
  readonly fills: readonly Fill[];
  readonly refereed: boolean;
}

/** Creates, ticks and frees a worker's rooms. An exception in one ends that room alone. */
export class Supervisor {
  readonly actors = new Map<string, Actor>();
  readonly connections = new ConnectionTable<Connection>();
  readonly scheduler: Scheduler<Actor>;
  seats = 0;
  private readonly ended = new Map<string, { actor: Actor; forgetMs: number }>();
  private readonly context: Context;
  private readonly metrics: WorkerMetrics;

  constructor(context: Context, metrics: WorkerMetrics) {
    this.context = context;
    this.metrics = metrics;
    this.scheduler = new Scheduler(context.runtime.now());
    const lagOf = ({ room }: Actor): number => (room.log.nextFrame - room.durableFrames) / room.setup.rules.hz;
    metrics.gauge("tickmesh_durable_lag_seconds", "The most play of any room that a failover would undo.", () =>
      [...this.actors.values()].reduce((most, actor) => Math.max(most, lagOf(actor)), 0),
    );
  }

  create({ setup, placement, from, frames, leftSeats, refereed, fills }: Inheritance): void {
    const { log, runtime } = this.context;
    const onDesync = ({ frame, ballots, outvoted }: Desync): void => {
      this.metrics.desyncs.inc();
      log.warn({ match: setup.id, build: setup.build, frame, ballots, outvoted }, "Desync");
    };
    const { players } = this.metrics;
    const onWrong = ({ device }: Seat): void => players.desynced(setup.build, device);
    const parts = { refereed, onDesync, onWrong, players, fills, wallMs: () => runtime.wallMs() };
    const older = this.actors.get(setup.id);
    if (older) this.free(older, { reason: "moved", home: placement });
    let room: Room;
    try {
      room = new Room(setup, new FrameLog(from, frames), parts);
    } catch (error) {
      // Any other worker would fail on the same frames.
      room = new Room(setup, new FrameLog({ ...from, offset: from.offset + frames.length }), parts);
      room.abandon("room-failed");
      log.error({ match: setup.id, err: error }, "A room could not be resumed");
    }
    const actor = new Actor(room, placement, this.connections);
    for (const { seat, tenure } of leftSeats) room.seats[seat]?.leave(tenure);
    actor.ownedMs = this.context.runtime.now();
    if (room.log.nextFrame > 0) this.metrics.adoptions.inc();
    log.info(
      {
        match: setup.id,
        queue: setup.queue,
        build: setup.build,
        epoch: placement.owner.epoch,
        frame: room.log.nextFrame,
      },
      "A room began",
    );
    this.scheduler.add(actor);
    this.keep(actor);
  }

  /** Has a room that ended here write its outcome again. Returns whether there was one. */
  recall(matchId: string): boolean {
    const actor = this.ended.get(matchId)?.actor;
    if (actor && !this.actors.has(matchId)) this.keep(actor);
    return this.ended.delete(matchId);
  }

  recallAll(): void {
    for (const matchId of this.ended.keys()) this.recall(matchId);
  }

  tick(nowMs: number): void {
    // Their matches may have ended elsewhere and expired since, and must not be written again.
    if (nowMs - this.scheduler.nextDeadlineMs > ENDED_TTL_MS / 2)
      for (const actor of this.actors.values()) this.free(actor);
    this.scheduler.run(nowMs, this.tickActor);
  }

  forgetEnded(nowMs: number): void {
    for (const [matchId, { forgetMs }] of this.ended) if (forgetMs <= nowMs) this.ended.delete(matchId);
  }

  has(actor: Actor): boolean {
    return this.actors.get(actor.room.setup.id) === actor;
  }

  chunkOf(actor: Actor): Chunk | undefined {
    try {
      return this.has(actor) ? actor.journal.chunk() : undefined;
    } catch (error) {
      this.fail(actor, error);
      return undefined;
    }
  }

  acknowledge(actor: Actor, chunk: Chunk, receipt: Receipt): void {
    const { log, runtime } = this.context;
    const match = chunk.matchId;
    if (!this.has(actor)) return;
    try {
      const standing = actor.journal.acknowledge(chunk, receipt);
      if (receipt.status === Status.STORED) actor.ownedMs = runtime.now();
      if (standing === "ended") {
        const { verdict, reason, frame } = actor.room.outcome!;
        log.info({ match, verdict, reason, frame }, "A match ended");
        this.free(actor, { reason: "ended" });
        this.ended.set(match, { actor, forgetMs: runtime.now() + REMEMBER_MS });
      } else if (standing === "fenced") {
        if (!actor.paused) log.warn({ match }, "Stopped a room that no longer owns its match");
        this.free(actor, { reason: "moved" });
      } else if (standing === "unknown") this.restore(actor);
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

  free(actor: Actor, close?: Close): void {
    if (!this.has(actor)) return;
    this.actors.delete(actor.room.setup.id);
    actor.stop(close);
    this.count(-actor.room.seats.length);
  }

  /** A room that has long had neither players nor the store may be a leftover of a match that ended elsewhere and expired. */
  private restore(actor: Actor): void {
    if (actor.hasConnections || this.context.runtime.now() - actor.ownedMs < ENDED_TTL_MS / 2) {
      this.context.log.warn({ match: actor.room.setup.id }, "The store has lost a match; writing it again");
      actor.journal.beginAgain();
    } else this.free(actor);
  }

  private keep(actor: Actor): void {
    this.actors.set(actor.room.setup.id, actor);
    this.count(actor.room.seats.length);
  }

  private count(seats: number): void {
    this.seats += seats;
    this.metrics.seats.set(this.seats);
    this.metrics.rooms.set(this.actors.size);
  }

  private readonly tickActor = (actor: Actor, dueMs: number): void => {
    const { room } = actor;
    const { log, seats } = room;
    const before = log.nextFrame;
    const latenessMs = Math.max(0, this.context.runtime.now() - dueMs);
    this.metrics.lateness.observe(latenessMs / 1000);
    try {
      actor.tick(latenessMs);
    } catch (error) {
      this.fail(actor, error);
    }
    this.metrics.seatFrames += (log.nextFrame - before) * seats.length;
    this.metrics.presentFrames += room.presentFrames;
    this.metrics.predictedFrames += room.predictedFrames;
    room.presentFrames = 0;
    room.predictedFrames = 0;
  };
}
