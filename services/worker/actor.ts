import { ticksIn } from "../../platform/queue-rules.ts";
import type { Hello, Reason } from "../../proto/handshake.ts";
import type { Owner } from "../../proto/match.ts";
import type { ServerEvent } from "../../sim/game.ts";
import type { Connection } from "./connection.ts";
import { Journal } from "./journal.ts";
import type { Room } from "./room.ts";
import type { Scheduled } from "./scheduler.ts";
import type { Seat } from "./seat.ts";

const MAILBOX_SIZE = 256;
/** Handshakes that one seat may have under way. One more pushes out the oldest. */
const MAX_HALF_OPEN = 8;
const CONNECTION_TIMEOUT_MS = 10_000;
/** A client that is further than this behind the durable frames is sent to the gateway. */
const SHORT_GAP_MS = 30_000;

export type RoomMail =
  { readonly type: "leave"; readonly seat: number } | { readonly type: "event"; readonly event: ServerEvent };

export type Refusal = Extract<Reason, "seat-left" | "replaced" | "ahead" | "behind">;

/** A room with its mailbox, its journal and its seats' connections. Nothing else touches their state. */
export class Actor implements Scheduled {
  readonly room: Room;
  readonly owner: Owner;
  readonly journal: Journal;
  readonly periodMs: number;
  dueMs = 0;
  stopped = false;
  /** Of the latest tick, as on the wire. */
  lateness = 0;
  private readonly mailbox: RoomMail[] = [];
  /** By seat: its connection, and the hello of the client that took it last. */
  private readonly connections: (Connection | undefined)[];
  private readonly holders: (Pick<Hello, "instance" | "loads"> | undefined)[] = [];
  /** Oldest first. */
  private halfOpen: Connection[] = [];
  private readonly timeoutTicks: number;
  /** The worker's connections by id. An actor adds and removes its own. */
  private readonly directory: Map<number, Connection>;

  constructor(room: Room, owner: Owner, directory: Map<number, Connection>) {
    this.room = room;
    this.owner = owner;
    this.directory = directory;
    this.journal = new Journal(room, owner.epoch);
    this.periodMs = 1000 / room.setup.rules.hz;
    this.connections = room.seats.map(() => undefined);
    this.timeoutTicks = ticksIn(CONNECTION_TIMEOUT_MS, room.setup.rules);
  }

  /** Returns false if the mailbox is full. */
  post(mail: RoomMail): boolean {
    if (this.mailbox.length >= MAILBOX_SIZE) return false;
    this.mailbox.push(mail);
    return true;
  }

  tick(latenessMs: number): void {
    const { room } = this;
    this.lateness = Math.ceil(4 * latenessMs);
    if (this.mailbox.length > 0) this.readMail();
    for (const connection of this.connections) connection?.prefetch();
    room.tick();
    for (const connection of this.connections) if (connection) this.serve(connection);
    if (this.halfOpen.length > 0) this.ageHalfOpen();
  }

  refusalOf(seat: Seat, hello: Hello): Refusal | undefined {
    const { log, durableFrames, setup } = this.room;
    if (seat.presence === "left") return "seat-left";
    if (this.isReplaced(seat, hello)) return "replaced";
    if (hello.fromFrame > log.nextFrame) return "ahead";
    const oldest = Math.max(log.firstFrame, durableFrames - ticksIn(SHORT_GAP_MS, setup.rules));
    return hello.fromFrame < oldest ? "behind" : undefined;
  }

  handshakesOf(seat: Seat): Connection[] {
    return this.halfOpen.filter((connection) => connection.seat === seat);
  }

  offer(connection: Connection): void {
    const others = this.handshakesOf(connection.seat);
    if (others.length >= MAX_HALF_OPEN) this.close(others[0]!);
    this.halfOpen.push(connection);
    this.directory.set(connection.id, connection);
  }

  /** A connection's first sealed packet gives it the seat. Returns false if it came too late. */
  seat(connection: Connection, hello: Hello): boolean {
    const { seat } = connection;
    const refusal = this.refusalOf(seat, hello);
    if (refusal) {
      this.close(connection, refusal);
      return false;
    }
    const handshakes = this.handshakesOf(seat);
    for (const older of handshakes.slice(0, handshakes.indexOf(connection))) this.close(older);
    this.halfOpen = this.halfOpen.filter((other) => other !== connection);
    const [before, holder] = [this.connections[seat.index], this.holders[seat.index]];
    const sameInstance = holder?.instance === hello.instance;
    if (before) this.close(before, sameInstance ? undefined : "replaced");
    if (!sameInstance || holder.loads !== hello.loads) this.room.reloading.delete(seat.index);
    this.connections[seat.index] = connection;
    this.holders[seat.index] = { instance: hello.instance, loads: hello.loads };
    connection.takeSeat();
    return true;
  }

  /** Forgets a connection and, given a reason, tells the client. */
  close(connection: Connection, reason?: Reason): void {
    const { index } = connection.seat;
    if (this.connections[index] === connection) this.connections[index] = undefined;
    else this.halfOpen = this.halfOpen.filter((other) => other !== connection);
    this.directory.delete(connection.id);
    if (reason) connection.sendClose(reason);
  }

  stop(reason?: Reason): void {
    this.stopped = true;
    for (const connection of this.connections) if (connection) this.close(connection, reason);
    for (const connection of this.halfOpen) this.close(connection);
  }

  private isReplaced(seat: Seat, { resuming, instance }: Hello): boolean {
    const holder = this.holders[seat.index]?.instance;
    return resuming && holder !== undefined && holder !== instance;
  }

  private readMail(): void {
    for (const mail of this.mailbox.splice(0)) {
      if (mail.type === "leave") this.room.seats[mail.seat]?.leave();
      else this.room.announce(mail.event);
    }
  }

  private serve(connection: Connection): void {
    const { sender } = connection;
    connection.packetsThisTick = 0;
    const silentTicks = ++connection.silentTicks;
    if (connection.seat.presence === "left") this.close(connection, "seat-left");
    else if (silentTicks > this.timeoutTicks) this.close(connection, "closed");
    else if (sender.confirmed < this.room.log.queue.start) this.close(connection, "behind");
    else {
      if (silentTicks * this.periodMs > 1000) sender.forgetGap();
      connection.send();
    }
  }

  private ageHalfOpen(): void {
    for (const connection of this.halfOpen) if (++connection.silentTicks > this.timeoutTicks) this.close(connection);
  }
}
