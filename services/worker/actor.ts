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

export type RoomMail = { readonly type: "leave"; readonly seat: number } | { readonly type: "event"; readonly event: ServerEvent };

export type Refusal = Extract<Reason, "seat-left" | "replaced" | "ahead" | "behind">;

/** Who sits in a seat. */
class Occupant {
  connection: Connection | undefined;
  /** Oldest first. */
  halfOpen: Connection[] = [];
  instance: string | undefined;
  loads = 0;
}

/** A room with its mailbox, its journal and its seats' connections. Nothing else touches their state. */
export class Actor implements Scheduled {
  readonly room: Room;
  readonly owner: Owner;
  readonly journal: Journal;
  readonly periodMs: number;
  dueMs = 0;
  stopped = false;
  private readonly mailbox: RoomMail[] = [];
  private readonly occupants: readonly Occupant[];
  private readonly timeoutTicks: number;
  /** The worker's connections by id. An actor adds and removes its own. */
  private readonly directory: Map<number, Connection>;

  constructor(room: Room, owner: Owner, directory: Map<number, Connection>) {
    this.room = room;
    this.owner = owner;
    this.directory = directory;
    this.journal = new Journal(room, owner.epoch);
    this.periodMs = 1000 / room.setup.rules.hz;
    this.occupants = room.seats.map(() => new Occupant());
    this.timeoutTicks = ticksIn(CONNECTION_TIMEOUT_MS, room.setup.rules);
  }

  /** Returns false if the mailbox is full. */
  post(mail: RoomMail): boolean {
    if (this.mailbox.length >= MAILBOX_SIZE) return false;
    this.mailbox.push(mail);
    return true;
  }

  tick(): void {
    const { room } = this;
    if (this.mailbox.length > 0) this.readMail();
    room.tick();
    for (const occupant of this.occupants) {
      if (occupant.connection) this.serve(occupant.connection);
      if (occupant.halfOpen.length > 0) this.ageHalfOpen(occupant);
    }
  }

  refusalOf(seat: Seat, hello: Hello): Refusal | undefined {
    const { log, durableFrames, setup } = this.room;
    if (seat.presence === "left") return "seat-left";
    if (this.isReplaced(seat, hello)) return "replaced";
    if (hello.fromFrame > log.nextFrame) return "ahead";
    const oldest = Math.max(log.firstFrame, durableFrames - ticksIn(SHORT_GAP_MS, setup.rules));
    return hello.fromFrame < oldest ? "behind" : undefined;
  }

  halfOpen(seat: Seat): readonly Connection[] {
    return this.occupants[seat.index]!.halfOpen;
  }

  offer(connection: Connection): void {
    const { halfOpen } = this.occupants[connection.seat.index]!;
    if (halfOpen.length >= MAX_HALF_OPEN) this.close(halfOpen[0]!);
    halfOpen.push(connection);
    this.directory.set(connection.channel.id, connection);
  }

  /** A connection's first sealed packet gives it the seat. Returns false if it came too late. */
  seat(connection: Connection, hello: Hello): boolean {
    const { seat } = connection;
    const occupant = this.occupants[seat.index]!;
    const refusal = this.refusalOf(seat, hello);
    if (refusal) {
      this.close(connection, refusal);
      return false;
    }
    for (const older of occupant.halfOpen.splice(0, occupant.halfOpen.indexOf(connection))) this.close(older);
    occupant.halfOpen.shift();
    const sameInstance = occupant.instance === hello.instance;
    if (occupant.connection) this.close(occupant.connection, sameInstance ? undefined : "replaced");
    if (!sameInstance || occupant.loads !== hello.loads) this.room.reloading.delete(seat.index);
    occupant.connection = connection;
    occupant.instance = hello.instance;
    occupant.loads = hello.loads;
    connection.accept();
    return true;
  }

  /** Forgets a connection and, given a reason, tells the client. */
  close(connection: Connection, reason?: Reason): void {
    const occupant = this.occupants[connection.seat.index]!;
    if (occupant.connection === connection) occupant.connection = undefined;
    const index = occupant.halfOpen.indexOf(connection);
    if (index >= 0) occupant.halfOpen.splice(index, 1);
    this.directory.delete(connection.channel.id);
    if (reason) connection.sendClose(reason);
  }

  stop(reason?: Reason): void {
    this.stopped = true;
    for (const { connection, halfOpen } of this.occupants) {
      if (connection) this.close(connection, reason);
      for (const other of [...halfOpen]) this.close(other);
    }
  }

  private isReplaced(seat: Seat, { resuming, instance }: Hello): boolean {
    const holder = this.occupants[seat.index]!.instance;
    return resuming && holder !== undefined && holder !== instance;
  }

  private readMail(): void {
    for (const mail of this.mailbox.splice(0)) {
      if (mail.type === "leave") this.room.seats[mail.seat]?.leave();
      else this.room.announce(mail.event);
    }
  }

  private serve(connection: Connection): void {
    const { sender } = connection.streams;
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

  private ageHalfOpen({ halfOpen }: Occupant): void {
    for (const connection of [...halfOpen]) if (++connection.silentTicks > this.timeoutTicks) this.close(connection);
  }
}
